package harness

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// watchTimeout makes Finishes open a new watch now and then, in case a fault has silently broken the connection.
const watchTimeout = 10 * time.Second

// Job is a Job that a test has created.
type Job struct {
	Name string
	UID  types.UID
	ns   *Namespace
}

// Get returns the Job as it is now.
func (j *Job) Get() *v1alpha1.Job {
	j.ns.t.Helper()
	job := &v1alpha1.Job{}
	j.ns.Must(j.ns.Client.Get(j.ns.t.Context(), j.ns.Key(j.Name), job))
	return job
}

// Patch applies a JSON merge patch, and returns the API server's refusal.
func (j *Job) Patch(patch string) error {
	return j.ns.Client.Patch(j.ns.t.Context(), j.Get(), client.RawPatch(types.MergePatchType, []byte(patch)))
}

// Finishes waits until the Job has succeeded or failed.
func (j *Job) Finishes() (status v1alpha1.JobStatus) {
	j.ns.t.Helper()
	j.ns.Eventually(func() (_ v1alpha1.Phase, err error) {
		status, err = j.watchUntilFinished()
		return status.Phase, err
	}).Should(gomega.BeElementOf(v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed))
	return status
}

// watchUntilFinished returns the last status that it saw, after at most watchTimeout. A watch costs less than
// polling, above all for a Job of a megabyte.
func (j *Job) watchUntilFinished() (status v1alpha1.JobStatus, err error) {
	ctx, cancel := context.WithTimeout(j.ns.t.Context(), watchTimeout)
	defer cancel()
	// Version 0 starts the watch from the API server's cache, which may still hold an earlier Job of this name.
	changes, err := j.ns.Client.Watch(ctx, &v1alpha1.JobList{}, client.InNamespace(j.ns.Name), client.MatchingFields{"metadata.name": j.Name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return status, err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if job, ok := change.Object.(*v1alpha1.Job); ok && job.UID == j.UID {
			if status = job.Status; status.Phase.Finished() {
				break
			}
		}
	}
	return status, nil
}

// Succeeds waits for the Job to be Complete.
func (j *Job) Succeeds() *Job {
	j.ns.t.Helper()
	status := j.Finishes()
	if status.Phase != v1alpha1.PhaseSucceeded || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionComplete) {
		j.ns.t.Fatalf("job %s is not Complete but %s: %s: %s", j.Name, status.Phase, status.Reason, status.Message)
	}
	return j
}

// Fails waits for the Job to fail for this reason, with a message that has each of the phrases.
func (j *Job) Fails(reason string, phrases ...string) {
	j.ns.t.Helper()
	status := j.Finishes()
	failed := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionFailed)
	if status.Phase != v1alpha1.PhaseFailed || failed == nil || failed.Reason != reason {
		j.ns.t.Fatalf("job %s is %s (%s: %s), want Failed (%s)", j.Name, status.Phase, status.Reason, status.Message, reason)
	}
	for _, phrase := range phrases {
		j.ns.Expect(failed.Message).To(gomega.ContainSubstring(phrase))
	}
}

// AwaitMessage waits for the Job's message to have a phrase.
func (j *Job) AwaitMessage(phrase string) {
	j.ns.t.Helper()
	j.ns.Eventually(func() string { return j.Get().Status.Message }).Should(gomega.ContainSubstring(phrase))
}

// Result returns what a step has collected.
func (j *Job) Result(step string) string {
	j.ns.t.Helper()
	return j.Get().Status.Results[step]
}

func (j *Job) list(list client.ObjectList) {
	j.ns.t.Helper()
	j.ns.Must(j.ns.Client.List(j.ns.t.Context(), list, client.InNamespace(j.ns.Name), client.MatchingLabels{v1alpha1.JobLabel: j.Name}))
}

// Stages returns the Job's Stages, by id.
func (j *Job) Stages() []v1alpha1.Stage {
	j.ns.t.Helper()
	var stages v1alpha1.StageList
	j.list(&stages)
	slices.SortFunc(stages.Items, func(a, b v1alpha1.Stage) int { return cmp.Compare(a.Spec.ID, b.Spec.ID) })
	return stages.Items
}

// Stage returns the status of the stage that runs a step, or an empty status until that stage exists.
func (j *Job) Stage(step v1alpha1.StepName) v1alpha1.StageStatus {
	j.ns.t.Helper()
	for _, stage := range j.Stages() {
		if !stage.Spec.Relay && slices.Contains(stage.Spec.Steps, step) {
			return stage.Status
		}
	}
	return v1alpha1.StageStatus{}
}

// AwaitLaunches waits until a step has started at least this many attempts.
func (j *Job) AwaitLaunches(step v1alpha1.StepName, attempts int) {
	j.ns.t.Helper()
	j.ns.Eventually(func() int64 { return j.Stage(step).Launched }).Should(gomega.BeNumerically(">=", attempts))
}

// TaskSets returns the Job's TaskSets.
func (j *Job) TaskSets() []v1alpha1.TaskSet {
	j.ns.t.Helper()
	var sets v1alpha1.TaskSetList
	j.list(&sets)
	return sets.Items
}

// Pods returns the Job's task pods.
func (j *Job) Pods() []corev1.Pod {
	j.ns.t.Helper()
	var pods corev1.PodList
	j.list(&pods)
	return pods.Items
}

// Delete deletes the Job and waits until it is gone.
func (j *Job) Delete() {
	j.ns.t.Helper()
	job := j.Get()
	j.ns.Must(j.ns.Client.Delete(j.ns.t.Context(), job))
	j.ns.AwaitGone(job)
}
