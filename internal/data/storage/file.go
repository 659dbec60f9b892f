package storage

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// File is an input file as it was listed.
type File struct {
	location.Location
	Size int64
	// Version is the modification time of a file on a volume, or the Version of an Object.
	Version string
}

func (f File) errChanged() error {
	return wire.Fatalf(wire.ReasonInputChanged, "%s was changed or removed after the job listed it", f)
}

// Whole returns all of the file as a Piece.
func (f File) Whole() Piece { return Piece{File: f, End: f.Size} }

// Piece is the bytes [Start, End) of a file.
type Piece struct {
	File
	Start, End int64
}

// Split is what one task reads.
type Split []Piece

// Encode returns the split as an entry of a Survey's block: for each piece, four numbers and then three
// texts, each after its length. Fingerprints hash these bytes, so a change here changes cache keys.
func (s Split) Encode() []byte {
	var entry []byte
	for _, p := range s {
		for _, n := range []int64{int64(p.Scheme), p.Size, p.Start, p.End} {
			entry = binary.AppendUvarint(entry, uint64(n))
		}
		for _, text := range []string{p.Root, p.Path, p.Version} {
			entry = protowire.AppendString(entry, text)
		}
	}
	return entry
}

// DecodeSplit is the inverse of [Split.Encode].
func DecodeSplit(entry []byte) (Split, error) {
	valid := len(entry) > 0
	number := func() int64 {
		n, width := binary.Uvarint(entry)
		if valid = valid && width > 0 && int64(n) >= 0; !valid {
			return 0
		}
		entry = entry[width:]
		return int64(n)
	}
	text := func() string {
		s, width := protowire.ConsumeString(entry)
		if valid = valid && width > 0; valid {
			entry = entry[width:]
		}
		return s
	}
	var s Split
	for valid && len(entry) > 0 {
		var p Piece
		p.Scheme, p.Size, p.Start, p.End = location.Scheme(number()), number(), number(), number()
		p.Root, p.Path, p.Version = text(), text(), text()
		s = append(s, p)
	}
	if !valid {
		return nil, errors.New("the task's entry in the listing is malformed")
	}
	return s, nil
}
