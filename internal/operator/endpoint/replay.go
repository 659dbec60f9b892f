package endpoint

import (
	"net/http"
	"slices"

	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func (s *Server) replay(r *http.Request, job *v1alpha1.Job) (Replay, error) {
	step := v1alpha1.StepName(r.URL.Query().Get("step"))
	index, err := taskIndex(r)
	if err != nil {
		return Replay{}, err
	}
	var stages v1alpha1.StageList
	var sets v1alpha1.TaskSetList
	for _, list := range []client.ObjectList{&sets, &stages} {
		if err := s.Cached.List(r.Context(), list, client.InNamespace(job.Namespace), client.MatchingLabels{v1alpha1.JobUIDLabel: string(job.UID)}); err != nil {
			return Replay{}, err
		}
	}
	v1alpha1.SortStages(stages.Items)
	if job.Spec.Batch != nil && len(sets.Items) == 0 { // A quick batch's are in the leader's memory, and go when it succeeds.
		if job.Status.Phase == v1alpha1.PhaseSucceeded {
			return Replay{}, refuse(http.StatusGone, "job %s has succeeded, and a Job keeps its tasks' input only until then", job.Name)
		}
		return Replay{}, refuse(http.StatusConflict, "job %s has only just started; try again in a second", job.Name)
	}
	set, err := latestRun(stages.Items, sets.Items, step, index)
	if err != nil {
		return Replay{}, err
	}

	var order *wire.Replay
	s.Dispatcher.Do(func(d *coordinator.Coordinator) {
		if order, err = d.Replay(job, stages.Items, set, index); err != nil && !d.Settled() {
			err = errStoresUnsettled
		} else if err != nil {
			err = refuse(http.StatusGone, "%w; a Job keeps its blocks only until it succeeds", err)
		}
	})
	if err != nil {
		return Replay{}, err
	}
	order.Step = string(step)
	encoded, err := proto.Marshal(order)
	return Replay{Order: encoded, Stage: set.Spec.Stage, Pods: s.Pods}, err
}

// latestRun returns the latest TaskSet that ran a step's commands, which says what its tasks read.
func latestRun(stages []v1alpha1.Stage, sets []v1alpha1.TaskSet, step v1alpha1.StepName, index uint32) (*v1alpha1.TaskSet, error) {
	var set *v1alpha1.TaskSet
	for _, stage := range stages {
		if int(stage.Spec.Stages) == len(stages) && !stage.Spec.Relay && slices.Contains(stage.Spec.Steps, step) {
			set = v1alpha1.LatestTaskSet(sets, stage.Spec.ID, v1alpha1.KindRun)
		}
	}
	switch {
	case set == nil:
		return nil, refuse(http.StatusConflict, "step %s has not started, so its tasks have no input", step)
	case index >= uint32(set.Spec.Output.Tasks):
		return nil, refuse(http.StatusBadRequest, "step %s has tasks 0 to %d", step, set.Spec.Output.Tasks-1)
	}
	return set, nil
}
