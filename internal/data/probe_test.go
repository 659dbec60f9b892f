package data_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func contentOf(t testing.TB, s *storage.Storage, path string) uint64 {
	listing, err := s.Probe(t.Context(), &wire.Read{Paths: []string{path}})
	must(t, err)
	content, err := listing.Content(t.Context())
	must(t, err)
	return content
}

func TestContentTakesInEveryPieceOfAFile(t *testing.T) {
	const hashedPieceBytes = 64 << 20
	s := newVolume(t)
	file, err := os.Create(filepath.Join(s.dir, "f"))
	must(t, err)
	defer func() { _ = file.Close() }()
	must(t, file.Truncate(hashedPieceBytes+1))
	seen := map[uint64]bool{contentOf(t, s.Storage, s.root): true}
	for _, offset := range []int64{0, hashedPieceBytes - 1, hashedPieceBytes} {
		_, err := file.WriteAt([]byte("x"), offset)
		must(t, err)
		seen[contentOf(t, s.Storage, s.root)] = true
	}
	equal(t, "different hashes", len(seen), 4)
}

func TestOnlyVolumesAreReadForTheirContent(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		s.put(tree{"f": "text"})
		equal(t, "hashed", contentOf(t, s.Storage, s.root+"f") != 0, s.dir != "")
	})
}

func BenchmarkContent(b *testing.B) {
	for _, input := range []struct{ files, bytes int }{{1, 256 << 20}, {10_000, 1 << 10}} {
		b.Run(fmt.Sprint(input.files, " files"), func(b *testing.B) {
			dir, files := b.TempDir(), tree{}
			for i := range input.files {
				files[fmt.Sprint(i)] = strings.Repeat("x", input.bytes)
			}
			writeTree(b, dir, files)
			b.SetBytes(int64(input.files * input.bytes))
			for b.Loop() {
				contentOf(b, storage.New(""), dir)
			}
		})
	}
}

func TestFingerprintFollowsTheFilesAlone(t *testing.T) {
	fingerprint := func(content string, modified int64, read *wire.Read) uint64 {
		s := newVolume(t)
		s.put(tree{"f": content})
		must(t, os.Chtimes(filepath.Join(s.dir, "f"), time.Time{}, time.Unix(modified, 0)))
		listing, err := s.Probe(t.Context(), read)
		must(t, err)
		return listing.Fingerprint
	}
	read := &wire.Read{Paths: []string{"pvc://data"}}
	base := fingerprint("a", 1, read)
	equal(t, "another mount and spelling", fingerprint("a", 1, &wire.Read{Paths: []string{"pvc://data/*"}, SplitSize: 1}), base)
	if fingerprint("ab", 1, read) == base || fingerprint("a", 2, read) == base {
		t.Error("the fingerprint missed a change of size or time")
	}
}
