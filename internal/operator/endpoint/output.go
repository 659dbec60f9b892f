package endpoint

import (
	"bufio"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// pieceBytes gathers the output of small tasks into pieces that are worth sending.
const pieceBytes = 256 << 10

// output sends what a step with keepOutput gave, but for the bytes that the caller already has.
func (s *Server) output(w http.ResponseWriter, r *http.Request, job *v1alpha1.Job) error {
	skip, err := strconv.ParseUint(r.URL.Query().Get("skip"), 10, 63)
	if err != nil {
		return refuse(http.StatusBadRequest, "skip must be a whole number")
	}
	kept, err := s.findKeptOutput(r, job)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	pieces := &pieceWriter{to: w, skip: int64(skip)}
	buffered := bufio.NewWriterSize(pieces, pieceBytes)
	err = blockio.CopyStored(r.Context(), buffered, s.Journals.clientFor(wire.RightRead, kept.GetDataset().GetScope()), kept)
	end := &wire.OutputPiece{Last: true}
	if err = errors.Join(err, buffered.Flush()); err != nil {
		end = &wire.OutputPiece{Trouble: strings.ToValidUTF8(err.Error(), "?")}
	}
	_ = pieces.send(end) // It fails only if the caller has left.
	return nil
}

func (s *Server) findKeptOutput(r *http.Request, job *v1alpha1.Job) (kept *wire.Input, err error) {
	name := v1alpha1.StepName(r.URL.Query().Get("step"))
	if step := job.Spec.Step(name); step == nil || !step.KeepOutput {
		return nil, refuse(http.StatusBadRequest, "job %s has no step %s with keepOutput", job.Name, name)
	}
	if job.Status.Phase == v1alpha1.PhaseFailed {
		return nil, refuse(http.StatusConflict, "job %s has failed, and output is kept only for a job that succeeds", job.Name)
	}
	var stages v1alpha1.StageList
	if err := s.Cached.List(r.Context(), &stages, client.InNamespace(job.Namespace), client.MatchingLabels{v1alpha1.JobUIDLabel: string(job.UID)}); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(stages.Items, func(stage v1alpha1.Stage) bool {
		return stage.Spec.LastStep() == name && !stage.Spec.Relay && stage.Status.Phase == v1alpha1.PhaseSucceeded
	})
	if i < 0 || job.Status.Phase != v1alpha1.PhaseSucceeded { // The caller may have seen the Job's end before the cache has.
		return nil, errors.New("it has not seen the job succeed")
	}
	s.Dispatcher.Do(func(d *coordinator.Coordinator) {
		var whole bool
		if kept, whole = d.KeptOutput(&stages.Items[i]); !whole && !d.Settled() {
			err = errStoresUnsettled
		} else if !whole {
			err = refuse(http.StatusGone, "the output of step %s is no longer in the stores, since a store was lost, full or damaged; "+
				"run the job again, with write if the output must last", name)
		}
	})
	return kept, err
}

// pieceWriter drops the first bytes that it is given, and sends the rest as pieces.
type pieceWriter struct {
	to   http.ResponseWriter
	skip int64
}

func (p *pieceWriter) Write(data []byte) (int, error) {
	skipped := min(p.skip, int64(len(data)))
	p.skip -= skipped
	// An empty piece tells the caller that the operator is still at work.
	return len(data), p.send(&wire.OutputPiece{Data: data[skipped:]})
}

func (p *pieceWriter) send(piece *wire.OutputPiece) error {
	response := http.NewResponseController(p.to)
	if err := response.SetWriteDeadline(time.Now().Add(WriteTimeout)); err != nil {
		return err
	}
	if _, err := protodelim.MarshalTo(p.to, piece); err != nil {
		return err
	}
	return response.Flush()
}
