package data_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/parts"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// BenchmarkTables times one task of each table workload, with no store and no disk but the page cache.
func BenchmarkTables(b *testing.B) {
	const orders = 2_000_000
	random := rand.New(rand.NewPCG(1, 1))
	customers := rand.NewZipf(random, 1.1, 2, 999_999)
	csv, words := []byte("id,day,customer,sku,quantity,cents,note\n"), []byte{}
	for id := range orders {
		note := "left at the door"
		if random.IntN(50) == 0 {
			note = "\"ring twice,\nthen say \"\"parcel\"\"\""
		}
		csv = fmt.Appendf(csv, "%d,2026-%02d-%02d,c%07d,sku-%05d,%d,%d,%s\n",
			id, 1+random.IntN(12), 1+random.IntN(28), customers.Uint64(), random.IntN(50_000), 1+random.IntN(9), random.IntN(100_000), note)
		for range 10 {
			words = append(strconv.AppendUint(words, (customers.Uint64()+50)*977, 36), '\n')
		}
	}
	claims, budget := b.TempDir(), shuffle.Budget{Memory: 256 << 20, Scratch: b.TempDir()}
	s, all := storage.New(claims), []string{"id", "day", "customer", "sku", "quantity", "cents", "note"}
	typed := columns("id Int", "day", "customer", "sku", "quantity Int", "cents Int", "note")
	pass := func(b *testing.B, read *wire.Read, to table.Writer) {
		entries, _, err := formats.Survey(b.Context(), s, read, 1, nil)
		must(b, err)
		for _, entry := range entries {
			in, err := formats.Open(b.Context(), s, read, entry, "", nil)
			must(b, err)
			for batch, err := in.Rows.Next(); !errors.Is(err, io.EOF); batch, err = in.Rows.Next() {
				must(b, err)
				must(b, to.WriteBatch(batch))
			}
			must(b, in.Close())
		}
	}
	reading := func(name string, format wire.Read_Format, columns ...string) *wire.Read {
		return &wire.Read{Paths: []string{"pvc://data/" + name}, Format: format, Columns: columns}
	}
	convert := func(b *testing.B, write *wire.Write, to io.Writer) {
		w, err := parts.NewWriter(write, budget, func(string, string) (io.WriteCloser, error) { return unclosed{to}, nil })
		must(b, err)
		pass(b, reading("in.csv", wire.Read_FORMAT_CSV, all...), w)
		must(b, w.Close())
	}
	writeTree(b, claims, tree{"data/in.csv": string(csv)})
	var parquet, json bytes.Buffer
	convert(b, &wire.Write{Format: wire.Write_FORMAT_PARQUET, Columns: typed}, &parquet)
	convert(b, &wire.Write{Format: wire.Write_FORMAT_JSON, Columns: typed}, &json)
	writeTree(b, claims, tree{"data/in.parquet": parquet.String(), "data/in.jsonl": json.String()})

	aggregate := func(b *testing.B, fill func(*shuffle.Lines), results ...*wire.Aggregate) {
		how := &wire.Shuffle{By: wire.Shuffle_BY_HASH, Separator: "\t", Key: []uint32{1}, Aggregate: results}
		block := shuffle.NewLines(shuffle.Producer{Layouts: []*wire.Shuffle{how}, Budget: budget})
		defer block.Close()
		fill(block)
		must(b, block.WriteBlock(io.Discard))
	}
	run := func(name string, work func(b *testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work(b)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/orders/float64(b.N), "ns/row")
		})
	}
	for name, format := range map[string]wire.Read_Format{"csv": wire.Read_FORMAT_CSV, "jsonl": wire.Read_FORMAT_JSON, "parquet": wire.Read_FORMAT_PARQUET} {
		run("group "+name, func(b *testing.B) {
			aggregate(b, func(block *shuffle.Lines) { pass(b, reading("in."+name, format, "customer", "cents"), block) },
				&wire.Aggregate{}, &wire.Aggregate{Op: wire.Aggregate_OP_SUM, Field: 2})
		})
	}
	run("ten words", func(b *testing.B) {
		aggregate(b, func(block *shuffle.Lines) {
			_, err := writers.Copy(block, bytes.NewReader(words))
			must(b, err)
		}, &wire.Aggregate{})
	})
	for name, write := range map[string]*wire.Write{
		"parquet": {Format: wire.Write_FORMAT_PARQUET}, "csv": {Format: wire.Write_FORMAT_CSV}, "jsonl": {Format: wire.Write_FORMAT_JSON},
		"partitions": {Format: wire.Write_FORMAT_PARQUET, PartitionBy: []string{"day"}},
	} {
		write.Columns = typed
		run("convert "+name, func(b *testing.B) { convert(b, write, io.Discard) })
	}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
