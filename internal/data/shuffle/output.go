package shuffle

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A reader of a range gets up to two segments of each block that also hold other readers' records,
// and a range can end only where a segment does. So segments are many and small.
const (
	minSegments          = 512
	segmentsPerPartition = 4
	maxSegmentBytes      = 1 << 20
)

// Producer is the task whose output becomes a block.
type Producer struct {
	Index uint32
	Item  *string
	// Input is stored too, but is not in the digest: all attempts of a task have the same one.
	Input   *wire.TaskInput
	Layouts []*wire.Shuffle
	Budget  Budget
}

// digest combines the hash of an output with the item.
func (p Producer) digest(output uint64) uint64 {
	all := binary.LittleEndian.AppendUint64(nil, output)
	if p.Item != nil {
		all = append(append(all, 1), *p.Item...)
	}
	return xxh3.Hash(all)
}

// Lines lays out a stream of output as a block.
type Lines struct {
	producer Producer
	hash     xxh3.Hasher
	size     int64
	newlines int64
	lastByte byte

	// verbatim is the output as it came, for the layouts that have no sorter.
	verbatim *spool
	sorters  []*sorter
	censuses []*censusTaker
	// split is nil if no layout cares where lines end.
	split *splitter
}

// NewLines starts a block. The result must be closed.
func NewLines(p Producer) *Lines {
	l := &Lines{producer: p, sorters: make([]*sorter, len(p.Layouts)), lastByte: '\n'}
	share := p.Budget.with(p.Budget.Memory / int64(max(len(p.Layouts), 1)))
	for i, how := range p.Layouts {
		l.censuses = append(l.censuses, newCensusTaker(how, false, p.Index))
		if how.GetBy() == wire.Shuffle_BY_HASH {
			// Only the reader knows which buckets it gets together, so sorting by key is left to it.
			l.sorters[i] = newSorter(bucketKeyer(how, false), share)
		} else if order, sorted := orderKeyer(how, false); sorted {
			l.sorters[i] = newSorter(order, share)
		} else {
			l.verbatim = &spool{budget: share}
		}
		if how.GetBy() != wire.Shuffle_BY_NONE {
			l.split = &splitter{emit: l.addRecord}
		}
	}
	return l
}

// Write implements io.Writer. After an error, the block can only be closed.
func (l *Lines) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	_, _ = l.hash.Write(p) // A hash never fails.
	l.size += int64(len(p))
	l.newlines += int64(bytes.Count(p, newline))
	l.lastByte = p[len(p)-1]
	if l.verbatim != nil {
		if _, err := l.verbatim.Write(p); err != nil {
			return 0, err
		}
	}
	if l.split != nil {
		return l.split.Write(p)
	}
	return len(p), nil
}

func (l *Lines) addRecord(record []byte) error {
	for i, s := range l.sorters {
		if s == nil {
			continue
		}
		if err := s.add(record); err != nil {
			return err
		}
		l.censuses[i].add(record[:len(record)-1], s.keyer.numbersParsed)
	}
	return nil
}

// WriteBlock ends the output and writes its block.
func (l *Lines) WriteBlock(to io.Writer) error {
	if l.split != nil {
		if err := l.split.finish(); err != nil {
			return err
		}
	}
	summary := Summary{Digest: l.producer.digest(l.hash.Sum64()), Bytes: l.size, Records: l.newlines}
	if l.lastByte != '\n' {
		summary.Records++
	}
	return writeBlock(to, l.producer.Budget.Scratch, l.producer.Item, func(w *blockWriter) (Summary, error) {
		for i, how := range l.producer.Layouts {
			if err := l.writeSection(w, how, l.sorters[i]); err != nil {
				return Summary{}, err
			}
			if err := w.writeNotes(how, l.censuses[i].result()); err != nil {
				return Summary{}, err
			}
		}
		return summary, w.writeInput(l.producer.Input)
	})
}

func (l *Lines) writeSection(w *blockWriter, how *wire.Shuffle, s *sorter) error {
	switch {
	case how.GetBy() == wire.Shuffle_BY_HASH:
		return writeBuckets(w, s)
	case how.GetBy() == wire.Shuffle_BY_RANGE:
		return l.writeStraddling(w, how, min(s.longestKey, maxLabelBytes), rangeLabeller(how), s.drain)
	case how.GetBy() == wire.Shuffle_BY_ROUND_ROBIN:
		return l.writeStraddling(w, how, ordinalBytes, labelByKey, l.numberRecords)
	case s != nil:
		return w.section(0, false, func() error { return s.drain(emitTo(w)) })
	default:
		return w.section(0, false, func() error { return l.verbatim.copyTo(w) })
	}
}

func emitTo(w io.Writer) emitter {
	return func(record, _ []byte) error {
		_, err := w.Write(record)
		return err
	}
}

func writeBuckets(w *blockWriter, s *sorter) error {
	return w.section(bucketBytes, false, func() error {
		group := grouper{block: w}
		err := s.drain(func(record, bucket []byte) error {
			if err := group.next(bucket); err != nil {
				return err
			}
			_, err := w.Write(record)
			return err
		})
		if err != nil {
			return err
		}
		return group.end()
	})
}

// writeStraddling writes ordered records in segments of about equal size, each labelled by its last record.
func (l *Lines) writeStraddling(w *blockWriter, how *wire.Shuffle, width int, label labeller, records func(emitter) error) error {
	segments := max(minSegments, segmentsPerPartition*int64(how.GetPartitions()))
	usual := min(l.size/segments, maxSegmentBytes)
	// The first segment's size depends on the task, or tasks with similar output would all cut at the same keys.
	wanted := usual - scatter(l.producer.Index, usual)
	left := l.size
	return w.section(width, true, func() error {
		return records(func(record, key []byte) error {
			if _, err := w.Write(record); err != nil {
				return err
			}
			// Counting bytes identifies the last record, which saves copying every key in case it is the last.
			if left -= int64(len(record)); w.segmentBytes() < wanted && left > 0 {
				return nil
			}
			wanted = usual
			return w.endSegment(label(record[:len(record)-1], key))
		})
	})
}

// numberRecords emits the records as they came, with their ordinals for keys.
func (l *Lines) numberRecords(emit emitter) error {
	var split splitter
	label := make([]byte, ordinalBytes)
	split.emit = func(record []byte) error {
		binary.BigEndian.PutUint64(label, uint64(split.records-1))
		return emit(record, label)
	}
	if err := l.verbatim.copyTo(&split); err != nil {
		return err
	}
	return split.finish()
}

// Close frees the memory and the scratch space. It may be called twice.
func (l *Lines) Close() {
	if l.verbatim != nil {
		l.verbatim.reset()
	}
	for _, s := range l.sorters {
		if s != nil {
			s.reset()
		}
	}
}
