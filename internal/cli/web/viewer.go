package web

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

const (
	// maxWatches is how many histories, and how many logs, are kept between requests.
	maxWatches  = 4
	maxWarnings = 5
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

// watch is a Reader and the state that has been built from its records.
type watch[Record, State any] struct {
	sync.Mutex
	key, id  string
	read     inspect.Reader[Record]
	state    State
	warnings []string
}

// catchUp reads the new records. It returns failures as messages, so that the page still shows the rest.
func (w *watch[Record, State]) catchUp(ctx context.Context, add func(Record)) (gaps []string) {
	err := w.read(ctx, func(record Record) error {
		add(record)
		return nil
	})
	if gaps = slices.Clone(w.warnings); err != nil {
		gaps = append(gaps, err.Error())
	}
	return gaps
}

// watches keeps the maxWatches watches that were used most recently.
type watches[Record, State any] struct {
	mu     sync.Mutex
	recent []*watch[Record, State]
}

func (all *watches[Record, State]) get(key string, open func(warn func(string)) inspect.Reader[Record]) *watch[Record, State] {
	all.mu.Lock()
	defer all.mu.Unlock()
	var w *watch[Record, State]
	if i := slices.IndexFunc(all.recent, func(w *watch[Record, State]) bool { return w.key == key }); i >= 0 {
		w = all.recent[i]
		all.recent = slices.Delete(all.recent, i, i+1)
	} else {
		w = &watch[Record, State]{key: key, id: rand.Text()}
		w.read = open(func(warning string) { w.warnings = append(w.warnings[max(len(w.warnings)+1-maxWarnings, 0):], warning) })
	}
	all.recent = append(slices.Delete(all.recent, 0, max(len(all.recent)+1-maxWatches, 0)), w)
	return w
}
