package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Unreported reads, from a Job's events, a line for each attempt of these stages that was lost with its pod. It is the
// line that the attempt's runner would have logged, had it lived.
func (c *Client) Unreported(job *v1alpha1.Job, stages []v1alpha1.Stage, filter endpoint.LogFilter) Reader[LogLine] {
	read := c.Events(job, func(string) {}) // The reader of the logs warns of the same stores.
	return func(ctx context.Context, emit func(LogLine) error) error {
		return read(ctx, func(e events.Event) error {
			if !e.Unreported || e.Task == nil || (filter.Index != nil && *filter.Index != e.Task.Index) {
				return nil
			}
			i := slices.IndexFunc(stages, func(stage v1alpha1.Stage) bool { return stage.Spec.ID == *e.Stage })
			if i < 0 || e.Kind != v1alpha1.KindRun {
				return nil
			}
			return emit(LogLine{
				Time: e.Time, Stage: *e.Stage, Step: cmp.Or(filter.Step, string(stages[i].Spec.Steps[0])),
				Index: e.Task.Index, Attempt: e.Task.Attempt, Stream: storeapi.Stderr,
				Text: "millrace: " + wire.FailureNote(e.Task.Attempt, e.Message, events.DescribeInput(e.Task.Input, e.Task.HotKey)),
			})
		})
	}
}
