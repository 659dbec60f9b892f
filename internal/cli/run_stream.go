package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

// streamRun is `millrace run` of one of a file's Streams.
type streamRun struct {
	*run
	// applied is the Stream as the server had it just after the file was applied.
	applied *v1alpha1.Stream
	// recent are the batches that the next is compared with.
	recent []v1alpha1.BatchReport
	// said is what was last said of the Stream's state, and last that state, or nil if it is gone.
	said diagnosis.Stream
	last *v1alpha1.Stream
}

// followStream prints a Stream's batches from the one that is running, until it stalls or is deleted.
func (r *run) followStream(ctx context.Context, applied *v1alpha1.Stream) error {
	s := &streamRun{run: r, applied: applied, recent: applied.Status.Recent}
	r.notef("stream %s: runs %s; following it until Ctrl-C", applied.Name, diagnosis.SummarizeStream(applied).Schedule)
	from := int64(1)
	if latest := applied.Status.Latest; latest != nil {
		if from = latest.Batch.Serial; latest.Phase != v1alpha1.PhaseRunning {
			from++
		}
	}
	in, out := r.inspector, bufio.NewWriter(r.shared(r.ErrOut))
	journal := batchJournal[inspect.LogLine]{
		inspector: in, feed: newBatchFeed(in.client, applied, from, s.observe), what: "logs",
		open: s.logs, write: markBatch(lineWriter(out, formatText, true)), out: out,
		ended: func(job *v1alpha1.Job) error { return s.report(ctx, job) },
	}
	switch err := journal.print(ctx); {
	case err != nil:
		return err
	case s.last == nil:
		return exitError{fmt.Errorf("stream %s was deleted", applied.Name), ExitJobFailed}
	}
	return r.stalled(s.last)
}

func (s *streamRun) logs(ctx context.Context, job *v1alpha1.Job) (inspect.Reader[inspect.LogLine], error) {
	if s.localFlags.logs { // The pods print the same lines.
		return nil, nil
	}
	return s.inspector.logs(ctx, job, endpoint.LogFilter{}, nil)
}

// observe says what is new about the Stream, and reports whether there is nothing more to follow.
func (s *streamRun) observe(stream *v1alpha1.Stream) (over bool) {
	if s.last = stream; stream == nil {
		return true
	}
	status, now := &stream.Status, diagnosis.SummarizeStream(stream)
	if status.ObservedGeneration < s.applied.Generation { // The file may have mended what this status says.
		return false
	}
	switch {
	case status.Phase == v1alpha1.PhaseStalled:
		return true
	case status.Phase == v1alpha1.PhaseSuspended:
		now.Message = "suspended, until its suspend is false"
	case status.Phase == v1alpha1.PhaseIdle && now.NextTime != "" && (now.Message == "" || status.Latest != nil && status.Latest.Failure != nil):
		now.Message = "the next time is " + now.NextTime
	case status.Latest != nil && status.Latest.Failure != nil: // The batch's own line says that.
		now.Message = ""
	}
	if now.Message != "" && now.Message != s.said.Message {
		s.notef("stream %s: %s", stream.Name, oneLine(now.Message))
	}
	if now.Ignored != "" && now.Ignored != s.said.Ignored {
		s.notef("warning: stream %s: %s", stream.Name, oneLine(now.Ignored))
	}
	s.said = now
	return false
}

// report prints the line and the results of a Job that has ended.
func (s *streamRun) report(ctx context.Context, job *v1alpha1.Job) error {
	lead, status := fmt.Sprintf("batch %d (%s)", job.Spec.Batch.Number, job.Name), &job.Status
	switch {
	case status.Phase == v1alpha1.PhaseFailed && job.Spec.HasCheckpoint(): // The stall says the rest.
		s.notef("%s: Failed: %s", lead, status.Reason)
	case status.Phase == v1alpha1.PhaseFailed:
		s.notef("%s: Failed: %s: %s%s", lead, status.Reason, strings.TrimRight(status.Message, "\n"), s.afterFailedBatch(job))
	case status.Phase != v1alpha1.PhaseSucceeded || status.Batch == nil:
		s.notef("%s: deleted before it finished", lead)
	default:
		s.recent = append(s.recent[max(len(s.recent)+1-diagnosis.Neighbours, 0):len(s.recent):len(s.recent)], *status.Batch)
		s.notef("%s: %s", lead, describeBatch(diagnosis.ExplainBatches(s.recent)[len(s.recent)-1]))
	}
	return s.print(ctx, []*v1alpha1.Job{job.DeepCopy()})
}

func describeBatch(b diagnosis.Batch) string {
	text := count(int(b.Records), "record") + " in " + diagnosis.Millis(b.Millis)
	if b.FailedTasks > 0 {
		text += ", without " + count(int(b.FailedTasks), "failed task")
	}
	if b.BadRecords > 0 {
		text += ", without " + count(int(b.BadRecords), "bad record")
	}
	for i := 0; b.Slow != nil && i < len(b.Slow.Causes); i++ {
		text += "; " + oneLine(b.Slow.Causes[i].Message)
	}
	return text
}
