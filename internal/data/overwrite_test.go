package data_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func (s *site) overwriting(path, jobUID string) *wire.Work {
	work := s.work(path, 1)
	work.JobUid, work.Write.Overwrite = jobUID, true
	return work
}

func (s *site) publish(t *testing.T, work *wire.Work, files tree) {
	t.Helper()
	d := s.checked(t, work)
	stageFiles(t, d, 0, files)
	sealAndPublish(t, d)
}

func TestOverwriteReplacesOneJobsOutput(t *testing.T) {
	onEachKind(t, func(t *testing.T, newSite func(*testing.T) *site) {
		for name, old := range map[string]tree{
			"parts":                    {"out/_SUCCESS": "", "out/part-00000": "old", "out/part-00001": "old"},
			"files":                    {"out/_SUCCESS": "", "out/a/b": "old", "out/d": "old"},
			"another tool's":           {"out/_SUCCESS": `{"committer": "magic"}`, "out/.part-0-x.csv.crc": "", "out/day=1/part-0-x.csv": "old"},
			"appended parts":           {"out/part-00000007-ab12cd34-00000": "old", "out/part-20270102T163200-ab12cd34-00000.zst": "old"},
			"parts with no marker yet": {"out/part-00000.gz": "old"},
		} {
			s := newSite(t)
			s.put(old)
			s.publish(t, s.overwriting("out", "uid"), tree{"a": "new", "d/e": "new"})
			equal(t, name, s.tree(), tree{"out/_SUCCESS": "", "out/a": "new", "out/d/e": "new"})
		}
	})
}

func TestOverwriteLeavesAllElseAlone(t *testing.T) {
	onEachKind(t, func(t *testing.T, newSite func(*testing.T) *site) {
		for mention, held := range map[string]tree{
			`no _SUCCESS, so it is no job's output; it holds "thesis.tex";`: {"out/thesis.tex": "x"},
			`it holds "a", "b", "c" and more;`:                              {"out/a": "", "out/b": "", "out/c": "", "out/d": "", "out/e": ""},
			`it holds "part-00000-of-my-book";`:                             {"out/part-00000-of-my-book": "x"},
			`it holds ".git/HEAD";`:                                         {"out/.git/HEAD": "x"},
			`it holds "notes";`:                                             {"out/notes": "x", "out/part-00000": "x"},
			`it holds "sub/lost+found/x";`:                                  {"out/sub/lost+found/x": "x"},
			`it holds "monday/_SUCCESS", "monday/part-00000";`:              {"out/monday/_SUCCESS": "", "out/monday/part-00000": "x"},
			`another job's output inside it; it holds "a/b/_SUCCESS";`:      {"out/_SUCCESS": "", "out/a/b/_SUCCESS": "", "out/a/b/x": "x"},
		} {
			s := newSite(t)
			s.put(held)
			wantFatal(t, check(t, destination(t, s.Storage, s.overwriting("out", "uid"))), wire.ReasonOutputNotEmpty, mention)
			equal(t, "files", s.tree(), held)
		}
	})
}

func TestFilesThatTurnUpLateAreNotOverwritten(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		d := s.checked(t, s.overwriting("out", "uid"))
		stageFiles(t, d, 0, tree{"a": "new"})
		must(t, d.Seal(t.Context(), commit.Gaps{}))
		s.put(tree{"out/mine": "x"})
		wantFatal(t, d.Publish(t.Context()), wire.ReasonOutputNotEmpty, `"mine"`)
		wantFatal(t, d.Clean(t.Context()), wire.ReasonOutputNotEmpty)
		wantFatal(t, check(t, destination(t, s.Storage, s.overwriting("out", "next"))), wire.ReasonOutputNotEmpty)
		equal(t, "files", s.visible(), tree{"out/mine": "x"})

		s.remove("out/mine")
		must(t, d.Publish(t.Context()))
		equal(t, "output", s.tree(), tree{"out/_SUCCESS": "", "out/a": "new"})
	})
}

// testRoot takes a site that is a whole volume or bucket, and the name under which to write to it.
func testRoot(t *testing.T, s *site, path string) {
	t.Helper()
	before := s.tree()
	s.publish(t, s.overwriting(path, "first"), tree{"part-00000": "1"})
	s.publish(t, s.overwriting(path, "second"), tree{"d/x": "2"})
	s.publish(t, s.overwriting(path, "third"), tree{"y": "3"})
	want := tree{"y": "3", "_SUCCESS": `"y"` + "\n"}
	maps.Copy(want, before)
	equal(t, "the root", s.tree(), want)

	s.put(tree{"input/books": "x"})
	wantFatal(t, check(t, destination(t, s.Storage, s.overwriting(path, "fourth"))), wire.ReasonOutputNotEmpty, "root", `holds "input/books";`)
}

func TestRootOfAClaimIsReplacedOnlyIfItHoldsNothingElse(t *testing.T) {
	testRoot(t, newVolume(t), "")

	s := newVolume(t)
	must(t, os.Symlink("data", filepath.Join(s.dir, "..", "alias")))
	s.root = "pvc://alias/"
	testRoot(t, s, "")

	s = newVolume(t)
	s.put(tree{"_SUCCESS": "", "precious": "x"})
	must(t, os.Symlink(".", filepath.Join(s.dir, "self")))
	wantFatal(t, check(t, destination(t, s.Storage, s.overwriting("self", "uid"))), wire.ReasonOutputNotEmpty, "root", `"precious"`)
}

// A Job that is deleted in mid-publish never finishes it, and its user may remove the staging area.
func TestNextJobReplacesWhatAnInterruptedPublishLeft(t *testing.T) {
	atEveryStep(t, func(t *testing.T, c sealedOutput, step int64) bool {
		reached := c.killedAt(t, step)
		c.publish(t, c.overwriting("p/out", "next"), tree{"z": "9"})
		equal(t, fmt.Sprint("output after a kill at step ", step), c.visible(), tree{"p/out/z": "9", "p/out/_SUCCESS": ""})
		return reached
	})
}
