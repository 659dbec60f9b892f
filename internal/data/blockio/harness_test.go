package blockio_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/storetest"
)

const scope = "job"

// failer is what testing.TB and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func wantFailure(t failer, err error, class wire.Failure_Class, text string) {
	t.Helper()
	_ = asFailure(t, err, class, text)
}

func asFailure(t failer, err error, class wire.Failure_Class, text string) *wire.Failure {
	t.Helper()
	var failure *wire.Failure
	if !errors.As(err, &failure) || failure.GetClass() != class || !strings.Contains(failure.GetMessage(), text) {
		t.Fatalf("got %v (%v), want a %v that says %q", err, failure.GetClass(), class, text)
	}
	return failure
}

// A rig plays the operator and the runners, around real stores.
type rig struct {
	entries blockio.EntryCache
	tb      testing.TB
	cluster *storetest.Cluster
	stores  []*storetest.Store
	client  *storeapi.Client
	scratch string
	memory  int64
	// place chooses the store for a task.
	place    func(index int) int
	datasets uint64
}

func newRig(tb testing.TB, stores int) *rig {
	r := &rig{tb: tb, cluster: storetest.New(tb), scratch: tb.TempDir(), memory: 64 << 20}
	for i := range stores {
		r.stores = append(r.stores, r.cluster.Start(fmt.Sprint("node", i)))
	}
	r.client = r.cluster.Client("node0", scope)
	r.place = func(index int) int { return index % stores }
	return r
}

func (r *rig) newWork() *wire.Work {
	r.datasets++
	return &wire.Work{Parallelism: 4, Output: &wire.Dataset{Scope: scope, Inputs: r.datasets}}
}

func (r *rig) task(work *wire.Work, index int) *blockio.Task {
	return &blockio.Task{
		Client: r.client, Work: work, EntryCache: &r.entries, Scratch: r.scratch, Memory: r.memory,
		Task: &wire.Task{Index: uint32(index), Store: r.stores[r.place(index)].Store},
	}
}

func (r *rig) commit(task *blockio.Task, item *string, text string) (*wire.Block, error) {
	out := task.NewOutput(item)
	defer out.Abort()
	// Pieces of an odd size cut records anywhere.
	for ; len(text) > 0; text = text[min(len(text), 40_009):] {
		if _, err := out.Write([]byte(text[:min(len(text), 40_009)])); err != nil {
			return nil, err
		}
	}
	return out.Commit(r.tb.Context())
}

// produce runs a stage whose tasks print these outputs.
func (r *rig) produce(t failer, how *wire.Shuffle, outputs ...string) *wire.Input {
	t.Helper()
	return r.produceWith(t, how, len(outputs), func(task *blockio.Task) (*wire.Block, error) {
		return r.commit(task, nil, outputs[task.Task.GetIndex()])
	})
}

func (r *rig) produceWith(t failer, how *wire.Shuffle, tasks int, run func(*blockio.Task) (*wire.Block, error)) *wire.Input {
	t.Helper()
	work := r.newWork()
	work.Layouts = []*wire.Shuffle{how}
	held := make([][]*wire.Block, len(r.stores))
	for index := range tasks {
		block, err := run(r.task(work, index))
		check(t, err)
		held[r.place(index)] = append(held[r.place(index)], block)
	}
	input := &wire.Input{Step: fmt.Sprint("step", r.datasets), Dataset: work.GetOutput(), Tasks: uint32(tasks)}
	for i, blocks := range held {
		if len(blocks) > 0 {
			input.Holdings = append(input.Holdings, storetest.Holding(r.stores[i].Store, blocks...))
		}
	}
	return input
}

// plan returns the work of a shuffled stage, surveyed if it needs to be.
func (r *rig) plan(how *wire.Shuffle, inputs ...*wire.Input) (*wire.Work, error) {
	return r.planWork(r.newWork(), how, inputs...)
}

func (r *rig) planWork(work *wire.Work, how *wire.Shuffle, inputs ...*wire.Input) (*wire.Work, error) {
	work.Shuffle, work.Inputs = how, inputs
	switch {
	case how.GetBy() == wire.Shuffle_BY_SINGLE:
		work.Tasks = 1
	case how.GetBy() == wire.Shuffle_BY_HASH && how.GetPartitions() > 0:
		work.Tasks = how.GetPartitions()
	default:
		task := r.task(work, 0)
		block, err := task.SurveyShuffle(r.tb.Context())
		if err != nil {
			return nil, err
		}
		work.Tasks = uint32(block.GetRecords())
		work.Survey = &wire.Input{Dataset: work.GetOutput(), Tasks: 1, Holdings: []*wire.Holding{storetest.Holding(task.Task.GetStore(), block)}}
	}
	return work, nil
}

// shuffle returns the standard input of each task of a shuffled stage.
func (r *rig) shuffle(t failer, how *wire.Shuffle, inputs ...*wire.Input) []string {
	t.Helper()
	work, err := r.plan(how, inputs...)
	check(t, err)
	parts := make([]string, work.GetTasks())
	for i := range parts {
		parts[i], err = drain(r.task(work, i).OpenFrom(r.tb.Context()))
		check(t, err)
	}
	return parts
}

func (r *rig) whole(input *wire.Input) (string, error) {
	return drain(r.task(nil, 0).OpenWhole(r.tb.Context(), input))
}

func drain(in *blockio.Input, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer in.Close()
	var text bytes.Buffer
	err = in.CopyTo(&text)
	return text.String(), err
}

func by(kind wire.Shuffle_By, partitions uint32, sortBy ...*wire.SortField) *wire.Shuffle {
	return &wire.Shuffle{By: kind, Partitions: partitions, Separator: "\t", Key: []uint32{1}, SortBy: sortBy}
}

// lines returns the records of some outputs, without their newlines.
func lines(outputs ...string) (all []string) {
	for _, output := range outputs {
		for line := range strings.Lines(output) {
			all = append(all, strings.TrimSuffix(line, "\n"))
		}
	}
	return all
}
