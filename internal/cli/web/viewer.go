package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// Source supplies the data that the view shows.
type Source interface {
	// Jobs leaves out those of Streams, which come and go by the second.
	Jobs(ctx context.Context) ([]v1alpha1.Job, error)
	Streams(ctx context.Context) ([]v1alpha1.Stream, error)
	// Stream returns a Stream and its Jobs, oldest first.
	Stream(ctx context.Context, namespace, name string) (*v1alpha1.Stream, []v1alpha1.Job, error)
	// Job returns a Job and its Stages, in order of id.
	Job(ctx context.Context, namespace, name string) (*v1alpha1.Job, []v1alpha1.Stage, error)
	Events(job *v1alpha1.Job, warn func(string)) inspect.Reader[events.Event]
	Logs(job *v1alpha1.Job, filter endpoint.LogFilter, warn func(string)) inspect.Reader[inspect.LogLine]
	// Advice says how to go on from a Job that has failed or has gaps. Its indented lines are commands.
	Advice(ctx context.Context, job *v1alpha1.Job, failures []diagnosis.Failure) string
	// ResultsCommand is the command line that prints a step's output.
	ResultsCommand(job *v1alpha1.Job, step v1alpha1.StepName) string
}

// viewer answers the page's polls. It keeps what it has read, so that each poll fetches only new records.
type viewer struct {
	source    Source
	histories watches[events.Event, history]
}

func (v *viewer) jobs(r *http.Request) ([]diagnosis.Job, error) {
	jobs, err := v.source.Jobs(r.Context())
	summaries := []diagnosis.Job{}
	for i := range jobs {
		summaries = append(summaries, listed(&jobs[i]))
	}
	slices.SortStableFunc(summaries, func(a, b diagnosis.Job) int { return b.Created.Compare(a.Created) })
	return summaries, err
}

// listed leaves the time of an unfinished Job for the page to count, so that a list changes only when a Job does.
func listed(job *v1alpha1.Job) diagnosis.Job { return diagnosis.Summarize(job, time.Time{}) }
