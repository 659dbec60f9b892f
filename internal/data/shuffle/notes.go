package shuffle

import (
	"encoding/binary"
	"encoding/json"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// notes is the last byte of a section's row in the table: the version of the section's order, and the
// flag censusFollows.
type notes byte

const (
	// censusFollows is set if the section's index is followed by a length, a checksum and a Census.
	censusFollows     notes = 1 << 7
	censusHeaderBytes       = 8
	maxCensusBytes          = 4 << 10
)

// writeNotes sets the notes of the section that was written last, and writes its census unless that is nil.
func (w *blockWriter) writeNotes(how *wire.Shuffle, census *Census) error {
	s := &w.sections[len(w.sections)-1]
	s.notes = notes(how.GetOrderVersion())
	if census == nil || s.segments == 0 {
		return nil
	}
	s.notes |= censusFollows
	text, err := json.Marshal(census)
	if err != nil {
		return err
	}
	header := binary.LittleEndian.AppendUint32(nil, uint32(len(text)))
	n, err := w.to.Write(append(binary.LittleEndian.AppendUint32(header, Checksum(text)), text...))
	w.stored += int64(n)
	return err
}

// Notes returns the version of the order that a layout was written in, and the census of its records.
// The census is nil if there are no records.
func (b *Block) Notes(layout uint32) (orderVersion uint32, census *Census, err error) {
	s, err := b.section(layout)
	if err != nil || s.segments == 0 {
		return uint32(s.notes &^ censusFollows), nil, err
	}
	if s.notes&censusFollows == 0 {
		return uint32(s.notes), cleanCensus, nil
	}
	census, err = b.readCensus(s.index + int64(s.segments)*int64(indexEntryBytes+s.width))
	return uint32(s.notes &^ censusFollows), census, err
}

// cleanCensus is the census of records with no problem. It can be shared because no census is ever modified.
var cleanCensus = &Census{}

func (b *Block) readCensus(offset int64) (*Census, error) {
	header, err := b.peek(offset, censusHeaderBytes)
	if err != nil {
		return nil, err
	}
	length, sum := binary.LittleEndian.Uint32(header), binary.LittleEndian.Uint32(header[4:])
	text, err := b.peek(offset+censusHeaderBytes, int(min(length, maxCensusBytes)))
	if err != nil {
		return nil, err
	}
	census := &Census{}
	if Checksum(text) != sum || json.Unmarshal(text, census) != nil {
		return nil, damaged("a census does not match its checksum")
	}
	return census, nil
}
