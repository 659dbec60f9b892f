package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/cli/web/logbuffer"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

var errJobReplaced = errors.New("the job has been replaced by another of its name")

// logQuery is what the log panel asks for.
type logQuery struct {
	namespace, name string
	job             types.UID
	// stage and task are nil for the whole job.
	stage, task *uint32
	failed      bool
	filter      logbuffer.Filter
}

func parseLogQuery(r *http.Request) (logQuery, error) {
	stage, stageErr := wholeNumber[uint32](r, "stage")
	task, taskErr := wholeNumber[uint32](r, "task")
	attempt, attemptErr := wholeNumber[uint32](r, "attempt")
	q := logQuery{
		namespace: r.PathValue("namespace"), name: r.PathValue("name"), job: types.UID(r.FormValue("job")),
		stage: stage, task: task, failed: r.FormValue("failed") == "true", filter: logbuffer.Filter{Step: r.FormValue("step")},
	}
	if attempt != nil {
		q.filter.Attempt = *attempt
	}
	return q, cmp.Or(stageErr, taskErr, attemptErr)
}

// wholeNumber returns nil for a parameter that is absent.
func wholeNumber[T uint32 | uint64](r *http.Request, name string) (*T, error) {
	text := r.FormValue(name)
	if text == "" {
		return nil, nil
	}
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil || uint64(T(number)) != number {
		return nil, apierrors.NewBadRequest("the " + name + " must be a whole number")
	}
	return new(T(number)), nil
}

// reader reads the lines that the query asks for. It fetches the Job only when it is first called.
func (q logQuery) reader(source Source, warn func(string)) inspect.Reader[inspect.LogLine] {
	var read inspect.Reader[inspect.LogLine]
	return func(ctx context.Context, emit func(inspect.LogLine) error) error {
		if read == nil {
			job, _, err := source.Job(ctx, q.namespace, q.name)
			if err != nil {
				return err
			}
			if q.job != "" && job.UID != q.job {
				return errJobReplaced
			}
			read = source.Logs(job, endpoint.LogFilter{Step: q.filter.Step, Index: q.task, Failed: q.failed}, warn)
		}
		return read(ctx, func(line inspect.LogLine) error {
			if (q.stage != nil && *q.stage != uint32(line.Stage)) || (q.filter.Attempt != 0 && q.filter.Attempt != line.Attempt) {
				return nil
			}
			return emit(line)
		})
	}
}
