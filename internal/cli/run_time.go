package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/control/stream"
)

// oneTime is `millrace run mstream/NAME --time T`.
func (r *run) oneTime(ctx context.Context, target, text string) error {
	kind, name, known := parseTarget(target)
	if !known || kind == kindJob || r.localFlags.given() != "" {
		return invalid(errors.New("--time takes " + streamPrefix + "NAME, a Stream on a cluster"))
	}
	err := r.inspector.open(briefOperatorWait)
	if err != nil {
		return err
	}
	c, namespace := r.inspector.client, r.inspector.namespace
	r.namespace = namespace
	q := &request{run: r, client: c}
	if _, q.stream, err = findTarget(ctx, c, namespace, streamPrefix+name); err != nil {
		return err
	}
	if q.stream.Spec.Checkpoint != "" {
		return invalid(fmt.Errorf("stream %s has a checkpoint, so its batches run once and in order; if it has stalled, this tries the batch again:\n  %s",
			name, r.commandForStream("resume", namespace, name)))
	}
	when, err := parseTime(text, q.stream)
	if err != nil {
		return invalid(err)
	}
	if err := q.send(ctx, v1alpha1.RequestRun+" "+when.Format(time.RFC3339), r.takesATime()); err != nil {
		return err
	}
	r.notef("stream %s runs %s as its next batch", name, when.Format(time.RFC3339))
	job, err := q.awaitJob(ctx)
	if err != nil {
		return err
	} else if job == nil {
		return fmt.Errorf("its Job was deleted before it could be followed; see %s", r.commandForStream("status", namespace, name))
	}
	return r.await(ctx, c, []*v1alpha1.Job{job}, nil)
}

// takesATime returns the test of whether a Stream can be asked for a time now. It says what it waits for.
func (r *run) takesATime() func(*v1alpha1.Stream) (bool, error) {
	said := ""
	return func(s *v1alpha1.Stream) (bool, error) {
		obstacle := ""
		switch pending := pendingRequest(s); {
		case s.Status.Phase == v1alpha1.PhaseStalled && s.Status.ObservedGeneration == s.Generation:
			return false, invalid(fmt.Errorf("%s\nIt can run no time until that is mended", describeStall(s)))
		case s.Status.ObservedGeneration != s.Generation: // A new Stream drops any request that it is born with.
			obstacle = "the operator"
		case pending != "":
			obstacle = fmt.Sprintf("the stream to take up an earlier request, %q", pending)
		}
		if obstacle != "" && obstacle != said {
			r.notef("waiting for %s", obstacle)
		}
		said = obstacle
		return obstacle == "", nil
	}
}

// parseTime reads a time in the Stream's zone. A date stands for the schedule's first time on that day, or else for its start.
func parseTime(text string, s *v1alpha1.Stream) (time.Time, error) {
	zone := diagnosis.ZoneOf(&s.Spec)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"} {
		if when, err := time.ParseInLocation(layout, text, zone); err == nil {
			return when.In(zone), nil
		}
	}
	day, err := time.ParseInLocation(time.DateOnly, text, zone)
	if err != nil {
		return day, fmt.Errorf("--time %q is not a time such as 2026-03-14, 2026-03-14T02:00 or 2026-03-14T02:00:00+01:00", text)
	}
	if day.Format(time.DateOnly) != text { // Summer time has skipped this midnight.
		_, day = day.ZoneBounds()
	}
	if s.Spec.Schedule == "" {
		return day, nil
	}
	begun := s.DeepCopy()
	begun.Spec.StartTime, begun.Spec.SkipMissed = new(metav1.NewTime(day)), false
	job, _, err := stream.FirstJob(begun, day)
	if err != nil {
		return day, fmt.Errorf("stream %s: %w", s.Name, err)
	}
	if first := job.Spec.Batch.When(); first.Format(time.DateOnly) == text {
		return first, nil
	}
	return day, nil
}
