package kafka

import (
	"encoding/base64"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	timestampLayout = "2006-01-02T15:04:05.000Z"
	// pieceBytes is how much of a field is encoded at a time. It divides by 3, so Base64 pads only the last piece.
	pieceBytes = 48 << 10
	// An envelope takes at most maxFrameBytes, and maxEscapeBytes for each byte of its fields.
	maxFrameBytes, maxEscapeBytes = 256, len(`\u0000`)
)

// envelopeFlaw measures an envelope by writing it, if it could be too large.
func envelopeFlaw(partition int32, r *kgo.Record) string {
	if maxFrameBytes+maxEscapeBytes*(len(r.Key)+len(r.Value)) <= wire.MaxRecordBytes {
		return ""
	}
	trial := output{w: io.Discard, stats: new(Stats)}
	writeEnvelope(&trial, partition, r)
	if trial.flush(); trial.stats.Bytes.Load() > wire.MaxRecordBytes {
		return flawTooLarge
	}
	return ""
}

func writeEnvelope(out *output, partition int32, r *kgo.Record) {
	if millis := r.Timestamp.UnixMilli(); out.millisText == nil || out.millis != millis {
		out.millis, out.millisText = millis, r.Timestamp.UTC().AppendFormat(out.millisText[:0], timestampLayout)
	}
	b := strconv.AppendInt(append(out.buffer, `{"partition":`...), int64(partition), 10)
	b = strconv.AppendInt(append(b, `,"offset":`...), r.Offset, 10)
	out.buffer = append(append(append(b, `,"timestamp":"`...), out.millisText...), '"')
	writeField(out, `,"key`, r.Key)
	writeField(out, `,"value`, r.Value)
	out.buffer = append(out.buffer, '}')
}

// writeField takes the start of the field's name, since the content decides how that ends.
func writeField(out *output, opening string, content []byte) {
	out.buffer = append(out.buffer, opening...)
	if content == nil {
		out.buffer = append(out.buffer, `":null`...)
		return
	}
	encode := table.AppendJSONEscaped
	if !utf8.Valid(content) {
		out.buffer, encode = append(out.buffer, "Base64"...), appendBase64
	}
	out.buffer = append(out.buffer, `":"`...)
	for piece := range slices.Chunk(content, pieceBytes) {
		out.buffer = encode(out.buffer, piece)
		out.flushIfFull()
	}
	out.buffer = append(out.buffer, '"')
}

func appendBase64(b, content []byte) []byte { return base64.StdEncoding.AppendEncode(b, content) }
