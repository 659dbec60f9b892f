package data_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// rivalsOf checks one path and then another, and returns what the second writer finds.
func (s *site) rivalsOf(t *testing.T, first, second string) []string {
	t.Helper()
	s.checked(t, s.overwriting(first, "first"))
	rivals, err := destination(t, s.Storage, s.overwriting(second, "second")).Check(t.Context())
	must(t, err)
	return rivals
}

func TestWritersOfOverlappingFoldersFindEachOther(t *testing.T) {
	onEachKind(t, func(t *testing.T, newSite func(*testing.T) *site) {
		for _, c := range []struct {
			first, second string
			meet          bool
		}{
			{"new/out", "new/out", true}, {"new", "new/a/b", true}, {"new/a/b", "new", true},
			{"old", "old", true}, {"old", "old/sub/x", true}, {"old/sub/x", "old", true},
			{"new/out", "new/out2", false}, {"new/Out", "new/out", false}, {"old/a", "old/b", false}, {"old", "older", false},
		} {
			s := newSite(t)
			if s.dir != "" && c.first == "new/Out" && ignoresCase(t, s.dir) {
				c.meet = true
			}
			s.put(tree{"old/_SUCCESS": "", "old/sub/file": "x"})
			var want []string
			if c.meet {
				want = []string{wire.StagingName("first", 3)}
			}
			equal(t, c.first+" and "+c.second, s.rivalsOf(t, c.first, c.second), want)
		}
	})
}

func TestAnAppendFindsWritersOfItsFolderAndAbove(t *testing.T) {
	onEachKind(t, func(t *testing.T, newSite func(*testing.T) *site) {
		for _, c := range []struct{ first, second string }{{"new", "new"}, {"old", "old"}, {"old", "old/sub"}, {"new", "new/a/b"}} {
			s := newSite(t)
			s.put(tree{"old/_SUCCESS": ""})
			s.checked(t, s.appending(c.first, 1, 1))
			rivals, err := destination(t, s.Storage, s.appending(c.second, 2, 1)).Check(t.Context())
			must(t, err)
			equal(t, c.first+" and "+c.second, rivals, []string{wire.StagingName("batch1", 3)})
		}
	})
}

func TestWritersFindEachOtherBesideLostAndFound(t *testing.T) {
	s := newVolume(t)
	s.put(tree{"lost+found/": ""})
	equal(t, "rivals", s.rivalsOf(t, "", ""), []string{wire.StagingName("first", 3)})
}

func ignoresCase(t *testing.T, dir string) bool {
	_, err := os.Lstat(filepath.Join(filepath.Dir(dir), strings.ToUpper(filepath.Base(dir))))
	if storage.IsAbsent(err) {
		return false
	}
	must(t, err)
	return true
}

func TestWritersFindEachOtherThroughLinks(t *testing.T) {
	for _, paths := range [][2]string{{"deep/real", "link"}, {"link/out", "deep/real/out"}, {"deep/real/out", "link/out/sub"}, {"deep/real/a/b", "link/a"}} {
		for range 2 {
			s := newVolume(t)
			must(t, os.MkdirAll(filepath.Join(s.dir, "deep", "real"), 0o755))
			must(t, os.Symlink("deep/real", filepath.Join(s.dir, "link")))
			equal(t, paths[0]+" and "+paths[1], s.rivalsOf(t, paths[0], paths[1]), []string{wire.StagingName("first", 3)})
			slices.Reverse(paths[:])
		}
	}
}

func TestNamesThatDifferInCaseAreKeptOrRefused(t *testing.T) {
	s := newVolume(t)
	d := s.checked(t, s.work("out", 2))
	stageFiles(t, d, 0, tree{"README": "0"})
	stageFiles(t, d, 1, tree{"readme": "1"})
	if ignoresCase(t, s.dir) {
		wantFatal(t, d.Seal(t.Context(), commit.Gaps{}), wire.ReasonBadOutput, `"readme"`)
		return
	}
	sealAndPublish(t, d)
	equal(t, "output", s.tree(), tree{"out/README": "0", "out/readme": "1", "out/_SUCCESS": ""})
}
