package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
)

const tasksPerPage = 12

// taskPage is one page of the table of tasks. Tasks are searched and sorted here, where all their files are known.
type taskPage struct {
	Tasks []*diagnosis.Task `json:"tasks"`
	// Total is how many tasks match. Page counts from 0.
	Total int `json:"total"`
	Page  int `json:"page"`
	Pages int `json:"pages"`
}

func (v *viewer) tasks(r *http.Request) (taskPage, error) {
	job, stages, err := v.jobOf(r)
	if err != nil {
		return taskPage{}, err
	}
	if r.FormValue("stage") != "" {
		id := int32(position(r, "stage", math.MaxInt32))
		stages = slices.DeleteFunc(slices.Clone(stages), func(stage v1alpha1.Stage) bool { return stage.Spec.ID != id })
	}
	h := &v.historyOf(job).state
	h.mu.Lock()
	tasks := h.tasks.List(job, stages, time.Now())
	h.mu.Unlock()

	sorted, err := diagnosis.SortTasks(diagnosis.Search(tasks, r.FormValue("search")), cmp.Or(r.FormValue("sort"), "stage"), r.FormValue("descending") == "true")
	if err != nil {
		return taskPage{}, apierrors.NewBadRequest(err.Error())
	}
	page := taskPage{Total: len(sorted), Pages: max((len(sorted)+tasksPerPage-1)/tasksPerPage, 1)}
	page.Page = position(r, "page", page.Pages-1)
	page.Tasks = sorted[page.Page*tasksPerPage : min((page.Page+1)*tasksPerPage, len(sorted))]
	for _, task := range page.Tasks {
		task.Parts = nil // They can be thousands, and only a single task's answer shows them.
	}
	return page, nil
}

// task answers with one task in full, or with nil if it has not started.
func (v *viewer) task(r *http.Request) (*diagnosis.Task, error) {
	job, _, err := v.jobOf(r)
	if err != nil {
		return nil, err
	}
	h := &v.historyOf(job).state
	h.mu.Lock()
	defer h.mu.Unlock()
	if task, found := h.tasks.Get(job, int32(position(r, "stage", math.MaxInt32)), uint32(position(r, "index", math.MaxInt32)), time.Now()); found {
		return &task, nil
	}
	return nil, nil
}
