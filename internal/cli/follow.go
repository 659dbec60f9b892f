package cli

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/pkg/planner"
)

const (
	// refreshInterval is about how often the operator writes a Stage's status.
	refreshInterval = time.Second
	// maxRefusals is how many refusals in a row end a follow. An API server that is starting refuses requests until
	// it has loaded the roles.
	maxRefusals = 4
)

// follow updates *job and the display until the Job has finished or is gone. It waits out an outage of the API.
func follow(ctx context.Context, c client.WithWatch, job *v1alpha1.Job, display *progress) error {
	return outlastOutages(ctx, func() (bool, error) { return watchJob(ctx, c, job, display) }, func(err error) { display.showOutage(job, err) })
}

// outlastOutages calls try until it is over, or the API server keeps refusing it.
func outlastOutages(ctx context.Context, try func() (over bool, err error), outage func(error)) error {
	for refusals := 0; ; {
		over, err := try()
		if over {
			return nil
		}
		if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
			refusals = 0
		} else if refusals++; refusals == maxRefusals {
			return err
		}
		if err != nil && ctx.Err() == nil {
			outage(err)
		}
		if pause(ctx, refreshInterval); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// pause ends early with the context.
func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func sinceVersion(version string) client.ListOption {
	return &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}}
}

// watchJob follows a Job for as long as one watch lasts. Polling would miss the outcome of a Job that is deleted as
// soon as it finishes.
func watchJob(ctx context.Context, c client.WithWatch, job *v1alpha1.Job, display *progress) (over bool, err error) {
	var found v1alpha1.JobList
	in, named := client.InNamespace(job.Namespace), client.MatchingFields{"metadata.name": job.Name}
	if err := c.List(ctx, &found, in, named); err != nil {
		return false, err
	}
	if len(found.Items) == 0 || found.Items[0].UID != job.UID {
		return true, nil
	}
	*job = found.Items[0]
	changes, err := c.Watch(ctx, &v1alpha1.JobList{}, in, named, sinceVersion(found.ResourceVersion))
	if err != nil {
		return false, err
	}
	defer changes.Stop()

	refresh := time.NewTicker(refreshInterval)
	defer refresh.Stop()
	for gone := false; ; {
		over := gone || job.Status.Phase.Finished()
		stages, err := listStages(ctx, c, job)
		if err != nil && !over {
			return false, err
		}
		display.show(job, stages)
		if over {
			return true, nil
		}
		select {
		case <-refresh.C:
		case change := <-changes.ResultChan():
			current, ok := change.Object.(*v1alpha1.Job)
			if !ok {
				return false, nil
			}
			*job, gone = *current, change.Type == watch.Deleted
		}
	}
}

// listStages returns a Job's Stages in order of id.
func listStages(ctx context.Context, c client.Reader, job *v1alpha1.Job) ([]v1alpha1.Stage, error) {
	var stages v1alpha1.StageList
	err := c.List(ctx, &stages, client.InNamespace(job.Namespace), client.MatchingLabels{v1alpha1.JobUIDLabel: string(job.UID)})
	v1alpha1.SortStages(stages.Items)
	return stages.Items, err
}

// allStages is listStages, but plans the Stages that a batch lacks: those of a quick one are written late or never.
func allStages(ctx context.Context, c client.Reader, job *v1alpha1.Job) ([]v1alpha1.Stage, error) {
	stages, err := listStages(ctx, c, job)
	if err != nil || job.Spec.Batch == nil {
		return stages, err
	}
	specs, _ := planner.Plan(job) // A Job that cannot be planned has no Stages, and its status says why.
	for _, spec := range specs {
		if !slices.ContainsFunc(stages, func(stage v1alpha1.Stage) bool { return stage.Spec.ID == spec.ID }) {
			stages = append(stages, v1alpha1.Stage{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: spec.Name()}, Spec: spec})
		}
	}
	v1alpha1.SortStages(stages)
	return stages, nil
}
