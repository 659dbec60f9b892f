package shuffle

import (
	"bufio"
	"encoding/binary"
	"io"
)

// indexMemory is how much of a section's index is kept in memory while the section is written.
const indexMemory = 1 << 20

// A blockWriter writes a block from front to back. What is written to it joins the open segment.
type blockWriter struct {
	frameWriter
	index    spool
	sections []section
	// open is the section being written, and sectionStart the payload count at its start.
	open         section
	sectionStart int64
	segmentStart int64
	entry        []byte
}

// writeBlock writes the sections that fill makes, and then the summary that it returns.
func writeBlock(to io.Writer, scratch string, item *string, fill func(*blockWriter) (Summary, error)) error {
	return Buffers.Buffered(to, func(buffered *bufio.Writer) error {
		w := &blockWriter{
			frameWriter: frameWriter{to: buffered, buffer: newChunk()},
			index:       spool{budget: Budget{Memory: indexMemory, Scratch: scratch}},
		}
		defer chunks.Put(w.buffer)
		defer w.index.reset()
		summary, err := fill(w)
		if err != nil {
			return err
		}
		return w.writeFooter(summary, item)
	})
}

// section writes one section, whose labels are at most width bytes long.
// Payload that fill leaves in an open segment gets the empty label.
func (w *blockWriter) section(width int, straddles bool, fill func() error) error {
	w.open = section{start: w.stored, width: width, straddles: straddles}
	w.sectionStart = w.payload
	if err := fill(); err != nil {
		return err
	}
	if err := w.endSegment(nil); err != nil {
		return err
	}
	w.open.index = w.stored
	w.sections = append(w.sections, w.open)
	w.stored += w.index.size
	defer w.index.reset()
	return w.index.copyTo(w.to)
}

func (w *blockWriter) segmentBytes() int64 { return w.payload - w.segmentStart }

// endSegment labels the open segment, unless it is empty. Labels must not decrease.
func (w *blockWriter) endSegment(label []byte) error {
	if w.segmentBytes() == 0 {
		return nil
	}
	if err := w.flush(); err != nil {
		return err
	}
	w.segmentStart = w.payload
	w.open.segments++

	e := binary.LittleEndian.AppendUint64(w.entry[:0], uint64(w.stored-w.open.start))
	e = binary.LittleEndian.AppendUint64(e, uint64(w.payload-w.sectionStart))
	e = binary.LittleEndian.AppendUint16(e, uint16(len(label)))
	e = append(append(e, label...), make([]byte, w.open.width-len(label))...)
	w.entry = binary.LittleEndian.AppendUint32(e, Checksum(e))
	_, err := w.index.Write(w.entry)
	return err
}

func (w *blockWriter) writeFooter(summary Summary, item *string) error {
	var text []byte
	itemLength := uint32(noItem)
	if item != nil {
		text, itemLength = []byte(*item), uint32(len(*item))
	}
	footer := text
	for _, s := range w.sections {
		footer = s.appendTo(footer)
	}
	footer = binary.LittleEndian.AppendUint64(footer, summary.Digest)
	footer = binary.LittleEndian.AppendUint64(footer, uint64(summary.Bytes))
	footer = binary.LittleEndian.AppendUint64(footer, uint64(summary.Records))
	footer = binary.LittleEndian.AppendUint32(footer, itemLength)
	footer = binary.LittleEndian.AppendUint32(footer, Checksum(text))
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(w.sections)))
	footer = binary.LittleEndian.AppendUint32(footer, Checksum(footer[len(text):]))
	_, err := w.to.Write(append(append(footer, magic...), Version))
	return err
}

// A grouper ends a segment whenever the label changes.
type grouper struct {
	block *blockWriter
	label []byte
}

// next says which label the following payload has.
func (g *grouper) next(label []byte) error {
	if string(label) == string(g.label) {
		return nil
	}
	err := g.end()
	g.label = append(g.label[:0], label...)
	return err
}

func (g *grouper) end() error { return g.block.endSegment(g.label) }
