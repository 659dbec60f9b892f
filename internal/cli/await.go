package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

// lastLinesWait is how long after a Job's end its tasks' last lines are waited for. A pod sends its log five times a second.
const lastLinesWait = 300 * time.Millisecond

// await follows Jobs to their end and Streams for as long as they go on. It stops once the Jobs have ended with a failure,
// or a Stream has stalled.
func (r *run) await(ctx context.Context, c client.WithWatch, jobs []*v1alpha1.Job, streams []*v1alpha1.Stream) error {
	if r.detach {
		return r.printStarted(jobs, streams)
	}
	// Log lines would corrupt a display that redraws itself.
	display := newProgress(r.ErrOut, !r.local || (!r.localFlags.logs && !r.localFlags.verbose))
	if len(streams) > 0 {
		display, r.headed = newProgress(r.shared(r.ErrOut), false), len(jobs)+len(streams) > 1
	}
	group, following := errgroup.WithContext(ctx)
	group.Go(func() error { return r.awaitJobs(following, c, jobs, display) })
	for _, stream := range streams {
		group.Go(func() error { return r.followStream(following, stream) })
	}
	if err := group.Wait(); err == nil || ctx.Err() == nil {
		return err
	}
	return r.interrupted(ctx, jobs, streams)
}

// printStarted prints one name on each line, as the other verbs take it.
func (r *run) printStarted(jobs []*v1alpha1.Job, streams []*v1alpha1.Stream) (err error) {
	for _, job := range jobs {
		err = errors.Join(err, writeResult(r.Out, r.format, withKind(job, "Job"), job.Name+"\n"))
	}
	for _, stream := range streams {
		err = errors.Join(err, writeResult(r.Out, r.format, withKind(stream, "Stream"), streamPrefix+stream.Name+"\n"))
	}
	return err
}

// withKind makes an object from the client read as kubectl would print it.
func withKind[T client.Object](object T, kind string) T {
	object.GetObjectKind().SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
	object.SetManagedFields(nil)
	return object
}

// awaitJobs follows Jobs to their end, and reports how they ended.
func (r *run) awaitJobs(ctx context.Context, c client.WithWatch, jobs []*v1alpha1.Job, display *progress) error {
	var logs sync.WaitGroup
	group, following := errgroup.WithContext(ctx)
	for _, job := range jobs {
		if started := job.DeepCopy(); r.withLogs {
			logs.Go(func() { r.showLogs(ctx, started, following.Done(), display) })
		}
		group.Go(func() error { return follow(following, c, job, display) })
	}
	err := group.Wait()
	if display.leave(); err == nil {
		err = r.print(ctx, jobs)
	}
	if logs.Wait(); err != nil {
		return err
	}
	return r.verdict(ctx, c, jobs)
}

// showLogs copies what a Job's tasks print until it has ended. The Job does not depend on that, so a failure is a warning.
func (r *run) showLogs(ctx context.Context, job *v1alpha1.Job, ended <-chan struct{}, out io.Writer) {
	var lines bytes.Buffer
	warn := func(message string) { lines.WriteString("warning: " + oneLine(message) + "\n") }
	read, write := r.inspector.operator.Logs(job, endpoint.LogFilter{}, warn), lineWriter(&lines, formatText, true)
	turn := func() (last bool) {
		select {
		case <-ended:
			pause(ctx, lastLinesWait)
			return true
		case <-time.After(pollInterval):
			return false
		}
	}
	err := r.inspector.readRepeatedly(ctx, turn, func() error {
		defer func() { _, _ = lines.WriteTo(out) }()
		return read(ctx, write)
	})
	if err != nil && ctx.Err() == nil {
		warn("what the tasks print cannot be shown: " + err.Error())
		_, _ = lines.WriteTo(out)
	}
}

// print writes the Jobs as JSON, or else the results of their steps.
func (r *run) print(ctx context.Context, jobs []*v1alpha1.Job) error {
	var results []result
	for _, job := range jobs {
		if r.format.value == formatJSON {
			if err := writeJSON(r.shared(r.Out), withKind(job, "Job")); err != nil {
				return err
			}
		} else if !r.withoutResults {
			results = append(results, resultsOf(job, job.Spec.Steps)...)
		}
	}
	if !slices.ContainsFunc(jobs, func(job *v1alpha1.Job) bool { return job.Status.Phase == v1alpha1.PhaseSucceeded }) {
		return nil
	}
	return r.printResults(ctx, results)
}

// verdict warns of gaps, and returns an error if any of the Jobs has not succeeded.
func (r *run) verdict(ctx context.Context, c client.Reader, jobs []*v1alpha1.Job) error {
	var failures []error
	for _, job := range jobs {
		switch status := job.Status; {
		case diagnosis.HasFailed(job):
			failures = append(failures, fmt.Errorf("job %s failed: %s: %s%s", job.Name, status.Reason, strings.TrimRight(status.Message, "\n"), r.afterFailure(ctx, c, job)))
		case status.Phase != v1alpha1.PhaseSucceeded:
			failures = append(failures, fmt.Errorf("job %s was deleted before it finished", job.Name))
		case status.Reason == v1alpha1.ReasonSucceededWithGaps:
			r.notef("warning: %s", r.describeGaps(ctx, c, job))
		}
	}
	if len(failures) > 0 {
		return exitError{errors.Join(failures...), ExitJobFailed}
	}
	return nil
}

func jobNames(jobs []*v1alpha1.Job) string {
	var names []string
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	return strings.Join(names, " ")
}
