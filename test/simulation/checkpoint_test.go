package simulation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/data/checkpoint"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The runners have the real checkpoint. This file is the volume under it, where each operation takes time and may be the last.

const (
	checkpointPath = "pvc://data/checkpoint"
	statesPath     = checkpointPath + "/" + wire.StatesFolder + "/"
)

func isState(path string) bool { return strings.HasPrefix(path, statesPath) }

// openCheckpoint is kept from task to task, as in internal/runner/checkpoint.go.
type openCheckpoint struct {
	checkpoint *checkpoint.Checkpoint
	// user is the attempt that has its lock.
	user *attempt
}

// stepwise returns the attempt's task, if that is one that can be stopped halfway.
func (a *attempt) stepwise() func(*wire.Result) error {
	switch kind := a.work.GetKind(); {
	case kind == wire.Kind_KIND_LOOK:
		return a.look
	case kind == wire.Kind_KIND_RECORD:
		return a.commit
	case kind == wire.Kind_KIND_PUBLISH && a.job.mstream != nil:
		return func(*wire.Result) error {
			return volume{a.world, &a}.publish(a.work.GetWrite(), a.work.GetOutput().GetInputs())
		}
	}
	return nil
}

func (a *attempt) runStepwise(task func(*wire.Result) error) {
	w := a.world
	w.tasks.spawn(func() {
		result := &wire.Result{}
		err := task(result)
		if a.performed = true; err == nil {
			err = volume{w, &a}.operate("report")
		}
		if result.Failure = wire.FailureOf(err); err != nil {
			w.ownFailures[taskName{a.task.GetWork(), 0}]++
			if result.Failure == nil {
				result.Failure = &wire.Failure{Reason: wire.ReasonIOError, Message: err.Error()}
			}
		}
		if !errors.Is(err, context.Canceled) {
			a.then(0, func() { a.finish(a, result) })
		}
	})
}

func (a *attempt) withCheckpoint(use func(*checkpoint.Checkpoint) error) error {
	for a.user != nil {
		if a.sleep(10 * ms); a.isCancelled() {
			return context.Canceled
		}
	}
	if a.checkpoint == nil {
		a.checkpoint = volume{a.world, &a.user}.open()
	}
	a.user = a
	defer func() { a.user = nil }()
	return use(a.checkpoint)
}

func (a *attempt) look(result *wire.Result) error {
	return a.withCheckpoint(func(c *checkpoint.Checkpoint) (err error) {
		result.Found, err = c.Look(context.Background(), a.work.GetLook())
		if order, found := a.work.GetLook(), result.GetFound(); a.world.trace != nil {
			a.world.note("look %s: take=%t batch %d at %s skip=%t finds record=%d published=%d unfinished=%q owner=%q", a.task.GetWork(), order.GetTake(),
				order.GetNumber(), order.GetTime(), order.GetSkip(), found.GetRecord(), found.GetPublished(), found.GetUnfinishedTime(), found.GetOwner().GetUid())
		}
		return err
	})
}

// commit is the Record task.
func (a *attempt) commit(result *wire.Result) error {
	failed := map[string][]string{}
	for _, stage := range a.work.GetGaps() {
		gaps, failure := a.listFailed(stage)
		if failure != nil {
			return failure
		}
		for _, gap := range gaps {
			for _, source := range stage.GetSources() {
				failed[source] = append(failed[source], gap.input)
			}
		}
	}
	err := a.withCheckpoint(func(c *checkpoint.Checkpoint) error {
		return c.Commit(context.Background(), a.work.GetJobUid(), a.work.GetBatch(), failed)
	})
	if wire.FailureOf(err).GetReason() == wire.ReasonCheckpointTaken {
		result.Superseded, err = err.Error(), nil
	}
	return err
}

func (a *attempt) sleep(span time.Duration) {
	a.world.tasks.suspend(func(resume func()) { a.world.after(span, resume) })
}

func (a *attempt) isCancelled() bool { return (a.over || a.ended) && !a.undead }

// freeze stops the attempt's whole pod. When it wakes it has been given up, and does not know.
func (a *attempt) freeze(span time.Duration) {
	a.world.note("FAULT %s freezes for %s", a.task.GetWork(), span)
	a.undead, a.frozenFor = true, span
	a.hang()
}

// volume is all that a checkpoint touches.
type volume struct {
	*world
	// by points to the attempt that is at work. Without one, operations take no time and never fail.
	by **attempt
}

func (v volume) open() *checkpoint.Checkpoint { return checkpoint.New(checkpointPath, volumeLog{v}, v) }

var errIO = errors.New("the volume did not answer")

// operate comes before each operation. One that is under way when its attempt ends still takes effect.
func (v volume) operate(operation string) error {
	if v.by == nil {
		return nil
	}
	a := *v.by
	if !a.isCancelled() && !a.undead {
		v.strikeAt(a, operation)
	}
	if a.isCancelled() {
		return context.Canceled
	}
	span := a.frozenFor + v.briefly(ms/2, 5*ms)
	a.frozenFor, v.lastThaw = 0, max(v.lastThaw, v.clock+a.frozenFor)
	if a.sleep(span); v.chance(v.ioError) {
		v.hasHadIOErrors = true
		return errIO
	}
	return nil
}

// strikeAt mostly spares a Look that has nothing to do, or few batches would ever start.
func (w *world) strikeAt(a *attempt, operation string) {
	odds := 1.0
	if a.work.GetKind() == wire.Kind_KIND_LOOK && !slices.Contains([]string{"create", "remove", "finish publishing", "remove states"}, operation) {
		odds = 0.05
	}
	switch {
	case w.beforeOperation != nil:
		w.beforeOperation(a, operation)
	case operation == "create" && len(w.records) > 0 && w.chance(w.rivalInCommit):
		w.note("FAULT another cluster takes the checkpoint, and with it the number that %s is about to create", a.task.GetWork())
		w.takeCheckpoint(string(a.job.mstream.uid))
	case w.chance(odds * w.deathInCommit):
		w.note("FAULT pod %s dies before it can %s", a.uid, operation)
		w.harms++
		a.die(interruption("the pod was stopped from outside"))
	case w.chance(odds * w.freezeInCommit):
		if w.harms++; w.chance(0.3) {
			a.frozenFor = w.spell() // Only this request is slow.
		} else {
			a.freeze(w.between(time.Second, 4*heartbeatTimeout))
		}
	}
}

func (p *plan) sizes() map[string]int64 {
	sizes := map[string]int64{}
	for index, value := range p.parts {
		sizes[fmt.Sprint("part-", index)] = int64(value >> 1)
	}
	return sizes
}

func (v volume) Sealed(_ context.Context, output *wire.Sealed) (map[string]int64, error) {
	if err := v.operate("read the plan"); err != nil {
		return nil, err
	}
	if area := v.staging[output.GetWrite().GetStaging()]; area != nil && area.begun == nil && area.plans[output.GetInputs()] != nil {
		return area.plans[output.GetInputs()].sizes(), nil
	}
	return nil, badOutput("the plan is missing from the staging area")
}

func (v volume) Publish(_ context.Context, output *wire.Sealed) error {
	return v.publish(output.GetWrite(), output.GetInputs())
}

func (v volume) Sizes(_ context.Context, folder string) (map[string]int64, error) {
	err := v.operate("list a state")
	if state := v.outputs[checkpointPath+"/"+folder]; state != nil {
		return state.sizes(), err
	}
	return nil, err
}

func (v volume) RemoveStates(_ context.Context, before int64) error {
	err := v.operate("remove states")
	if err == nil {
		maps.DeleteFunc(v.outputs, func(path string, _ *plan) bool {
			return isState(path) && path < fmt.Sprintf("%s%08d", statesPath, before)
		})
	}
	return err
}

// volumeLog is the checkpoint.Log.
type volumeLog struct{ volume }

func (l volumeLog) List(context.Context) ([]int64, error) {
	err := l.operate("list the log")
	return slices.Sorted(maps.Keys(l.records)), err
}

func (l volumeLog) Read(_ context.Context, numbers ...int64) (contents [][]byte, err error) {
	for i := 0; i < len(numbers) && err == nil; i++ {
		if i < 2 { // The rest of a long log is read at once, which is cheaper.
			err = l.operate("read")
		}
		if contents = append(contents, l.records[numbers[i]]); err == nil && contents[i] == nil {
			err = fs.ErrNotExist
		}
	}
	return contents, err
}

// Create may take effect although it fails.
func (l volumeLog) Create(_ context.Context, number int64, content []byte) error {
	err := l.operate("create")
	if (err == nil || (errors.Is(err, errIO) && l.chance(0.5))) && l.records[number] == nil {
		_, changes, _ := strings.Cut(string(content), `"base"`) // The ids are random.
		if strings.Contains(changes, `"snapshot"`) {
			changes = " a snapshot"
		}
		l.note("record %d: base%s", number, strings.TrimSpace(stampPattern.ReplaceAllString(changes, "")))
		l.records[number] = content
		l.writes++
	}
	return err
}

var stampPattern = regexp.MustCompile(`"appendStamp":"[^"]*",`)

func (l volumeLog) Remove(_ context.Context, number int64) error {
	err := l.operate("remove")
	if err == nil {
		delete(l.records, number)
	}
	return err
}

// takeCheckpoint is the Look of a Stream of another cluster, which takes no input. It returns that Stream's UID.
func (w *world) takeCheckpoint(from string) (uid string) {
	uid, w.wasTaken = "foreign."+w.version(), true
	order := &wire.Look{Stream: &wire.Owner{Namespace: "one", Name: "foreign", Uid: uid}, TakeFrom: from}
	if _, err := w.foreign.Look(context.Background(), order); err != nil {
		w.violate("a Stream cannot take the checkpoint over: %v", err)
	}
	return uid
}

// ageCheckpoint has many Streams come and go, so that a few batches bring a snapshot and the removal of old records.
func (w *world) ageCheckpoint(records int) {
	owner := ""
	for range records {
		owner = w.takeCheckpoint(owner)
	}
	w.wasTaken = false
}
