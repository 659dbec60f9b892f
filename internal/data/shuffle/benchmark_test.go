package shuffle

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// sortShapes are kinds of key that take different paths through the sorter and the merge.
var sortShapes = []struct {
	name   string
	sortBy []*wire.SortField
	line   func(*rand.Rand) string
}{
	{"text", []*wire.SortField{{Field: 1}}, func(r *rand.Rand) string { return fmt.Sprintf("%016x\t%082d", r.Uint64(), r.Uint64()) }},
	{"number", []*wire.SortField{{Field: 1, Numeric: true}}, func(r *rand.Rand) string {
		return fmt.Sprintf("%.3f\t%086d", r.NormFloat64()*1e8, r.Uint64())
	}},
	{"fields", []*wire.SortField{{Field: 2}, {Field: 1, Numeric: true, Descending: true}, {Field: 3}}, func(r *rand.Rand) string {
		return fmt.Sprintf("%d\tcustomer-%04d\t%016x\t%062d", r.IntN(100_000), r.IntN(5000), r.Uint64(), r.Uint64())
	}},
	{"prefix", []*wire.SortField{{Field: 1}}, func(r *rand.Rand) string { return fmt.Sprintf("%s%016x\tx", strings.Repeat("/dir", 20), r.Uint64()) }},
	{"equal", []*wire.SortField{{Field: 1}}, func(r *rand.Rand) string { return fmt.Sprintf("%040d\t%058d", r.IntN(3), r.Uint64()) }},
}

// BenchmarkShapes times the two halves of a sort: making a block, and merging several.
func BenchmarkShapes(b *testing.B) {
	const records, runs = 1_000_000, 8
	for _, shape := range sortShapes {
		how := &wire.Shuffle{By: wire.Shuffle_BY_SINGLE, Separator: "\t", SortBy: shape.sortBy}
		budget := Budget{Memory: 256 << 20, Scratch: b.TempDir()}
		lines := func(seed uint64, count int) (text []byte) {
			for random := rand.New(rand.NewPCG(seed, 0)); count > 0; count-- {
				text = append(append(text, shape.line(random)...), '\n')
			}
			return text
		}
		sort := func(b *testing.B, to io.Writer, text []byte) {
			output := NewLines(Producer{Layouts: []*wire.Shuffle{how}, Budget: budget})
			defer output.Close()
			_, err := output.Write(text)
			check(b, err)
			check(b, output.WriteBlock(to))
		}
		b.Run(shape.name+"/sort", func(b *testing.B) {
			text := lines(0, records)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				sort(b, io.Discard, text)
			}
		})
		b.Run(shape.name+"/merge", func(b *testing.B) {
			var blocks [runs]bytes.Buffer
			var sizes [runs]int64
			var total int64
			for i := range blocks {
				text := lines(uint64(i), records/runs)
				sort(b, &blocks[i], text)
				sizes[i], total = int64(len(text)), total+int64(len(text))
			}
			b.SetBytes(total)
			payload := NewFrameReader()
			defer payload.Close()
			for b.Loop() {
				check(b, WriteLines(io.Discard, io.Discard, func(visit func(Part) error) error {
					for i := range blocks {
						payload.Reset(bytes.NewReader(blocks[i].Bytes()), sizes[i], new(atomic.Int64))
						check(b, visit(Part{Take: AllRecords, Payload: payload}))
					}
					return nil
				}, how, Span{}, budget))
			}
		})
	}
}
