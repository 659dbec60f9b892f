package shuffle

import (
	"bytes"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var newline = []byte{'\n'}

// A splitter cuts a stream into records. Here and throughout, a record includes its newline.
type splitter struct {
	// emit may not keep the record.
	emit    func(record []byte) error
	partial []byte
	records int64
}

func (s *splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			return len(p), s.hold(rest)
		}
		record := rest[:end+1]
		if len(s.partial) > 0 || end > wire.MaxRecordBytes {
			if err := s.hold(rest[:end]); err != nil {
				return 0, err
			}
			record = append(s.partial, '\n')
			s.partial = record[:0]
		}
		s.records++
		if err := s.emit(record); err != nil {
			return 0, err
		}
		rest = rest[end+1:]
	}
	return len(p), nil
}

// hold keeps the start of a record until its newline comes.
func (s *splitter) hold(text []byte) error {
	length := len(s.partial) + len(text)
	if length > wire.MaxRecordBytes {
		return wire.Fatalf(wire.ReasonLimitExceeded,
			"line %d of the output is longer than %d MiB, the limit for a shuffled record; use `output: Files` for data that is not lines",
			s.records+1, wire.MaxRecordBytes>>20)
	}
	if length >= cap(s.partial) {
		// Growing in few, large steps leaves little garbage beside a huge record.
		s.partial = append(make([]byte, 0, min(4*length, wire.MaxRecordBytes)+1), s.partial...)
	}
	s.partial = append(s.partial, text...)
	return nil
}

// finish emits a last line that lacks its newline.
func (s *splitter) finish() error {
	var err error
	if len(s.partial) > 0 {
		_, err = s.Write(newline)
	}
	s.partial = nil
	return err
}
