package shuffle

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestHotKey(t *testing.T) {
	hash := func(key ...uint32) *wire.Shuffle {
		return &wire.Shuffle{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: key}
	}
	// mixed has lines of equal length, of which every nth is hot.
	mixed := func(n int) []byte {
		var text []byte
		for i := range 100_000 {
			key := fmt.Sprintf("%06d", i)
			if i%n == 0 {
				key = "hotkey"
			}
			text = fmt.Appendf(text, "%s\tx\t%06d\n", key, i)
		}
		return text
	}
	for name, c := range map[string]struct {
		how     *wire.Shuffle
		span    Span
		text    []byte
		key     string
		percent uint32
	}{
		"a pattern does not mislead it": {how: hash(1), text: mixed(2), key: "hotkey", percent: 50},
		"a key of two fields":           {how: hash(2, 1), text: mixed(5), key: "x\thotkey", percent: 20},
		"even keys have none":           {how: hash(3), text: mixed(2)},
		"lines count by their size":     {how: hash(1), text: []byte("a\na\na\nb\t12345678901\n"), key: "b", percent: 70},
		"a long key is cut":             {how: hash(1), text: []byte(strings.Repeat("k", 500) + "\n"), key: strings.Repeat("k", 100) + "...", percent: 100},
		"a key that is not UTF-8":       {how: hash(1), text: []byte("a\xff\n"), key: "a?", percent: 100},
		"RoundRobin has no keys":        {how: &wire.Shuffle{By: wire.Shuffle_BY_ROUND_ROBIN, Separator: "\t", Key: []uint32{1}}, text: mixed(1)},
		"a neighbour's lines do not count": {
			how: &wire.Shuffle{By: wire.Shuffle_BY_RANGE, Separator: "\t", Key: []uint32{1}}, span: Span{Low: []byte("b")},
			text: []byte("a\na\na\na\nb\nc\nc\nc\n"), key: "c", percent: 75,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var sample KeySample
			w := sample.Lines(c.how, c.span, int64(len(c.text)))
			for chunk := range slices.Chunk(c.text, 10_007) {
				_, err := w.Write(chunk)
				check(t, err)
			}
			if hot := sample.Hottest(); hot.GetKey() != c.key || hot.GetPercent()+4 < c.percent || hot.GetPercent() > c.percent+4 {
				t.Errorf("got %v, want %q with about %d%%", hot, c.key, c.percent)
			}
		})
	}
}

func BenchmarkKeySample(b *testing.B) {
	text := bytes.Repeat([]byte("word\t1\n"), 1<<20)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		var sample KeySample
		_, err := sample.Lines(&wire.Shuffle{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{1}}, Span{}, int64(len(text))).Write(text)
		check(b, err)
	}
}
