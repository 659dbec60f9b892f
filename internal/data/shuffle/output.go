package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/data/table"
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
	// BadRecords is set if one of the layouts is for them.
	BadRecords *BadRecords
	Budget     Budget
}

// digest combines the hash of an output with the item, and with the records that were left out.
func (p Producer) digest(output uint64) uint64 {
	all := binary.LittleEndian.AppendUint64(nil, output)
	if p.BadRecords != nil {
		all = binary.LittleEndian.AppendUint64(all, p.BadRecords.hash.Sum64())
	}
	if p.Item != nil {
		all = append(append(all, 1), *p.Item...)
	}
	return xxh3.Hash(all)
}

// Lines lays out a stream of output as a block.
type Lines struct {
	producer Producer
	// layouts has a nil for the layout of bad records.
	layouts []*layout
	// stored sums up the output. If every layout aggregates, it sums up their subtotals instead.
	stored     digester
	aggregates bool
	// verbatim is the output as it came, for the layouts that neither sort nor aggregate.
	verbatim *spool
	// split is nil if no layout cares where lines end.
	split *splitter
}

// A layout gathers the records of one section.
type layout struct {
	// how is the shuffle of those records. They are subtotals if there is an aggregator.
	how        *wire.Shuffle
	aggregator *aggregator
	// Records go to the sorter, or else to the spool.
	sorter *sorter
	spool  *spool
	// size is that of the records, once they are all there.
	size   int64
	census *censusTaker
}

// A digester sums up the lines that are written to it.
type digester struct {
	hash           xxh3.Hasher
	size, newlines int64
	midLine        bool
}

func (d *digester) Write(p []byte) (int, error) {
	if len(p) > 0 {
		_, _ = d.hash.Write(p) // A hash never fails.
		d.size, d.newlines, d.midLine = d.size+int64(len(p)), d.newlines+int64(bytes.Count(p, newline)), p[len(p)-1] != '\n'
	}
	return len(p), nil
}

// NewLines starts a block. The result must be closed.
func NewLines(p Producer) *Lines {
	l := &Lines{producer: p, layouts: make([]*layout, len(p.Layouts)), aggregates: slices.ContainsFunc(p.Layouts, aggregates)}
	share := p.Budget.with(p.Budget.Memory / int64(max(len(p.Layouts), 1)))
	for i, how := range p.Layouts {
		if how.GetBadRecords() {
			continue
		}
		each := newLayout(how, p.Index, share)
		if l.layouts[i] = each; each.aggregator == nil {
			l.aggregates = false
			if each.sorter == nil {
				l.verbatim = cmp.Or(l.verbatim, each.spool)
				each.spool = l.verbatim
			}
		}
		if how.GetBy() != wire.Shuffle_BY_NONE {
			l.split = &splitter{emit: l.addRecord}
		}
	}
	return l
}

func newLayout(how *wire.Shuffle, task uint32, budget Budget) *layout {
	l := &layout{how: how, census: newCensusTaker(how, false, task)}
	if aggregates(how) {
		l.how, l.aggregator = subtotalShuffle(how), newAggregator(how, false, budget)
		budget.Memory /= 2 // The aggregator still holds its lines while they come here.
	}
	if how.GetBy() == wire.Shuffle_BY_HASH {
		// Only the reader knows which buckets it gets together, so sorting by key is left to it.
		l.sorter = newSorter(bucketKeyer(l.how, false), budget)
	} else if order, sorted := orderKeyer(l.how, false); sorted {
		l.sorter = newSorter(order, budget)
	} else {
		l.spool = &spool{budget: budget}
	}
	return l
}

// Write implements io.Writer. After an error, the block can only be closed.
func (l *Lines) Write(p []byte) (int, error) {
	if !l.aggregates {
		_, _ = l.stored.Write(p) // It never fails.
	}
	if l.verbatim != nil {
		if _, err := l.verbatim.Write(p); err != nil {
			return 0, err
		}
	}
	for _, each := range l.layouts {
		if each != nil && each.aggregator != nil {
			if _, err := each.aggregator.lines.Write(p); err != nil {
				return 0, err
			}
		}
	}
	if l.aggregates && !slices.ContainsFunc(l.layouts, func(each *layout) bool { return each != nil && !each.census.settled() }) {
		l.split = nil
	}
	if l.split != nil {
		return l.split.Write(p)
	}
	return len(p), nil
}

// TakesRows reports whether the output may come through WriteBatch, in place of Write.
func (l *Lines) TakesRows() bool {
	return l.aggregates && !slices.ContainsFunc(l.layouts, func(each *layout) bool { return each != nil && each.how.GetSeparator() != "\t" })
}

// WriteBatch implements table.Writer.
func (l *Lines) WriteBatch(b *table.Batch) error {
	for _, each := range l.layouts {
		if each == nil {
			continue
		}
		each.census.Census = Census{} // The aggregator refuses rows that lack a field.
		if err := each.aggregator.WriteBatch(b); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lines) addRecord(record []byte) error {
	for _, each := range l.layouts {
		switch {
		case each == nil:
		case each.aggregator != nil:
			each.census.add(record[:len(record)-1], false)
		case each.sorter != nil:
			if err := each.sorter.add(record); err != nil {
				return err
			}
			each.census.add(record[:len(record)-1], each.sorter.keyer.numbersParsed)
		}
	}
	return nil
}

// WriteBlock ends the output and writes its block.
func (l *Lines) WriteBlock(to io.Writer) error {
	if err := l.finish(); err != nil {
		return err
	}
	summary := Summary{Digest: l.producer.digest(l.stored.hash.Sum64()), Bytes: l.stored.size, Records: l.stored.newlines}
	if l.stored.midLine {
		summary.Records++
	}
	return writeBlock(to, l.producer.Budget.Scratch, l.producer.Item, func(w *blockWriter) (Summary, error) {
		for i, each := range l.layouts {
			if err := l.writeLayout(w, each, l.producer.Layouts[i]); err != nil {
				return Summary{}, err
			}
		}
		return summary, w.writeInput(l.producer.Input)
	})
}

// finish gives each layout the last of its records.
func (l *Lines) finish() error {
	if l.split != nil {
		if err := l.split.finish(); err != nil {
			return err
		}
	}
	for _, each := range l.layouts {
		if each == nil {
			continue
		}
		if each.size = l.stored.size; each.aggregator == nil {
			continue
		}
		records, hashes, err := each.takeSubtotals()
		if err != nil {
			return err
		}
		if l.aggregates {
			_, _ = l.stored.hash.Write(binary.LittleEndian.AppendUint64(nil, hashes)) // A hash never fails.
			l.stored.size, l.stored.newlines = l.stored.size+each.size, l.stored.newlines+records
		}
	}
	return nil
}

// takeSubtotals drains the aggregator. The order of its lines depends on its memory, which may differ between attempts,
// so their hashes are added up.
func (l *layout) takeSubtotals() (records int64, hashes uint64, err error) {
	defer l.aggregator.reset()
	l.size = 0
	err = l.aggregator.drain(func(record []byte) (err error) {
		records, hashes = records+1, hashes+xxh3.Hash(record)
		if l.size += int64(len(record)); l.sorter != nil {
			return l.sorter.add(record)
		}
		_, err = l.spool.Write(record)
		return err
	})
	return records, hashes, err
}

func (l *Lines) writeLayout(w *blockWriter, each *layout, asked *wire.Shuffle) error {
	if each == nil {
		return l.producer.BadRecords.writeSection(w)
	}
	if err := each.writeSection(w, l.producer.Index); err != nil {
		return err
	}
	return w.writeNotes(asked, each.census.result())
}

func (l *layout) writeSection(w *blockWriter, task uint32) error {
	switch how, s := l.how, l.sorter; {
	case hashesWhole(how):
		return l.writeStraddling(w, task, s.longestKey, labelByKey, s.drain)
	case how.GetBy() == wire.Shuffle_BY_HASH:
		return writeBuckets(w, s)
	case how.GetBy() == wire.Shuffle_BY_RANGE:
		return l.writeStraddling(w, task, min(s.longestKey, maxLabelBytes), rangeLabeller(how), s.drain)
	case how.GetBy() == wire.Shuffle_BY_ROUND_ROBIN:
		return l.writeStraddling(w, task, ordinalBytes, labelByKey, l.numberRecords)
	case s != nil:
		return w.section(0, false, func() error { return s.drain(emitTo(w)) })
	default:
		return w.section(0, false, func() error { return l.spool.copyTo(w) })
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
func (l *layout) writeStraddling(w *blockWriter, task uint32, width int, label labeller, records func(emitter) error) error {
	segments := max(minSegments, segmentsPerPartition*int64(l.how.GetPartitions()))
	usual := min(l.size/segments, maxSegmentBytes)
	// The first segment's size depends on the task, or tasks with similar output would all cut at the same keys.
	wanted := usual - scatter(task, usual)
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
func (l *layout) numberRecords(emit emitter) error {
	var split splitter
	label := make([]byte, ordinalBytes)
	split.emit = func(record []byte) error {
		binary.BigEndian.PutUint64(label, uint64(split.records-1))
		return emit(record, label)
	}
	if err := l.spool.copyTo(&split); err != nil {
		return err
	}
	return split.finish()
}

// Close frees the memory and the scratch space. It may be called twice.
func (l *Lines) Close() {
	for _, each := range l.layouts {
		if each == nil {
			continue
		}
		if each.aggregator != nil {
			each.aggregator.reset()
		}
		if each.sorter != nil {
			each.sorter.reset()
		} else {
			each.spool.reset()
		}
	}
}
