package web

import (
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

const maxLogLines = 1000

// logViewer answers the log panel.
type logViewer struct {
	source Source
	tails  watches[inspect.LogLine, tail]
}

func serveLogs(mux *http.ServeMux, source Source) {
	v := &logViewer{source: source}
	mux.Handle("GET /{secret}/api/jobs/{namespace}/{name}/logs", asJSON(v.logs))
}

// tail is the end of a log.
type tail struct {
	Lines []inspect.LogLine `json:"lines,omitempty"`
	Total int               `json:"total"`
	Gaps  []string          `json:"gaps,omitempty"`
}

func (t *tail) add(line inspect.LogLine) {
	t.Lines, t.Total = append(t.Lines, line), t.Total+1
	t.Lines = t.Lines[max(len(t.Lines)-maxLogLines, 0):]
}

func (v *logViewer) logs(r *http.Request) (tail, error) {
	filter := endpoint.LogFilter{Step: r.FormValue("step"), Failed: r.FormValue("failed") == "true"}
	if text := r.FormValue("task"); text != "" {
		index, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return tail{}, apierrors.NewBadRequest("the task must be a whole number")
		}
		filter.Index = new(uint32(index))
	}
	job, _, err := v.source.Job(r.Context(), r.PathValue("namespace"), r.PathValue("name"))
	if err != nil {
		return tail{}, err
	}
	w := v.tails.get(fmt.Sprint(job.UID, "?", r.URL.RawQuery), func(warn func(string)) inspect.Reader[inspect.LogLine] {
		return v.source.Logs(job, filter, warn)
	})
	w.Lock()
	defer w.Unlock()
	w.state.Gaps = w.catchUp(r.Context(), w.state.add)
	return w.state, nil
}
