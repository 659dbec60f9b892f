package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
)

func (v *viewer) streams(r *http.Request) ([]diagnosis.Stream, error) {
	streams, err := v.source.Streams(r.Context())
	summaries := []diagnosis.Stream{}
	for i := range streams {
		summaries = append(summaries, diagnosis.SummarizeStream(&streams[i]))
	}
	slices.SortFunc(summaries, func(a, b diagnosis.Stream) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return summaries, err
}

const maxStreamJobs = 20

// streamUpdate answers a poll. The page keeps the batches of earlier ones.
type streamUpdate struct {
	Report diagnosis.StreamReport `json:"report"`
	// Jobs are the latest of those that still exist, newest first.
	Jobs []diagnosis.Job `json:"jobs"`
}

func (v *viewer) stream(r *http.Request) (streamUpdate, error) {
	stream, jobs, err := v.source.Stream(r.Context(), r.PathValue("namespace"), r.PathValue("name"))
	if err != nil {
		return streamUpdate{}, err
	}
	// More batches may end between two polls than the status holds, but their Jobs stay for longer.
	update := streamUpdate{Report: diagnosis.DiagnoseStream(stream, jobs), Jobs: []diagnosis.Job{}}
	for i := range slices.Backward(jobs) {
		if len(update.Jobs) < maxStreamJobs {
			update.Jobs = append(update.Jobs, listed(&jobs[i]))
		}
	}
	return update, nil
}
