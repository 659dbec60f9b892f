package checkpoint

import (
	"maps"
	"slices"
)

// maxFormerOwners bounds a list that grows each time that a Stream is made anew.
const maxFormerOwners = 100

// state is what the records so far add up to. A snapshot is one, written down.
type state struct {
	// ID is random, and tells this checkpoint from any other.
	ID    string `json:"id"`
	Owner owner  `json:"owner"`
	// FormerOwners are the UIDs of the Streams that the checkpoint was taken from.
	FormerOwners []string `json:"formerOwners,omitempty"`

	// Committed counts the batches, which is the number of the next. LastTime and LastJob are those of the last.
	Committed int64  `json:"committed"`
	LastTime  string `json:"lastTime,omitempty"`
	LastJob   string `json:"lastJob,omitempty"`

	Files   map[string]map[address]*readFile `json:"files,omitempty"`
	Headers map[string]Header                `json:"headers,omitempty"`
	Topics  map[string]position              `json:"topics,omitempty"`
	States  map[string]Kept                  `json:"states,omitempty"`

	// Unfinished is recorded, as number UnfinishedRecord, and not committed. Unconfirmed is committed, and may not be
	// published. No snapshot is written while there is either.
	Unfinished       *Batch      `json:"-"`
	UnfinishedRecord int64       `json:"-"`
	Unconfirmed      *commitment `json:"-"`
}

func (s *state) apply(number int64, r *record) {
	if r.Snapshot != nil {
		*s = *r.Snapshot
	}
	if r.Owner != nil {
		former := append(slices.DeleteFunc(s.FormerOwners, func(uid string) bool { return uid == r.Owner.UID }), s.Owner.UID)
		s.Owner, s.FormerOwners = *r.Owner, former[max(0, len(former)-maxFormerOwners):]
	}
	if r.Confirmed {
		s.Unconfirmed = nil
	}
	if r.Dropped {
		s.Unfinished = nil
	}
	for name, old := range r.Renamed {
		rename(s.Files, old, name)
		rename(s.Headers, old, name)
		rename(s.Topics, old, name)
		if s.Unfinished != nil {
			rename(s.Unfinished.Files, old, name)
			rename(s.Unfinished.Topics, old, name)
			s.UnfinishedRecord = 0 // That record has the old names, so a Job needs a new one.
		}
	}
	for source, files := range r.Files {
		for address, f := range files {
			s.setFile(source, address, f)
		}
	}
	for source, at := range r.Topics {
		put(&s.Topics, source, at)
	}
	if r.Batch != nil {
		s.Unfinished, s.UnfinishedRecord = r.Batch, number
	}
	if r.Commit != nil {
		s.commit(r.Commit)
	}
}

func (s *state) commit(c *commitment) {
	batch := s.Unfinished
	for source, files := range batch.Files {
		for _, f := range files {
			s.setFile(source, f.Address, &readFile{Size: f.Size, Version: f.Version, Identity: f.Identity})
		}
	}
	for source, header := range batch.Headers {
		put(&s.Headers, source, header)
	}
	for source, gaps := range c.Gaps {
		for _, address := range gaps {
			if f := s.Files[source][address]; f != nil {
				f.Gap = true
			}
		}
	}
	for source, read := range batch.Topics {
		at := position{ID: read.ID, Next: map[int32]int64{}}
		for _, r := range read.Ranges {
			at.Next[r.Partition] = r.End
		}
		put(&s.Topics, source, at)
	}
	s.Committed, s.LastTime, s.LastJob, s.States = batch.Number+1, batch.Time, c.Job, c.States
	s.Unfinished, s.Unconfirmed = nil, c
}

func (s *state) setFile(source string, a address, f *readFile) {
	if f == nil {
		delete(s.Files[source], a)
		return
	}
	files := s.Files[source]
	put(&files, a, f)
	put(&s.Files, source, files)
}

// snapshot leaves out the files that were gone already at the last snapshot.
func (c *Checkpoint) snapshot() *state {
	copied := c.state
	copied.Files = map[string]map[address]*readFile{}
	for source, files := range c.Files {
		copied.Files[source] = maps.Clone(files)
		maps.DeleteFunc(copied.Files[source], func(_ address, f *readFile) bool { return f.Gone > 0 && f.Gone < c.base })
	}
	return &copied
}

// put sets an entry of a map that may be nil.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func rename[V any](m map[string]V, from, to string) {
	if value, has := m[from]; has {
		m[to] = value
		delete(m, from)
	}
}
