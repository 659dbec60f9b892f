package kafka

import (
	"bytes"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// flushBytes is how much is gathered for one write.
const flushBytes = 256 << 10

// A lineFormat is one value of kafka.format.
type lineFormat struct {
	// givesLine is false for a record that is passed over.
	givesLine func(*kgo.Record) bool
	// flaw says why a record cannot be a line, and is empty if it can.
	flaw func(partition int32, r *kgo.Record) string
	// write adds the line of the record that flaw has just accepted, without its end.
	write func(out *output, partition int32, r *kgo.Record)
}

var lineFormats = map[wire.Kafka_Format]lineFormat{
	wire.Kafka_FORMAT_LINES: {
		givesLine: func(r *kgo.Record) bool { return r.Value != nil },
		flaw:      valueFlaw,
		write:     func(out *output, _ int32, r *kgo.Record) { out.add(valueLine(r)) },
	},
	wire.Kafka_FORMAT_ENVELOPE: {givesLine: func(*kgo.Record) bool { return true }, flaw: envelopeFlaw, write: writeEnvelope},
}

// lineFormat returns the source's format, for one caller at a time. bad, which may be nil, says what its rows must fit.
func (t *Topic) lineFormat(bad *table.BadRecords) lineFormat {
	if t.source.GetFormat() == wire.Kafka_FORMAT_JSON {
		return jsonFormat(table.NewJSONPicker(t.source.GetColumns()), bad)
	}
	return lineFormats[t.source.GetFormat()]
}

const flawTooLarge = "makes a line of more than 64 MiB"

// valueLine takes one final LF as the value's own line end.
func valueLine(r *kgo.Record) []byte {
	if n := len(r.Value); n > 0 && r.Value[n-1] == '\n' {
		return r.Value[:n-1]
	}
	return r.Value
}

func valueFlaw(_ int32, r *kgo.Record) string {
	switch line := valueLine(r); {
	case len(line) > wire.MaxRecordBytes:
		return flawTooLarge
	case bytes.IndexByte(line, '\n') >= 0:
		return "has a line break inside its value; set kafka.format to Envelope to read such values"
	}
	return ""
}

// output gathers lines into large writes. After an error it drops what it is given.
type output struct {
	w     io.Writer
	stats *Stats
	// buffer holds the ends of so many lines.
	buffer []byte
	lines  int64
	// millis and its text are those of the last envelope. Records that follow each other often share them.
	millis     int64
	millisText []byte
	err        error
}

// add does not copy a large piece.
func (o *output) add(piece []byte) {
	if len(piece) < flushBytes {
		o.buffer = append(o.buffer, piece...)
		return
	}
	o.flush()
	o.write(piece)
}

func (o *output) endLine() {
	o.buffer = append(o.buffer, '\n')
	o.lines++
	o.flushIfFull()
}

func (o *output) flushIfFull() {
	if len(o.buffer) >= flushBytes {
		o.flush()
	}
}

func (o *output) flush() {
	if o.write(o.buffer); o.err == nil {
		o.stats.Records.Add(o.lines)
	}
	o.buffer, o.lines = o.buffer[:0], 0
}

func (o *output) write(p []byte) {
	if o.err == nil && len(p) > 0 {
		var n int
		n, o.err = o.w.Write(p)
		o.stats.Bytes.Add(int64(n))
	}
}
