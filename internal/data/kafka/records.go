package kafka

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// windowBytes is how much of a stream of records is in memory. A larger record is read field by field.
	windowBytes = 256 << 10
	// maxFieldBytes is the most of a key and value that can fit a line. A value may bring its own line end.
	maxFieldBytes = wire.MaxRecordBytes + 1
	// maxLeadBytes bounds what comes before a record's key: its length, attributes, time, offset and key's length.
	maxLeadBytes = 1 + 4*binary.MaxVarintLen64
)

// A record is valid only while it is being visited.
type record struct {
	offset, millis int64
	// key and value are nil if absent.
	key, value []byte
	// oversized is set in place of fields that no line could hold.
	oversized bool
}

// A decoder reads the records of one batch after another, with no allocation for each.
type decoder struct {
	unpacker
	// needsKeys may be false to save the memory for large keys.
	needsKeys bool

	// data is the next bytes, and source, if not nil, gives the ones after them.
	data   []byte
	source io.Reader
	err    error

	record                       record
	window, largeKey, largeValue []byte
}

// visitRecords reads a batch's body from held or, if there is one, from stream.
func (d *decoder) visitRecords(b *batch, held []byte, stream io.Reader, visit func(*record) bool) error {
	d.data, d.source, d.err = held, stream, nil
	if codec := b.attributes & codecBits; codec != 0 && b.count > 0 {
		if stream == nil {
			stream = bytes.NewReader(held)
		}
		d.source, d.err = d.unpack(codec, stream)
		// A bare Snappy block is the whole batch. It is read where it lies, so that a large record is not held twice.
		d.data, d.snappy.pending = d.snappy.pending, nil
	}
	for n := b.count; n > 0 && d.err == nil; n-- {
		if d.next(b); d.err == nil && !visit(&d.record) {
			break
		}
	}
	return d.err
}

func (d *decoder) next(b *batch) {
	d.fill(maxLeadBytes)
	size := int(d.varint())
	d.fill(min(size, windowBytes))
	whole, before := size <= len(d.data), len(d.data)
	d.take(1) // The attributes.
	r := &d.record
	r.millis, r.offset, r.oversized = b.firstMillis+d.varint(), b.start+d.varint(), false
	if b.attributes&appendTimeBit != 0 {
		r.millis = b.maxMillis
	}
	if !whole {
		d.readLargeFields(size - (before - len(d.data)))
		return
	}
	r.key, r.value = d.field(), d.field()
	d.take(size - (before - len(d.data))) // The headers.
}

// readLargeFields reads the last size bytes of a record that does not fit the window, and keeps only what a line needs.
func (d *decoder) readLargeFields(size int) {
	r := &d.record
	read := func(buffer *[]byte, room int) (field []byte, kept bool) {
		d.fill(binary.MaxVarintLen64)
		before := len(d.data)
		n := int(d.varint())
		if size -= before - len(d.data) + max(n, 0); size < 0 {
			d.fail(errMalformed)
		}
		switch {
		case n < 0 || d.err != nil:
			return nil, true
		case n == 0:
			return []byte{}, true
		case n > room:
			d.skip(n)
			return nil, false
		}
		_, err := io.ReadFull(d, resize(buffer, n))
		d.fail(err)
		return *buffer, true
	}
	keyRoom := 0
	if d.needsKeys {
		keyRoom = maxFieldBytes
	}
	var keptKey, keptValue bool
	r.key, keptKey = read(&d.largeKey, keyRoom)
	r.value, keptValue = read(&d.largeValue, maxFieldBytes-len(r.key))
	r.oversized = !keptValue || d.needsKeys && !keptKey
	d.skip(size)
}

// fail keeps the first error, after which every read gives nothing.
func (d *decoder) fail(err error) {
	if err != nil && d.err == nil {
		d.err, d.data, d.source = err, nil, nil
	}
}

// fill makes data at least n bytes long, unless the records end first.
func (d *decoder) fill(n int) {
	if len(d.data) < n && d.source != nil {
		d.refill(n)
	}
}

func (d *decoder) refill(n int) {
	window := resize(&d.window, windowBytes)
	have := copy(window, d.data)
	got, err := io.ReadAtLeast(d.source, window[have:], n-have)
	if d.data = window[:have+got]; err == io.EOF || err == io.ErrUnexpectedEOF {
		d.source = nil
	} else {
		d.fail(err)
	}
}

// Read gives data, and then source.
func (d *decoder) Read(p []byte) (int, error) {
	switch {
	case len(d.data) > 0:
		return copy(p, d.take(min(len(p), len(d.data)))), nil
	case d.source == nil:
		return 0, errMalformed
	}
	return d.source.Read(p)
}

func (d *decoder) skip(n int) {
	_, err := io.CopyN(io.Discard, d, int64(n))
	d.fail(err)
}

func (d *decoder) varint() int64 {
	value, n := binary.Varint(d.data)
	if n <= 0 {
		d.fail(errMalformed)
		return 0
	}
	d.data = d.data[n:]
	return value
}

func (d *decoder) take(n int) []byte {
	if n < 0 || n > len(d.data) {
		d.fail(errMalformed)
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) field() []byte {
	if n := d.varint(); n >= 0 {
		return d.take(int(n))
	}
	return nil
}
