package formats

import (
	"slices"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Added returns the address of a file that is in entries but not in earlier, or "" if there is none.
// Such a file has made Survey start afresh.
func Added(earlier, entries [][]byte) (address string, err error) {
	before, err := parseEarlier(earlier)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		split, err := decodeEntry(entry)
		if err != nil {
			return "", err
		}
		for _, p := range split {
			if before.lacks(p.File) {
				return p.String(), nil
			}
		}
	}
	return "", nil
}

// earlierSurvey says where a failed Job's Survey put each file.
type earlierSurvey struct {
	tasks  int
	packs  bool
	places map[location.Location][]place
}

// place is a piece, and the index of the task that had it.
type place struct {
	*storage.Piece
	task int
}

func parseEarlier(entries [][]byte) (earlierSurvey, error) {
	e := earlierSurvey{tasks: len(entries), places: make(map[location.Location][]place, len(entries))}
	for task, entry := range entries {
		split, err := decodeEntry(entry)
		if err != nil {
			return e, err
		}
		e.packs = e.packs || len(split) > 1
		for i, p := range split {
			e.places[p.Location] = append(e.places[p.Location], place{&split[i], task})
		}
	}
	return e, nil
}

func (e earlierSurvey) lacks(f storage.File) bool { return e.places[f.Location] == nil }

// packsUnasked reports whether the earlier tasks cannot be kept because the step now allows gaps. A bad file would
// take the others of its task with it.
func (e earlierSurvey) packsUnasked(read *wire.Read) bool {
	return e.packs && read.GetAllowsGaps() && read.GetSplitSize() == 0 && read.GetFilesPerTask() == 0 && read.GetGroupBy() == ""
}

// resumedRules is the divider that keeps each file in the tasks that it had.
type resumedRules struct {
	earlierSurvey
	fresh splitRules
}

func (r resumedRules) pieces(f storage.File) int64 {
	places := r.places[f.Location]
	if places[0].Fault.Err() != nil {
		return r.fresh.pieces(f) // It keeps its one task, but is examined as before, so that a fault that remains is found again.
	}
	return int64(len(places))
}

func (r resumedRules) starts(f storage.File) (starts []int64) {
	places := r.places[f.Location]
	switch {
	case places[0].Size == f.Size:
		for _, p := range places {
			starts = append(starts, p.Start)
		}
		return starts
	case r.fresh.pieces(f) == int64(len(places)):
		return r.fresh.starts(f) // A cache by input can then serve later Jobs that start afresh.
	}
	return evenStarts(f.Size, int64(len(places)))
}

func (r resumedRules) aligned(f storage.File) bool {
	earlier := r.places[f.Location][0]
	return earlier.Size == f.Size && earlier.Version == f.Version && earlier.Fault.Err() == nil
}

func (r resumedRules) divide(files [][]storage.Piece) ([]storage.Split, error) {
	if r.fresh.read.GetGroupBy() != "" {
		if _, err := group(r.fresh.read, slices.Concat(files...)); err != nil {
			return nil, err
		}
	}
	splits := make([]storage.Split, r.tasks)
	for _, pieces := range files {
		places := r.places[pieces[0].Location]
		for i, p := range pieces {
			if p.Hash == places[i].Hash {
				p.Touched = places[i].Touched // A mount that has only touched the file must not alter its entry.
			}
			if !isSpare(p) {
				splits[places[i].task] = append(splits[places[i].task], p)
			}
		}
	}
	return splits, nil
}
