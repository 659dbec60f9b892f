package web

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// maxAttempts is how many ended attempts one answer holds.
const maxAttempts = 25_000

// jobUpdate answers a poll. Ended and Incidents start at the positions that the page has reached. The other fields
// are complete.
type jobUpdate struct {
	Report diagnosis.Report `json:"report"`
	Advice string           `json:"advice,omitempty"`
	// Watch identifies the history that the positions are in. When it changes, the page must start over.
	Watch string              `json:"watch"`
	From  int                 `json:"from"`
	Ended []diagnosis.Attempt `json:"ended,omitempty"`
	// More is true if Ended stops short, and the page should ask again at once.
	More      bool                `json:"more,omitempty"`
	Incidents []events.Event      `json:"incidents,omitempty"`
	Running   []diagnosis.Attempt `json:"running,omitempty"`
	// Events counts the events read so far. Unread says why there may be more.
	Events int      `json:"events"`
	Unread []string `json:"unread,omitempty"`
}

func (v *viewer) jobOf(r *http.Request) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	return v.source.Job(r.Context(), r.PathValue("namespace"), r.PathValue("name"))
}

// position reads a parameter that counts from 0 to most.
func position(r *http.Request, name string, most int) int {
	n, _ := strconv.Atoi(r.FormValue(name)) // One that is left out is 0.
	return max(min(n, most), 0)
}

func (v *viewer) job(r *http.Request) (jobUpdate, error) {
	job, stages, err := v.jobOf(r)
	if err != nil {
		return jobUpdate{}, err
	}
	w := v.historyOf(job)
	read := w.refresh(r.Context(), eventsPace, w.state.add)
	update := w.state.update(r, w.id, job, stages)
	if update.Unread = read.unread; read.slow {
		update.Unread = append(update.Unread, "still waiting for events from the operator")
	}
	if report := &update.Report; len(report.Failures) > 0 || report.FailedTasks > 0 || report.Reason == v1alpha1.ReasonSucceededWithGaps {
		update.Advice = v.source.Advice(r.Context(), job, report.Failures)
	}
	return update, nil
}

func (h *history) update(r *http.Request, watch string, job *v1alpha1.Job, stages []v1alpha1.Stage) jobUpdate {
	h.mu.Lock()
	defer h.mu.Unlock()
	update := jobUpdate{Report: diagnosis.Diagnose(job, stages, &h.attempts, time.Now()), Watch: watch, Events: h.count}
	// Both slices are only appended to, so they can still be encoded after the lock is released.
	ended, incidents := h.attempts.Ended, h.attempts.Incidents
	if r.FormValue("watch") == watch {
		update.From, incidents = position(r, "from", len(ended)), incidents[position(r, "incidents", len(incidents)):]
	}
	end := min(update.From+maxAttempts, len(ended))
	update.Ended, update.More, update.Incidents = ended[update.From:end], end < len(ended), incidents
	if !job.Status.Phase.Finished() {
		update.Running = slices.Collect(maps.Values(h.attempts.Running))
	}
	return update
}

// output is what one step leaves to the user.
type output struct {
	Step   v1alpha1.StepName `json:"step"`
	Path   string            `json:"path,omitempty"`
	Result *string           `json:"result,omitempty"`
	// Command prints an output that is kept in the stores.
	Command string `json:"command,omitempty"`
}

// outputs is apart from the polls, since results can be large and do not change.
func (v *viewer) outputs(r *http.Request) ([]output, error) {
	job, _, err := v.jobOf(r)
	if err != nil {
		return nil, err
	}
	outputs := []output{}
	for _, step := range job.Spec.Steps {
		out := output{Step: step.Name, Path: planner.PathsOf(job, &step).Write}
		if step.KeepOutput {
			out.Command = v.source.ResultsCommand(job, step.Name)
		}
		if step.Collect {
			out.Result = new(job.Status.Results[string(step.Name)])
		}
		if out != (output{Step: step.Name}) {
			outputs = append(outputs, out)
		}
	}
	return outputs, nil
}
