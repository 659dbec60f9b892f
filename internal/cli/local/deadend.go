package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

const (
	deadEndInterval = 500 * time.Millisecond
	// deadEndPatience is how long a wait must last to be final, since the file's other objects may be on their way.
	deadEndPatience = 2 * time.Second

	addPool = "add the Pool to the job's file, or leave out pool"
)

// deadEnds are the reasons for a wait that only a user could end, with what to do on a cluster that has none.
var deadEnds = map[string]string{
	podspec.ReasonUnschedulable:     "give each claim with --claim NAME=DIR, and leave out any nodeSelector or affinity: local nodes have labels only for their name, system and architecture",
	podspec.ReasonSchedulingGated:   "leave out schedulingGates",
	podspec.ReasonContainerConfig:   "add the Secret or ConfigMap, with the keys that the job needs, to the job's file",
	"MissingClaim":                  "give the claim with --claim NAME=DIR",
	"UnknownPool":                   addPool,
	"PoolForbidden":                 "correct the Pool in the job's file, or leave out pool",
	"PoolCycle":                     "correct the Pools in the job's file",
	"Refused":                       "leave that out of the podTemplate, or use 'millrace local' and create it with kubectl",
	string(v1alpha1.PhaseSuspended): "leave out suspend",
	coordinator.ReasonQueued:        "give its Pool a maxSlots above 0",
}

// waiter is a Job or a Stream that has not ended.
type waiter struct {
	name  string
	spec  *v1alpha1.JobSpec
	cause v1alpha1.Cause
}

// AwaitDeadEnd is for a cluster to which nobody will add anything. It returns an error as soon as a Job or Stream
// could never finish there, and nil when the context ends.
func (c *Cluster) AwaitDeadEnd(ctx context.Context) (deadEnd error) {
	since := map[string]time.Time{}
	_ = wait.PollUntilContextCancel(ctx, deadEndInterval, false, func(ctx context.Context) (bool, error) { // It fails only with the context.
		waiting := map[string]time.Time{}
		waiters, pools := c.listWaiters(ctx)
		for _, w := range waiters {
			if err := c.admitSteps(w.spec); err != nil {
				deadEnd = fmt.Errorf("%s cannot run: %w", w.name, err)
				return true, nil
			}
			remedy := deadEnds[w.cause.Reason]
			if remedy == "" || (w.cause.Reason == coordinator.ReasonQueued && !isClosed(w.spec.Pool, pools)) {
				continue
			}
			key := w.name + w.cause.Reason
			if waiting[key] = since[key]; waiting[key].IsZero() {
				waiting[key] = time.Now()
			} else if time.Since(waiting[key]) >= deadEndPatience {
				deadEnd = fmt.Errorf("%s would wait for ever on this local cluster: %s\nTo run it here, %s", w.name, w.cause.Message, remedy)
				return true, nil
			}
		}
		since = waiting
		return false, nil
	})
	return deadEnd
}

// listWaiters returns nothing if the API server does not answer. The next look makes up for that.
func (c *Cluster) listWaiters(ctx context.Context) (waiters []waiter, _ []v1alpha1.Pool) {
	var jobs v1alpha1.JobList
	var streams v1alpha1.StreamList
	var pools v1alpha1.PoolList
	if errors.Join(c.Client.List(ctx, &jobs), c.Client.List(ctx, &streams), c.Client.List(ctx, &pools)) != nil {
		return nil, nil
	}
	add := func(name string, spec *v1alpha1.JobSpec, suspended bool, reason, message string) {
		if suspended {
			reason, message = string(v1alpha1.PhaseSuspended), "it is suspended"
		}
		waiters = append(waiters, waiter{name, spec, v1alpha1.Cause{Reason: reason, Message: message}})
	}
	for i, stream := range streams.Items {
		add("stream "+stream.Name, &streams.Items[i].Spec.Job, stream.Spec.Suspend, stream.Status.Reason, stream.Status.Message)
	}
	for i, job := range jobs.Items {
		if !job.Status.Phase.Finished() {
			add("job "+job.Name, &jobs.Items[i].Spec, job.Spec.Suspend, job.Status.Reason, job.Status.Message)
		}
	}
	return waiters, pools.Items
}

// admitSteps reviews the pods of all steps, so that a late step does not fail after the early ones have run.
func (c *Cluster) admitSteps(job *v1alpha1.JobSpec) error {
	for i := range job.Steps {
		template, err := podtemplate.ForStep(job, &job.Steps[i])
		if err != nil {
			continue // The operator fails the Job for that.
		}
		if err := c.operator.admission.admit(&corev1.Pod{Spec: template.Spec}); err != nil {
			return fmt.Errorf("step %s: %w", job.Steps[i].Name, err)
		}
	}
	return nil
}

// isClosed reports whether a pool, or one above it, has no slots.
func isClosed(name string, pools []v1alpha1.Pool) bool {
	for range pools {
		at := slices.IndexFunc(pools, func(pool v1alpha1.Pool) bool { return pool.Name == name })
		if at < 0 {
			break
		}
		if most := pools[at].Spec.MaxSlots; most != nil && *most == 0 {
			return true
		}
		name = pools[at].Spec.Parent
	}
	return false
}
