package formats

import (
	"errors"
	"io"
)

// A window starts small, for the sake of small files, and grows to a size that stays in the processor's cache.
const firstWindowBytes, usualWindowBytes = 4 << 10, 256 << 10

// errShort says that a window ends inside a record, and must be filled.
var errShort = errors.New("the record goes on past the window")

// A window holds the next bytes of a text, so that fields can point into it. They stay in place until it is filled.
type window struct {
	from           io.Reader
	buffer, unread []byte
	// offset is that of the first unread byte. ended holds once the last has been read.
	offset int64
	ended  bool
}

func (w *window) advance(n int) { w.unread, w.offset = w.unread[n:], w.offset+int64(n) }

// fill reads at least as many bytes as are unread, so that starting a long record again costs little in all.
func (w *window) fill() error {
	if size := len(w.buffer); size < usualWindowBytes || len(w.unread) > size/2 {
		w.buffer = make([]byte, max(min(4*size, usualWindowBytes), 2*len(w.unread), firstWindowBytes))
	}
	filled := copy(w.buffer, w.unread)
	for filled < len(w.buffer) && !w.ended {
		n, err := w.from.Read(w.buffer[filled:])
		if filled, w.ended = filled+n, errors.Is(err, io.EOF); err != nil && !w.ended {
			return err
		}
	}
	w.unread = w.buffer[:filled]
	return nil
}

// peek returns the next n bytes, or fewer at the end.
func (w *window) peek(n int) ([]byte, error) {
	for len(w.unread) < n && !w.ended {
		if err := w.fill(); err != nil {
			return nil, err
		}
	}
	return w.unread[:min(n, len(w.unread))], nil
}
