package table

// MaxMarkedBytes is the most text that one call of [Marker.Find] takes.
const MaxMarkedBytes = 1 << 15

// A Marker finds every place of some bytes in a text. A parser that goes from mark to mark does not have to ask of
// each byte whether it is special, which is a question that processors guess badly.
type Marker struct {
	isMark [256]uint8
	found  *[MaxMarkedBytes]uint16
}

// NewMarker returns a Marker of these bytes.
func NewMarker(marks ...byte) *Marker {
	m := &Marker{found: new([MaxMarkedBytes]uint16)}
	for _, b := range marks {
		m.isMark[b] = 1
	}
	return m
}

// Find returns the offsets of the marks in order. They are valid until the next call.
func (m *Marker) Find(text []byte) []uint16 {
	found, n := m.found, uint(0)
	for i, b := range text {
		found[n%MaxMarkedBytes] = uint16(i)
		n += uint(m.isMark[b])
	}
	return found[:n]
}
