package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/data/kafka"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/configuration"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
	"github.com/millrace-dev/millrace/internal/runner/tasklog"
)

const (
	// failureLogTimeout is how long a failed attempt's result is held back for its log to reach the store.
	failureLogTimeout = 2 * time.Second
	// maxMessageBytes bounds a failure's message, which ends up in the Job's status.
	maxMessageBytes = 2 << 10
)

// attempt is one run of one task.
type attempt struct {
	*services
	work *wire.Work
	task *wire.Task
	// files are the last that the runner had been sent when it accepted the task.
	files *wire.Files

	blocks  *blockio.Task
	log     *tasklog.Task
	folders workspace
	// configuration is the pod's as the attempt began. It is read only if the output is cached.
	configuration configuration.State

	name       inputName
	clock      attemptClock
	inputBytes atomic.Int64
	// read counts what a Stream's task takes from its files, and what any task takes from Kafka.
	read kafka.Stats
	// obstacle is what the attempt waits for, if that is Kafka.
	obstacle atomic.Pointer[wire.Failure]
	// ctx and cancel are set when a session accepts the attempt.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// killed means that the operator has ordered the attempt to end. The session's lock guards it.
	killed bool
}

func (s *services) newAttempt(work *wire.Work, task *wire.Task) *attempt {
	a := &attempt{
		services: s, work: work, task: task, files: s.lastFiles.Load(), clock: attemptClock{started: time.Now()},
		blocks: &blockio.Task{
			Client: s.stores, Work: work, Task: task, EntryCache: &s.entries, Scratch: s.settings.scratch, Memory: s.settings.sortBytes(),
		},
		folders: s.newWorkspace(),
	}
	a.log = s.logger.Task(work, task, a.blocks.Store)
	return a
}

// progress may be called while the attempt runs.
func (a *attempt) progress() *wire.Progress {
	elapsed, loading := a.clock.read()
	return &wire.Progress{
		AttemptId: a.task.GetAttemptId(), Work: a.task.GetWork(), Index: a.task.GetIndex(), Attempt: a.task.GetAttempt(),
		ElapsedMillis: elapsed.Milliseconds(), LoadingMillis: loading.Milliseconds(),
		InputBytes:   a.inputBytes.Load(),
		InputRecords: a.read.Records.Load(),
		BrokerMillis: time.Duration(a.read.WaitedNanos.Load()).Milliseconds(),
		Obstacle:     a.obstacle.Load(),
		LocalBytes:   a.blocks.LocalBytes.Load(),
		RemoteBytes:  a.blocks.RemoteBytes.Load(),
		OutputBytes:  a.blocks.OutputBytes.Load(),
		HotKey:       a.blocks.Keys.Hottest(),
	}
}

// execute returns once the attempt's processes and folders are gone.
func (a *attempt) execute(ctx context.Context) *wire.Result {
	result := &wire.Result{}
	err := ctx.Err()
	if err == nil {
		err = a.perform(ctx, result)
	}
	if removeErr := a.folders.remove(); removeErr != nil {
		a.log.Note(a.firstStep(), removeErr.Error())
	}
	switch {
	case err == nil && result.GetBlock() != nil:
		result.Store = a.blocks.StoredIn().GetId()
	case err != nil && ctx.Err() != nil:
		result = &wire.Result{Failure: cmp.Or(wire.FailureOf(context.Cause(ctx)), errStopping)}
	case err != nil:
		result = &wire.Result{Failure: nameSuspects(toFailure(a.firstStep(), err), a.work.GetSteps())}
		a.logFailure(ctx, result.GetFailure())
	}
	result.Progress = a.progress()
	result.Progress.Input = a.name.get()
	return result
}

func (a *attempt) logFailure(ctx context.Context, failure *wire.Failure) {
	if a.work.GetKind() == wire.Kind_KIND_LOOK {
		return // It has no Job, and so no log.
	}
	text := failure.GetMessage()
	if failure.ExitCode != nil {
		text += fmt.Sprintf(" (exit code %d)", failure.GetExitCode())
	}
	input := wire.DescribeInput(wire.ShortInput(a.name.get()), a.blocks.Keys.Hottest())
	a.log.Note(failure.GetStep(), wire.FailureNote(a.task.GetAttempt(), text, input))
	a.log.MarkFailed()
	if failure.GetClass() != wire.Failure_CLASS_STORE_UNREACHABLE {
		ctx, cancel := context.WithTimeout(ctx, failureLogTimeout)
		defer cancel()
		a.logger.Flush(ctx)
	}
}

func (a *attempt) firstStep() string {
	if steps := a.work.GetSteps(); len(steps) > 0 {
		return steps[0].GetName()
	}
	return ""
}

// nameSuspects adds the fused steps to a failure for want of memory. The step that was killed need not be the one that took it.
func nameSuspects(failure *wire.Failure, steps []*wire.Step) *wire.Failure {
	var names []string
	for _, step := range steps {
		if pipeline.Runs(step) {
			names = append(names, step.GetName())
		}
	}
	if failure.GetClass() == wire.Failure_CLASS_OUT_OF_MEMORY && len(names) > 1 {
		failure.Message += "; any of the steps " + strings.Join(names, ",") + " may have taken the memory"
	}
	return failure
}

// toFailure turns an error into a failure that can be sent. The failure names step, unless err already names one.
func toFailure(step string, err error) *wire.Failure {
	failure := &wire.Failure{Reason: wire.ReasonIOError}
	if cause := wire.FailureOf(err); cause != nil {
		failure = proto.CloneOf(cause)
	}
	failure.Step = cmp.Or(failure.GetStep(), step)
	// A file's name can hold any bytes, but a message that is not UTF-8 cannot be sent.
	message := err.Error()
	failure.Message = strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "?")
	return failure
}
