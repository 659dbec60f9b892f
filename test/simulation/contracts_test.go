package simulation

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

// These checks hold the reconcilers to what the pure packages ask of their callers. A reconciler that
// fails one wastes work, which the checks of the promises would often not notice.

// checkError allows a reconciler only the errors that the API server has given it.
func (w *world) checkError(reconciler string, err error) {
	if !errors.Is(err, errUnavailable) && !errors.Is(err, errRefused) {
		w.violate("the %s reconciler failed: %v", reconciler, err)
	}
}

// checkStage holds that a Stage lets a TaskSet run only once the TaskSet exists, and its inputs are on record.
func (w *world) checkStage(stage *v1alpha1.Stage) {
	j := w.parentOf(stage)
	if job := w.api.jobOf(j); stage.Status.TaskSet == "" || job == nil || job.DeletionTimestamp != nil {
		return
	}
	set := find(w.api.sets[j.number], stage.Status.TaskSet)
	if set == nil {
		w.violate("stage %s names the TaskSet %s, which does not exist", stage.Name, stage.Status.TaskSet)
	}
	for _, input := range set.Spec.Inputs {
		// A loss, or a cache that turns out to be stale, can void the parent's record at any time.
		if parent := w.api.stagesOf(j)[input.Stage].Status.Output; parent == nil || parent.Digest == "" {
			if input.Stage != stage.Spec.ID && w.harms == 0 && !j.spec.Caches() {
				w.violate("stage %s runs before the digest of stage %d is on record", stage.Name, input.Stage)
			}
		}
	}
}

// SyncPods holds that a pod is left out only if it is gone.
func (o *operator) SyncPods(job types.UID, pods []coordinator.Pod) {
	for _, name := range o.PodNames(job) {
		listed := slices.ContainsFunc(pods, func(pod coordinator.Pod) bool { return pod.Name == name })
		if !listed && find(o.world.api.pods[jobNumber(name)], name) != nil {
			o.world.violate("pod %s exists, but is taken to be gone", name)
		}
	}
	o.LockedCoordinator.SyncPods(job, pods)
}

// ReleaseScope holds that a Cache's blocks are not freed. With slow calls they may be, since a whole
// Job can run between the reconciler's last read and this call.
func (o *operator) ReleaseScope(scope string, journals bool) {
	w := o.world
	if !w.hasHadSlowCalls && w.api.hasCacheOf(scope) {
		w.violate("the blocks of the Cache with the scope %s are freed", scope)
	}
	o.LockedCoordinator.ReleaseScope(scope, journals)
}
