package data_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// BenchmarkCycle times what a stream's batch pays for its output: Check, one small part, Seal and Publish, on a volume.
func BenchmarkCycle(b *testing.B) {
	appending := func(batch int) *wire.Write { return &wire.Write{Path: "pvc://data/out", AppendStamp: stampOf(batch)} }
	for _, c := range []struct {
		name      string
		parts     int
		subfolder string
		write     func(batch int) *wire.Write
	}{
		{"append to 10 parts", 10, "", appending},
		{"append to 100000 parts", 100_000, "", appending},
		{"append to 100000 parts and a subfolder", 100_000, "sub", appending},
		{"overwrite", 1, "", func(int) *wire.Write { return &wire.Write{Path: "pvc://data/out", Overwrite: true} }},
		{"new folder", 0, "", func(batch int) *wire.Write { return &wire.Write{Path: fmt.Sprint("pvc://data/", batch)} }},
	} {
		b.Run(c.name, func(b *testing.B) {
			claims := b.TempDir()
			out := filepath.Join(claims, "data", "out")
			writeTree(b, out, tree{"_SUCCESS": "", c.subfolder + "/": ""})
			for i := range c.parts {
				must(b, os.WriteFile(filepath.Join(out, fmt.Sprintf("part-%05d", i)), nil, 0o644))
			}
			unix.Sync() // Or the first cycles would pay for the set-up.
			s := storage.New(claims)
			for batch := 0; b.Loop(); batch++ {
				cycle(b, s, &wire.Work{JobUid: fmt.Sprint(batch), Tasks: 1, Write: c.write(batch)})
			}
		})
	}
}

// cycle writes one part, from Check to Publish.
func cycle(t testing.TB, s *storage.Storage, work *wire.Work) {
	t.Helper()
	d, err := commit.Open(s, work)
	must(t, err)
	_, err = d.Check(t.Context())
	must(t, err)
	part, err := d.StageStream(t.Context(), 0, 1, shuffle.Budget{})
	must(t, err)
	_, err = io.WriteString(part, "row\n")
	must(t, err)
	must(t, part.Commit())
	must(t, d.Seal(t.Context(), commit.Gaps{}))
	must(t, d.Publish(t.Context()))
}
