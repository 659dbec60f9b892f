package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/stream"
)

// stream has a stalled Stream try its batch again, and follows that batch.
func (r *resume) stream(ctx context.Context, c client.WithWatch, stalled *v1alpha1.Stream) error {
	if r.path != "" || len(r.keep) > 0 || len(r.additions.repeated()) > 0 {
		return invalid(errors.New("-f, --keep, --env and --file are for a Job; to change a Stream's job, apply its file with run, which also tries the batch again"))
	}
	verb := v1alpha1.RequestResume
	if r.skip {
		verb = v1alpha1.RequestSkip
	}
	q := &request{run: &r.run, client: c, stream: stalled}
	if err := q.send(ctx, verb, r.canResume); err != nil {
		return err
	}
	job, err := q.awaitJob(ctx)
	if err != nil {
		return err
	} else if job == nil {
		r.notef("stream %s goes on", stalled.Name)
		return nil
	}
	r.notef("stream %s runs batch %d as job %s", stalled.Name, job.Spec.Batch.Number, job.Name)
	err = r.await(ctx, c, []*v1alpha1.Job{job}, nil)
	if exit, _ := errors.AsType[exitError](err); exit.code == ExitJobFailed { // The Stream's status lags, and a script's next resume must find it stalled.
		_ = q.poll(ctx, func() (bool, error) { return stream.Counts(&q.stream.Status, job), nil }) // The Job's failure is the news.
	}
	return err
}

// canResume says what to do instead, unless a Stream is stalled and has a checkpoint.
func (r *resume) canResume(s *v1alpha1.Stream) (bool, error) {
	var err error
	switch status := &s.Status; {
	case status.Phase == v1alpha1.PhaseStalled && (status.Reason == v1alpha1.ReasonInvalidSpec || s.Spec.Checkpoint == ""):
		err = fmt.Errorf("%s\nIt goes on by itself once that is mended", describeStall(s))
	case s.Spec.Checkpoint == "":
		when := "TIME"
		if n := len(status.FailedTimes); n > 0 {
			when = status.FailedTimes[n-1]
		}
		err = fmt.Errorf("stream %s has no checkpoint, so a failed batch does not stall it; to run a time again:\n  %s",
			s.Name, r.commandForStream("run", s.Namespace, s.Name, "--time", when))
	case s.Spec.Suspend:
		err = fmt.Errorf("stream %s is suspended; to let it go on:\n  %s", s.Name, suspendCommand(s.Namespace, s.Name, false))
	case status.Phase != v1alpha1.PhaseStalled:
		err = fmt.Errorf("stream %s is %s, and only a stalled stream can be resumed; to see what it is doing:\n  %s",
			s.Name, cmp.Or(status.Phase, v1alpha1.PhasePending), r.commandForStream("status", s.Namespace, s.Name))
	default:
		return true, nil
	}
	return false, invalid(err)
}
