package formats

import (
	"errors"
	"io"
)

// decodeState passes on what a step gave, untouched. It only ends the last line, so that parts can follow one another.
func decodeState(r io.Reader, _ options) (io.Reader, error) { return &lineEnder{in: r}, nil }

type lineEnder struct {
	in     io.Reader
	inLine bool
}

func (l *lineEnder) Read(p []byte) (int, error) {
	n, err := l.in.Read(p)
	switch {
	case n > 0 && (err == nil || errors.Is(err, io.EOF)):
		l.inLine = p[n-1] != '\n'
		return n, nil
	case errors.Is(err, io.EOF) && l.inLine && len(p) > 0:
		l.inLine = false
		return copy(p, "\n"), nil
	}
	return n, err
}
