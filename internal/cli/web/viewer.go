package web

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strconv"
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
}

// viewer answers the page's polls. It keeps what it has read, so that each poll fetches only new records.
type viewer struct {
	source    Source
	histories watches[events.Event, diagnosis.History]
}

func (v *viewer) jobs(r *http.Request) ([]diagnosis.Job, error) {
	jobs, err := v.source.Jobs(r.Context())
	summaries := []diagnosis.Job{}
	for i := range jobs {
		summaries = append(summaries, diagnosis.Summarize(&jobs[i], time.Now()))
	}
	slices.SortStableFunc(summaries, func(a, b diagnosis.Job) int { return b.Created.Compare(a.Created) })
	return summaries, err
}

// jobUpdate answers a poll. Ended has only the attempts from position From on; the other fields are complete.
type jobUpdate struct {
	Report diagnosis.Report `json:"report"`
	// Watch identifies the history in which From is a position. When it changes, the page must start over.
	Watch     string              `json:"watch"`
	From      int                 `json:"from"`
	Ended     []diagnosis.Attempt `json:"ended,omitempty"`
	Running   []diagnosis.Attempt `json:"running,omitempty"`
	Incidents []events.Event      `json:"incidents,omitempty"`
}

func (v *viewer) job(r *http.Request) (jobUpdate, error) {
	job, stages, err := v.source.Job(r.Context(), r.PathValue("namespace"), r.PathValue("name"))
	if err != nil {
		return jobUpdate{}, err
	}
	w := v.histories.get(string(job.UID), func(warn func(string)) inspect.Reader[events.Event] { return v.source.Events(job, warn) })
	w.Lock()
	defer w.Unlock()
	history := &w.state
	gaps := w.catchUp(r.Context(), history.Add)

	update := jobUpdate{Report: diagnosis.Diagnose(job, stages, history, time.Now()), Watch: w.id}
	update.Report.NotCounted = append(update.Report.NotCounted, gaps...)
	if from, err := strconv.Atoi(r.FormValue("from")); err == nil && r.FormValue("watch") == w.id {
		update.From = min(max(from, 0), len(history.Ended))
	}
	// Both slices are only appended to, so they can still be encoded after the lock is released.
	update.Ended, update.Incidents = history.Ended[update.From:], history.Incidents
	if !job.Status.Phase.Finished() {
		update.Running = slices.Collect(maps.Values(history.Running))
	}
	return update, nil
}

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
