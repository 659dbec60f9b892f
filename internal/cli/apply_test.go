package cli

import (
	"context"
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
)

// oneJob is a cluster in which only the Job "old" exists.
type oneJob struct {
	client.Reader
	old v1alpha1.Job
}

func (c oneJob) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if key.Name == "old" {
		*into.(*v1alpha1.Job) = c.old
	}
	return nil
}

func TestRunRefusesAJobThatHasAlreadyRun(t *testing.T) {
	g := NewWithT(t)
	const step = "  - {name: a, count: 1}\n"
	documents, err := jobfile.Read(t.Context(), strings.NewReader(jobHeader+step+"---\n"+strings.Replace(jobHeader, "name: j", "name: old", 1)+step))
	g.Expect(err).NotTo(HaveOccurred())
	check := func(r run, old v1alpha1.Job) error { return r.checkNames(t.Context(), oneJob{old: old}, documents) }

	failing := []metav1.Condition{{Type: v1alpha1.ConditionFailureTarget, Status: metav1.ConditionTrue}}
	for verdict, status := range map[string]v1alpha1.JobStatus{
		"Succeeded":  {Phase: v1alpha1.PhaseSucceeded},
		"Committing": {Phase: v1alpha1.PhaseCommitting},
		"Failed":     {Phase: v1alpha1.PhaseFailed, Conditions: failing},
		"Failing":    {Phase: v1alpha1.PhaseFailing, Conditions: failing},
	} {
		old := v1alpha1.Job{Status: status}
		err := check(run{}, old)
		g.Expect(err).To(MatchError(HavePrefix("job old has already run, and is " + verdict + "; --replace")))
		exit, _ := errors.AsType[exitError](err)
		g.Expect(exit.code).To(Equal(ExitInvalid))
		g.Expect(check(run{replace: true}, old)).To(Succeed())
		old.DeletionTimestamp = new(metav1.Now())
		g.Expect(check(run{}, old)).To(Succeed(), "it is about to make way")
	}
	g.Expect(check(run{}, v1alpha1.Job{Status: v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning}})).To(Succeed())

	documents = append(documents, documents[0])
	g.Expect(check(run{replace: true}, v1alpha1.Job{})).To(MatchError(ContainSubstring(`two Jobs are named "j"`)))
}

func TestReplaceSparesAJobWhoseWorkTheNewOneWouldNeed(t *testing.T) {
	g := NewWithT(t)
	documents, err := jobfile.Read(t.Context(), strings.NewReader(
		strings.Replace(jobHeader, "name: j", "name: old", 1)+"  - {name: a, count: 1}\n  resume: {job: first}\n"))
	g.Expect(err).NotTo(HaveOccurred())
	r := run{app: &app{program: "millrace", kubeFlags: &pflag.FlagSet{}}, replace: true, path: "job.yaml"}
	old := *documents[0].Job
	check := func() error { return r.checkNames(t.Context(), oneJob{old: old}, documents) }
	g.Expect(check()).To(Succeed(), "it has taken nothing over")

	old.Status.Resumed = true
	g.Expect(check()).To(MatchError(And(ContainSubstring("leave `resume` out"), ContainSubstring("millrace resume old -f job.yaml"))))
	documents[0].Job.Spec.Resume = nil
	g.Expect(check()).To(Succeed())
}
