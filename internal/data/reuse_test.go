package data_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func signed(d *commit.Destination, signature uint64) *commit.Destination {
	d.Input.Signature = signature
	return d
}

// resuming returns the same stage's work in a Job that resumes this one.
func (s *site) resuming(failed *wire.Work) *wire.Work {
	return &wire.Work{
		JobUid: failed.GetJobUid() + "r", Tasks: failed.GetTasks(), Output: &wire.Dataset{Inputs: failed.GetOutput().GetInputs() + 1},
		Write: &wire.Write{Path: failed.GetWrite().GetPath(), Staging: wire.StagingName("uid", 3)},
	}
}

// taskWith is the claim of a stage whose tasks have these signatures.
func taskWith(signatures ...uint64) func(uint64) []uint32 {
	return func(signature uint64) []uint32 {
		if index := slices.Index(signatures, signature); index >= 0 {
			return []uint32{uint32(index)}
		}
		return nil
	}
}

func reuse(t *testing.T, d *commit.Destination, failed *wire.Work, signatures ...uint64) []uint32 {
	t.Helper()
	tasks, err := d.Reuse(t.Context(), []*wire.Dataset{failed.GetOutput()}, taskWith(signatures...))
	must(t, err)
	return tasks
}

func gapsAt(tasks ...uint32) commit.Gaps {
	return commit.Gaps{Absent: roaring.BitmapOf(tasks...), List: func(to io.Writer) (err error) {
		for _, task := range tasks {
			_, err = fmt.Fprintln(to, task)
		}
		return err
	}}
}

func TestPartsAreReusedAlongAChainOfJobs(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) {
		first := s.work("out", 4)
		d := s.checked(t, first)
		for index := range uint32(3) {
			must(t, startPart(t, signed(d, 10+uint64(index)), index, 1, "first").Commit())
		}
		must(t, d.Seal(t.Context(), gapsAt(3))) // A Job can fail after this, for another of its outputs.

		second := s.resuming(first)
		d = s.checked(t, second)
		for range 2 {
			equal(t, "tasks with the same input", reuse(t, d, first, 10, 21, 12, 13), []uint32{0, 2})
		}
		must(t, startPart(t, signed(d, 21), 1, 1, "second").Commit())

		d = s.checked(t, s.resuming(second))
		equal(t, "tasks of both Jobs", reuse(t, d, second, 10, 21, 32, 13), []uint32{0, 1})
		wantFatal(t, d.Seal(t.Context(), commit.Gaps{}), wire.ReasonBadOutput, "the output of task 2")
		must(t, startPart(t, signed(d, 32), 2, 1, "third").Commit())
		must(t, startPart(t, signed(d, 13), 3, 1, "given up").Commit())
		must(t, d.Seal(t.Context(), commit.Gaps{Absent: roaring.BitmapOf(3)}))
		must(t, d.Publish(t.Context()))
		equal(t, "output", s.tree(), tree{"out/part-00000": "first", "out/part-00001": "second", "out/part-00002": "third", "out/_SUCCESS": ""})
	})
}

func TestReusePassesOverWhatIsDamagedOrUnsigned(t *testing.T) {
	s := newVolume(t)
	failed := s.work("out", 3)
	d := s.checked(t, failed)
	for index, signature := range []uint64{10, 11, 0} {
		stageFiles(t, signed(d, signature), uint32(index), tree{fmt.Sprint("d/", index): "content"})
	}
	names, err := filepath.Glob(filepath.Join(s.dir, wire.StagingName("uid", 3), "*.0.*.0"))
	must(t, err)
	must(t, os.Truncate(names[0], 1))
	equal(t, "reused tasks", reuse(t, s.checked(t, s.resuming(failed)), failed, 10, 11, 12), []uint32{1})
}

func TestAWholeOutputRemovesTheListOfFailedTasks(t *testing.T) {
	onEachSite(t, func(t *testing.T, s *site) { testFailedList(t, s, "out/", "") })
	t.Run("root", func(t *testing.T) { testFailedList(t, newVolume(t), "", `"_FAILED"`+"\n") })
}

func testFailedList(t *testing.T, s *site, folder, success string) {
	d := s.checked(t, s.overwriting(folder, "gaps"))
	must(t, d.Seal(t.Context(), gapsAt(0)))
	must(t, d.Seal(t.Context(), gapsAt(0)))
	must(t, d.Publish(t.Context()))
	equal(t, "output with no task left", s.tree(), tree{folder + "_FAILED": "0\n", folder + "_SUCCESS": success})
	read, err := s.tasks(t, &wire.Read{AllowEmpty: true}, folder)
	must(t, err)
	equal(t, "what the next job reads", read, nil)

	s.publish(t, s.overwriting(folder, "whole"), tree{"part-00000": "x"})
	equal(t, "whole output", s.tree(), tree{folder + "part-00000": "x", folder + "_SUCCESS": ""})
}

func TestATaskCannotTakeTheNameOfTheList(t *testing.T) {
	for _, name := range []string{"_FAILED", "_FAILED/x"} {
		s := newVolume(t)
		d := s.checked(t, s.work("out", 2))
		stageFiles(t, d, 0, tree{name: "x"})
		wantFatal(t, d.Seal(t.Context(), gapsAt(1)), wire.ReasonBadOutput, "_FAILED")
	}
}

// An attempt that was given up can go on after its Job has cleaned up.
func TestLateReuseAndSealLeaveNothing(t *testing.T) {
	onEachKind(t, func(t *testing.T, newSite func(*testing.T) *site) {
		s := newSite(t)
		work := s.work("out", 1)
		for name, late := range map[string]func(context.Context, *commit.Destination, func()) error{
			"Reuse": func(ctx context.Context, d *commit.Destination, clean func()) error {
				_, err := d.Reuse(ctx, []*wire.Dataset{work.GetOutput()}, func(uint64) []uint32 { clean(); return nil })
				return err
			},
			"Seal": func(ctx context.Context, d *commit.Destination, clean func()) error {
				return d.Seal(ctx, commit.Gaps{List: func(io.Writer) error { clean(); return nil }})
			},
		} {
			d := s.checked(t, work)
			must(t, startPart(t, d, 0, 1, "x").Commit())
			if late(t.Context(), d, func() { must(t, d.Clean(t.Context())) }) == nil {
				t.Errorf("%s succeeded after Clean", name)
			}
			equal(t, "what "+name+" left", s.tree(), nil)
		}
	})
}
