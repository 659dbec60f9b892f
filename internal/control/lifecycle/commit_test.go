package lifecycle

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestCommitNeverFails(t *testing.T) {
	now := time.Unix(1e9, 0)
	facts := Facts{
		Job: &v1alpha1.Job{
			ObjectMeta: metav1.ObjectMeta{UID: "uid"},
			Spec: v1alpha1.JobSpec{Steps: []v1alpha1.Step{
				{Name: "done", Write: &v1alpha1.Write{Path: "s3://b/done"}}, {Name: "stuck", Write: &v1alpha1.Write{Path: "s3://b/stuck"}},
			}},
			Status: v1alpha1.JobStatus{Phase: v1alpha1.PhaseCommitting, HoldsOutput: true, Commit: []v1alpha1.StageOutput{{Stage: 0}, {Stage: 1}}},
		},
		Fatal: &v1alpha1.Cause{Reason: v1alpha1.ReasonPodFailed}, CleanupTimeout: time.Minute, Now: now,
	}
	for id, phase := range []v1alpha1.Phase{v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed} {
		facts.Stages = append(facts.Stages, v1alpha1.Stage{Spec: v1alpha1.StageSpec{ID: int32(id), Writes: true, Steps: []v1alpha1.StepName{facts.Job.Spec.Steps[id].Name}}})
		facts.TaskSets = append(facts.TaskSets, v1alpha1.TaskSet{
			Spec: v1alpha1.TaskSetSpec{Stage: int32(id), Kind: v1alpha1.KindPublish, Attempt: 1}, Status: v1alpha1.TaskSetStatus{Phase: phase, Failure: &v1alpha1.Cause{}},
		})
	}
	decision := Decide(facts)
	facts.Job.Status = decision.Status
	if !facts.Job.Committing() || len(decision.Submit) != 1 || decision.Submit[0].Name() != "-1-publish-2" {
		t.Fatalf("got status %+v and submitted %+v, want the failed Publish resubmitted", decision.Status, decision.Submit)
	}

	facts.Job.DeletionTimestamp = &metav1.Time{Time: now.Add(-time.Minute)}
	decision = Decide(facts)
	if want := "staged files may remain in .millrace-uid-1 in or above s3://b/stuck: the job was deleted before it could publish"; decision.Abandoned != want {
		t.Errorf("got %q, want %q", decision.Abandoned, want)
	}
	facts.Job.Status = decision.Status
	if submitted := Decide(facts).Submit; len(submitted) > 0 || !facts.Job.Over() {
		t.Errorf("the deleted Job is not let go with its staged files kept: submitted %+v", submitted)
	}
}
