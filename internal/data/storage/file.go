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
	// Modified is when it was last written, in Unix nanoseconds. It is known only in a listing.
	Modified int64
	// Touched is the change time of a file on a volume. While it stays the same, so does the content. It can also
	// move when the content does not: a mount with fsGroup touches every file.
	Touched int64
	// Identity is set only where a Stream has asked [Arrivals] for it.
	Identity string
	// Fault is set if the file is known to be bad, in a read that allows gaps.
	Fault Fault
}

// Fault is a fatal failure that was found before any task ran, and is kept for the task that opens the file.
type Fault struct{ Reason, Message string }

// Err returns the failure, or nil for the zero Fault.
func (f Fault) Err() error {
	if f == (Fault{}) {
		return nil
	}
	return wire.Fatalf(f.Reason, "%s", f.Message)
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
	// Hash is set by [Volumes.Hash], and is otherwise 0.
	Hash uint64
	// Context is a hash of the other pieces that this one's rows depend on, or 0.
	Context uint64
}

// IsWhole reports whether the piece is all of its file.
func (p Piece) IsWhole() bool { return p.Start == 0 && p.End == p.Size }

// Origin is the offset from which a piece with this start is read. The byte before it tells whether a line begins there.
func Origin(start int64) int64 { return max(start-1, 0) }

// Split is what one task reads.
type Split []Piece

// These flags are added to a piece's scheme in an entry, to announce what follows its texts.
const (
	hasFault   = 1 << 5
	hasHash    = 1 << 6
	hasContext = 1 << 7
)

// Encode returns the split as an entry of a Survey's block: for each piece, four numbers, three texts, each after
// its length, and then any hash, context and fault. Fingerprints hash these bytes, so a change here changes cache keys.
func (s Split) Encode() []byte {
	size := 0
	for i := range s {
		size += len(s[i].Root) + len(s[i].Path) + len(s[i].Version) + 32
	}
	entry := make([]byte, 0, size)
	for _, p := range s {
		entry = p.appendTo(entry)
	}
	return entry
}

func (p Piece) appendTo(entry []byte) []byte {
	kind := int64(p.Scheme)
	if p.Hash != 0 {
		kind |= hasHash
	}
	if p.Context != 0 {
		kind |= hasContext
	}
	if p.Fault != (Fault{}) {
		kind |= hasFault
	}
	for _, n := range []int64{kind, p.Size, p.Start, p.End} {
		entry = binary.AppendUvarint(entry, uint64(n))
	}
	for _, text := range []string{p.Root, p.Path, p.Version} {
		entry = protowire.AppendString(entry, text)
	}
	if kind&hasHash != 0 {
		entry = binary.AppendUvarint(binary.AppendUvarint(entry, p.Hash), uint64(p.Touched))
	}
	if kind&hasContext != 0 {
		entry = binary.AppendUvarint(entry, p.Context)
	}
	if kind&hasFault != 0 {
		entry = protowire.AppendString(protowire.AppendString(entry, p.Fault.Reason), p.Fault.Message)
	}
	return entry
}

// DecodeSplit is the inverse of [Split.Encode], for a split that is not empty.
func DecodeSplit(entry []byte) (Split, error) {
	valid := len(entry) > 0
	unsigned := func() uint64 {
		n, width := binary.Uvarint(entry)
		if valid = valid && width > 0; valid {
			entry = entry[width:]
		}
		return n
	}
	number := func() int64 {
		n := int64(unsigned())
		valid = valid && n >= 0
		return n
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
		kind := number()
		p.Scheme, p.Size, p.Start, p.End = location.Scheme(kind&^(hasHash|hasContext|hasFault)), number(), number(), number()
		p.Root, p.Path, p.Version = text(), text(), text()
		if kind&hasHash != 0 {
			p.Hash, p.Touched = unsigned(), int64(unsigned())
		}
		if kind&hasContext != 0 {
			p.Context = unsigned()
		}
		if kind&hasFault != 0 {
			p.Fault = Fault{text(), text()}
		}
		s = append(s, p)
	}
	if !valid {
		return nil, errors.New("the task's entry in the listing is malformed")
	}
	return s, nil
}
