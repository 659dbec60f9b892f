package shuffle

import (
	"bufio"
	"bytes"
	"io"
	"math"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// AllRecords is the Take of a part that is wanted to its end.
const AllRecords = math.MaxInt64

// A Part is the payload that a reader gets of one block.
type Part struct {
	// Step and Index name the task that made the block.
	Step  string
	Index uint32
	// The reader skips the first Skip lines of Payload, and wants the next Take.
	Skip, Take int64
	// Window, if set, leaves out the lines that belong to other shares of a hot key.
	Window  *ByteWindow
	Payload *FrameReader
}

// writeTo reads the payload to its end, and writes the lines of the window.
func (p Part) writeTo(to io.Writer) error {
	if p.Window != nil {
		to = &windowWriter{ByteWindow: *p.Window, to: to}
	}
	_, err := p.Payload.WriteTo(to)
	return err
}

// Parts visits a reader's parts in task order, until visit fails. visit must read each part to its end.
type Parts func(visit func(Part) error) error

// WriteLines writes the input of a task that reads a span of a shuffle. With no shuffle, it writes
// the parts one after another. Each part ends with a newline. sample gets the lines too, as they arrive.
func WriteLines(to, sample io.Writer, parts Parts, how *wire.Shuffle, span Span, budget Budget) error {
	return Buffers.Buffered(to, func(w *bufio.Writer) error {
		order, sorted := orderKeyer(how, false)
		switch {
		case aggregates(how):
			return aggregateParts(w, parts, how, span, budget)
		case !sorted && hashesWhole(how):
			return eachRecord(parts, sample, spanTest(how, span), func(record []byte) error { return emitTo(w)(record, nil) })
		case !sorted:
			return concatenate(io.MultiWriter(sample, w), parts)
		case how.GetBy() == wire.Shuffle_BY_HASH:
			return sortParts(w, sample, parts, order, spanTest(how, span), budget)
		default:
			return mergeParts(w, sample, parts, order, rangeLabeller(how), span, budget)
		}
	})
}

// EachLine visits the lines of the parts, without their newlines. A line is valid only during the call.
// index is that of the task that made it.
func EachLine(parts Parts, visit func(index uint32, line []byte) error) error {
	return parts(func(part Part) error {
		only := func(visit func(Part) error) error { return visit(part) }
		return eachRecord(only, io.Discard, nil, func(record []byte) error { return visit(part.Index, record[:len(record)-1]) })
	})
}

func concatenate(to io.Writer, parts Parts) error {
	var w trimmer
	return parts(func(part Part) error {
		w = trimmer{to: to, skip: part.Skip, take: part.Take}
		if err := part.writeTo(&w); err != nil || !w.midLine {
			return err
		}
		_, err := to.Write(newline)
		return err
	})
}

// A trimmer passes on some of the lines that are written to it.
type trimmer struct {
	to         io.Writer
	skip, take int64
	midLine    bool
}

func (t *trimmer) Write(p []byte) (int, error) {
	wanted := p[passLines(p, &t.skip):]
	if t.take != AllRecords {
		wanted = wanted[:passLines(wanted, &t.take)]
	}
	if len(wanted) == 0 {
		return len(p), nil
	}
	t.midLine = wanted[len(wanted)-1] != '\n'
	_, err := t.to.Write(wanted)
	return len(p), err
}

// passLines returns how many bytes of p belong to the next count lines, and subtracts the lines that end in p from count.
func passLines(p []byte, count *int64) (n int) {
	for ; *count > 0; *count-- {
		end := bytes.IndexByte(p[n:], '\n')
		if end < 0 {
			return len(p)
		}
		n += end + 1
	}
	return n
}

// eachRecord visits the records whose lines are wanted, or all if wanted is nil.
func eachRecord(parts Parts, sample io.Writer, wanted func(line []byte) bool, visit func(record []byte) error) error {
	split := &splitter{emit: visit}
	if wanted != nil {
		split.emit = func(record []byte) error {
			if !wanted(record[:len(record)-1]) {
				return nil
			}
			return visit(record)
		}
	}
	return concatenate(io.MultiWriter(sample, split), parts)
}

func sortParts(to, sample io.Writer, parts Parts, order keyer, wanted func(line []byte) bool, budget Budget) error {
	s := newSorter(order, budget)
	defer s.reset()
	if err := eachRecord(parts, sample, wanted, s.add); err != nil {
		return err
	}
	return s.drain(emitTo(to))
}

// aggregateParts makes one line of each key's subtotals.
func aggregateParts(to io.Writer, parts Parts, how *wire.Shuffle, span Span, budget Budget) error {
	a := newAggregator(how, true, budget)
	defer a.reset()
	if err := concatenate(a.lines, parts); err != nil {
		return err
	}
	wanted, write := spanTest(subtotalShuffle(how), span), emitTo(to)
	return a.drain(func(record []byte) error {
		if wanted != nil && !wanted(record[:len(record)-1]) {
			return nil
		}
		return write(record, nil)
	})
}

// mergeParts merges parts that their tasks have sorted, leaving out the records of other spans
// that came in the same segments.
func mergeParts(to, sample io.Writer, parts Parts, order keyer, label labeller, span Span, budget Budget) error {
	forMerging := budget.Memory / 2
	sorted := newRuns(order, budget.with(budget.Memory-forMerging))
	defer sorted.reset()
	arriving := io.MultiWriter(sample, sorted)
	err := parts(func(part Part) error {
		err := part.writeTo(arriving)
		sorted.endRun()
		return err
	})
	if err != nil {
		return err
	}
	return sorted.merge(forMerging, func(record, key []byte) error {
		if !span.contains(label(record[:len(record)-1], key)) {
			return nil
		}
		_, err := to.Write(record)
		return err
	})
}
