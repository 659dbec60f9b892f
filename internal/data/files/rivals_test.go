package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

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

func ignoresCase(t *testing.T, dir string) bool {
	found, err := exists(filepath.Join(filepath.Dir(dir), strings.ToUpper(filepath.Base(dir))))
	must(t, err)
	return found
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

func TestSealRefusesNamesThatTheVolumeWouldConfuse(t *testing.T) {
	// likeAShare stands for a Windows share, which few machines that run tests can mount.
	likeAShare := func() func(string, bool) error {
		taken := map[string]bool{}
		return func(name string, _ bool) error {
			if strings.Contains(name, ":") {
				return &fs.PathError{Err: syscall.EINVAL}
			}
			if name = strings.TrimSuffix(strings.ToUpper(name), "."); taken[name] {
				return fs.ErrExist
			}
			taken[name] = true
			return nil
		}
	}
	planOf := func(names ...string) (p plan) {
		for _, name := range names {
			p = append(p, stagedFile{Name: []byte(name)})
		}
		return p
	}
	for mention, p := range map[string]plan{
		`"readme" from another`:   planOf("README", "other", "readme"),
		`"a" from another`:        planOf("A/x", "a/y"),
		`"d" from another`:        planOf("D/x", "d"),
		`"é" from another`:        planOf("É", "é"),
		`"end." from another`:     planOf("end", "end."),
		`"_success" from another`: planOf("_success"),
		`take the name "12:00"`:   planOf("12:00"),
	} {
		wantFatal(t, output{}.tryNames(p, likeAShare()), wire.ReasonBadOutput, mention)
	}
	must(t, output{}.tryNames(planOf("a/x", "a/y", "b/x", "é"), likeAShare()))
	must(t, output{}.tryNames(planOf("a/x", "B"), func(name string, _ bool) error { return errors.New("tried the plain name " + name) }))
}

func TestNamesThatDifferInCaseAreKeptOrRefused(t *testing.T) {
	s := newVolume(t)
	d := s.checked(t, s.work("out", 2))
	stageFiles(t, d, 0, tree{"README": "0"})
	stageFiles(t, d, 1, tree{"readme": "1"})
	if ignoresCase(t, s.dir) {
		wantFatal(t, d.Seal(t.Context()), wire.ReasonBadOutput, `"readme"`)
		return
	}
	commit(t, d)
	equal(t, "output", s.tree(), tree{"out/README": "0", "out/readme": "1", "out/_SUCCESS": ""})
}
