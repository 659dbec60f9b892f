package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace-dev/millrace/internal/data/checkpoint"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/kafka"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	inbox     = "pvc://data/new"
	topicName = "clicks"
	// offsetsName is how a Look names the offsets that it gives up. The model names its tasks in the same way.
	offsetsName = "kafka://" + topicName + "/%d (offsets %d to %d)"
)

// feed is the input of a world's Streams: a folder and a topic. Each file, and each record, is one row.
type feed struct {
	// arrivals are the files that are there now, sorted by name. No name is used twice.
	arrivals []file
	// listedAs has how each version of a file is listed, and versions has them by the Version of that.
	listedAs map[file]storage.File
	versions map[string]file
	// rewritten are the files that have had several versions.
	rewritten  map[string]bool
	partitions []*partitionLog
	// owed are the rows that every output must come to have or list, in order of arrival.
	owed []string
	// lostOffsets is true once retention has removed what may not have been read.
	lostOffsets bool
}

// partitionLog has an entry for every offset there has been. One that is no record is a marker, or was aborted.
type partitionLog struct {
	start    int64
	isRecord []bool
}

func newFeed() feed {
	return feed{listedAs: map[file]storage.File{}, versions: map[string]file{}, rewritten: map[string]bool{}, partitions: []*partitionLog{{}}}
}

// arrive adds a file. Its name and its time are as likely to be before those of the last as after.
func (w *world) arrive(broken bool) {
	name := fmt.Sprintf("%s/%c%d", inbox, 'a'+w.random.IntN(26), len(w.owed))
	w.owed = append(w.owed, name)
	w.writeArrival(name, broken)
}

func (w *world) writeArrival(name string, broken bool) {
	w.note("the file %s is written; broken: %t", name, broken)
	f := file{name: name, version: w.next(), broken: broken}
	at, _ := location.Parse(name) // The model has made it.
	listed := storage.File{Location: at, Size: 1, Version: strconv.FormatUint(f.version, 10), Modified: w.random.Int64N(w.now().UnixNano())}
	w.listedAs[f], w.versions[listed.Version], w.rewritten[name] = listed, f, named(w.arrivals, name) >= 0
	w.arrivals = append(without(w.arrivals, name), f)
	slices.SortFunc(w.arrivals, func(a, b file) int { return cmp.Compare(a.name, b.name) })
}

// removeArrival is a user's own loss if the file is unread, so no output owes it any longer.
func (w *world) removeArrival(name string) {
	w.note("the file %s is removed", name)
	if w.arrivals = without(w.arrivals, name); !w.isAccounted(name) {
		w.owed = slices.DeleteFunc(w.owed, func(row string) bool { return row == name })
	}
}

func recordRow(partition int32, offset int64) string {
	return fmt.Sprint("record ", partition, "@", offset)
}

// produce adds an offset to some partition.
func (w *world) produce(isRecord bool) {
	partition := w.random.IntN(len(w.partitions))
	p := w.partitions[partition]
	w.note("partition %d gets offset %d; a record: %t", partition, len(p.isRecord), isRecord)
	if isRecord {
		w.owed = append(w.owed, recordRow(int32(partition), int64(len(p.isRecord))))
	}
	p.isRecord = append(p.isRecord, isRecord)
}

func (w *world) addPartition() {
	w.note("the topic gets a partition")
	w.partitions = append(w.partitions, &partitionLog{})
}

// expire is retention. It stops after the last record that is published, unless it is to take what is unread too.
func (w *world) expire(partition int32, unread bool) {
	p := w.partitions[partition]
	for offset := p.start; offset < int64(len(p.isRecord)); offset++ {
		if published := w.isAccounted(recordRow(partition, offset)); published || unread {
			p.start, w.lostOffsets = offset+1, w.lostOffsets || !published
		}
	}
	w.note("partition %d now starts at %d", partition, p.start)
}

// rowsIn returns the rows that a task's input, or a line of _FAILED, stands for.
func (f *feed) rowsIn(input string) (rows []string) {
	r, isRange := parseRange(input)
	if !isRange {
		return []string{input}
	}
	for offset := r.Start; offset < r.End; offset++ {
		if f.partitions[r.Partition].isRecord[offset] {
			rows = append(rows, recordRow(r.Partition, offset))
		}
	}
	return rows
}

func parseRange(input string) (r kafka.Range, ok bool) {
	_, err := fmt.Sscanf(input, offsetsName, &r.Partition, &r.Start, &r.End)
	r.End++
	return r, err == nil
}

// The rest is the feed's part of a checkpoint.Outside.

func (v volume) List(context.Context, *wire.Read) (storage.Arrivals, error) {
	err := v.operate("list the input")
	never := func(location.Location) bool { return false }
	found := storage.Arrivals{Covers: all[location.Location], Away: never, IsAlias: never}
	found.Identity = func(location.Location) string { return "" } // The model's files are never renamed.
	for _, f := range v.arrivals {
		found.Files = append(found.Files, v.listedAs[f])
	}
	return found, err
}

func (v volume) Settled(_ context.Context, files []storage.File, _ bool) (settled []bool, err error) {
	err = v.operate("see that files have settled")
	for _, f := range files {
		settled = append(settled, slices.Contains(v.arrivals, v.versions[f.Version]))
	}
	return settled, err
}

// Header finds none, since the model's files have no content.
func (volume) Header(context.Context, *wire.Read, []storage.File) (*formats.Header, error) {
	return nil, nil
}

func (v volume) Gone(_ context.Context, at location.Location) (bool, error) {
	err := v.operate("look for a file")
	return err == nil && named(v.arrivals, at.String()) < 0, err
}

func (v volume) Topic(*wire.Kafka) checkpoint.Topic { return v }

func (v volume) Extent(context.Context) (kafka.Extent, error) {
	now, err := kafka.Extent{ID: topicName}, v.operate("ask for the offsets")
	for i, p := range v.partitions {
		now.Ranges = append(now.Ranges, kafka.Range{Partition: int32(i), Start: p.start, End: int64(len(p.isRecord))})
	}
	return now, err
}

func (v volume) FromStartAt(_ context.Context, e kafka.Extent) (kafka.Extent, error) { return e, nil }

func (v volume) FirstRecord(_ context.Context, _ string, r kafka.Range) (int64, error) {
	err, p := v.operate("find the first record"), v.partitions[r.Partition]
	if err == nil && r.Start < p.start {
		err = errOffsetsLost
	}
	for r.Start < r.End && !p.isRecord[r.Start] {
		r.Start++
	}
	return r.Start, err
}

var errOffsetsLost = wire.Fatalf(wire.ReasonOffsetsLost, "offsets were removed before they were read")
