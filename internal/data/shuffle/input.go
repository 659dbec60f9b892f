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
	Payload    *FrameReader
}

// Parts visits a reader's parts in task order, until visit fails. visit must read each part to its end.
type Parts func(visit func(Part) error) error

// WriteLines writes the input of a task that reads a span of a shuffle. With no shuffle, it writes
// the parts one after another. Each part ends with a newline. sample gets the lines too, as they arrive.
func WriteLines(to, sample io.Writer, parts Parts, how *wire.Shuffle, span Span, budget Budget) error {
	return Buffers.Buffered(to, func(w *bufio.Writer) error {
		order, sorted := orderKeyer(how, false)
		switch {
		case !sorted:
			return concatenate(io.MultiWriter(sample, w), parts)
		case how.GetBy() == wire.Shuffle_BY_HASH:
			return sortParts(w, sample, parts, order, budget)
		default:
			return mergeParts(w, sample, parts, order, rangeLabeller(how), span, budget)
		}
	})
}

// EachLine visits the lines of the parts, without their newlines. A line is valid only during the call.
func EachLine(parts Parts, visit func(line []byte) error) error {
	return concatenate(&splitter{emit: func(record []byte) error { return visit(record[:len(record)-1]) }}, parts)
}

func concatenate(to io.Writer, parts Parts) error {
	var w trimmer
	return parts(func(part Part) error {
		w = trimmer{to: to, skip: part.Skip, take: part.Take}
		if _, err := part.Payload.WriteTo(&w); err != nil || !w.midLine {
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

func sortParts(to, sample io.Writer, parts Parts, order keyer, budget Budget) error {
	s := newSorter(order, budget)
	defer s.reset()
	if err := concatenate(io.MultiWriter(sample, &splitter{emit: s.add}), parts); err != nil {
		return err
	}
	return s.drain(emitTo(to))
}

// mergeParts merges parts that their tasks have sorted, leaving out the records of other spans
// that came in the same segments.
func mergeParts(to, sample io.Writer, parts Parts, order keyer, label labeller, span Span, budget Budget) error {
	forMerging := budget.Memory / 2
	sorted := newRuns(order, budget.with(budget.Memory-forMerging))
	defer sorted.reset()
	arriving := io.MultiWriter(sample, sorted)
	err := parts(func(part Part) error {
		_, err := part.Payload.WriteTo(arriving)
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
