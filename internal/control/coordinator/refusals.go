package coordinator

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// SetRefusal notes what the API last refused a reconciler of this job, or with nil, that it refused nothing.
func (d *Coordinator) SetRefusal(uid types.UID, loop Loop, refusal *v1alpha1.Cause) {
	j := d.jobs[uid]
	if j == nil || (refusal == nil && j.refusals[loop] == nil) {
		return
	}
	if j.refusals[loop] = refusal; refusal == nil {
		delete(j.refusals, loop)
	}
	d.refresh(j)
}

func (j *job) refusal() *v1alpha1.Cause {
	if len(j.refusals) == 0 {
		return nil
	}
	return j.refusals[slices.Min(slices.Collect(maps.Keys(j.refusals)))]
}
