package shuffle

import (
	"encoding/binary"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// writeInput adds the task's input, and its checksum, as a section after the layouts. A reader that knows of
// no such section never asks for it, so the format keeps its version.
func (w *blockWriter) writeInput(in *wire.TaskInput) error {
	if in == nil {
		return nil
	}
	encoded := in.AppendTo(nil)
	n, err := w.to.Write(binary.LittleEndian.AppendUint32(encoded, Checksum(encoded)))
	w.sections = append(w.sections, section{start: w.stored, index: w.stored + int64(n), holdsInput: true})
	w.stored += int64(n)
	return err
}

// Input returns the input of the task that made the block. It is the zero value if the block does not say.
func (b *Block) Input() (wire.TaskInput, error) {
	sections := len(b.table) / sectionRowBytes
	if sections == 0 {
		return wire.TaskInput{}, nil
	}
	s, err := b.section(uint32(sections - 1))
	if err != nil || !s.holdsInput {
		return wire.TaskInput{}, err
	}
	stored, err := b.peek(s.start, int(s.index-s.start))
	if err != nil {
		return wire.TaskInput{}, err
	}
	in, sum, ok := wire.CutTaskInput(stored)
	if !ok || len(sum) != 4 || binary.LittleEndian.Uint32(sum) != Checksum(stored[:len(stored)-4]) {
		return wire.TaskInput{}, damaged("its task's input does not match its checksum")
	}
	return in, nil
}
