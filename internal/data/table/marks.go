package table

import "unicode/utf8"

const (
	// MaxMarkedBytes is the most text that one call of [Marker.Find] takes.
	MaxMarkedBytes = 1 << 15
	// blockBytes is how much text findInBlocks looks at in one step. It may overwrite as many offsets past its last.
	blockBytes = 64
)

// A Marker finds every place of some bytes in a text. A parser that goes from mark to mark does not have to ask of
// each byte whether it is special, which is a question that processors guess badly.
type Marker struct {
	isMark [256]uint8
	// If all marks are ASCII, bit h of byLowHalf[l] is set for the mark whose high four bits are h, and its low ones l.
	byLowHalf [16]uint8
	allASCII  bool
	found     []uint16
}

// NewMarker returns a Marker of these bytes.
func NewMarker(marks ...byte) *Marker {
	m := &Marker{allASCII: true}
	for _, b := range marks {
		m.isMark[b], m.allASCII = 1, m.allASCII && b < utf8.RuneSelf
		m.byLowHalf[b&0xf] |= 1 << (b >> 4)
	}
	return m
}

// Find returns the offsets of the marks in order. They are valid until the next call.
func (m *Marker) Find(text []byte) []uint16 {
	if len(m.found) < len(text)+blockBytes {
		m.found = make([]uint16, min(2*len(text), MaxMarkedBytes)+blockBytes)
	}
	found, n, done := m.found, 0, 0
	if blocks := len(text) / blockBytes; hasVectors && m.allASCII && blocks > 0 {
		n, done = findInBlocks(&found[0], &text[0], blocks, &m.byLowHalf), blocks*blockBytes
	}
	for i := done; i < len(text); i++ {
		found[n] = uint16(i)
		n += int(m.isMark[text[i]])
	}
	return found[:n]
}
