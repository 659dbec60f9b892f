package cli

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/controllers"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
)

type jobOption func(*v1alpha1.Job)

// failedJob has failed with three finished tasks, unless an option says otherwise.
func failedJob(name string, options ...jobOption) *v1alpha1.Job {
	job := &v1alpha1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "mine", UID: types.UID(name)},
		Spec:       v1alpha1.JobSpec{Steps: []v1alpha1.Step{{Name: "a", Count: new(int32(4))}}},
		Status: v1alpha1.JobStatus{
			Phase: v1alpha1.PhaseFailed, Tasks: "3/4",
			Conditions: []metav1.Condition{{Type: v1alpha1.ConditionFailureTarget, Status: metav1.ConditionTrue}},
		},
	}
	for _, option := range options {
		option(job)
	}
	return job
}

func inPhase(phase v1alpha1.Phase) jobOption {
	return func(job *v1alpha1.Job) { job.Status.Phase, job.Status.Conditions = phase, nil }
}

func resuming(name string, tookOver bool) jobOption {
	return func(job *v1alpha1.Job) {
		job.Spec.Resume, job.Status.Resumed = &v1alpha1.Resume{Job: name, Keep: []v1alpha1.StepName{"a"}}, tookOver
	}
}

func resumedBy(name string) jobOption {
	return func(job *v1alpha1.Job) { job.Status.ResumedBy = &v1alpha1.Successor{Name: name, UID: types.UID(name)} }
}

func clusterWith(jobs ...client.Object) client.Client {
	return fake.NewClientBuilder().WithScheme(controllers.NewScheme()).WithObjects(jobs...).Build()
}

func runIn(namespace string) run {
	return run{app: &app{IOStreams: genericiooptions.NewTestIOStreamsDiscard(), program: "millrace", kubeFlags: pflag.NewFlagSet("kube", pflag.ContinueOnError)}, namespace: namespace, path: "job.yaml"}
}

func resumeJob(t *testing.T, c client.Client, name, file string, keep ...string) (job *v1alpha1.Job, err error) {
	t.Helper()
	var documents []jobfile.Document
	if file != "" {
		if documents, err = jobfile.Read(t.Context(), strings.NewReader(file)); err != nil {
			t.Fatal(err)
		}
	}
	return (&resume{run: runIn("mine"), keep: keep}).create(t.Context(), c, name, documents)
}

func jobNamed(name string) string {
	return strings.Replace(jobHeader, "name: j", "name: "+name, 1) + "  - {name: a, count: 9}\n"
}

func TestResumeCopiesTheFailedJob(t *testing.T) {
	g := NewWithT(t)
	failed := failedJob("j-r1", resuming("j", true))
	failed.Spec.Suspend, failed.Finalizers = true, []string{v1alpha1.CleanupFinalizer}
	failed.Labels = map[string]string{"team": "x", "applyset.kubernetes.io/part-of": "set"}
	failed.Annotations = map[string]string{"note": "y", corev1.LastAppliedConfigAnnotation: "{}"}
	job, err := resumeJob(t, clusterWith(failed, failedJob("j-r2")), "j-r1", "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(job.ObjectMeta).To(Equal(metav1.ObjectMeta{
		Name: "j-r3", Namespace: "mine", ResourceVersion: "1", Labels: map[string]string{"team": "x"}, Annotations: map[string]string{"note": "y"},
	}))
	g.Expect(job.Spec).To(Equal(v1alpha1.JobSpec{Steps: failed.Spec.Steps, Resume: &v1alpha1.Resume{Job: "j-r1"}}))
	g.Expect(job.Status).To(BeZero())
}

func TestResumeTakesItsJobFromAFile(t *testing.T) {
	g := NewWithT(t)
	const words = "{apiVersion: v1, kind: ConfigMap, metadata: {name: words}}\n"
	file := strings.Join([]string{strings.Replace(jobNamed("other"), "9", "1", 1), jobNamed("j"), words}, "---\n")
	c := clusterWith(failedJob("j-r1", resuming("j", true)), failedJob("third"))
	applied := func() error {
		return c.Get(t.Context(), client.ObjectKey{Namespace: "mine", Name: "words"}, &corev1.ConfigMap{})
	}

	_, err := resumeJob(t, c, "third", file)
	g.Expect(err).To(MatchError(ContainSubstring("has 2 Jobs, and their names do not tell which is job third")))
	_, err = resumeJob(t, c, "j-r1", file, "b")
	g.Expect(err).To(MatchError("--keep: job j-r1 has no step b; it has a"))
	_, err = resumeJob(t, c, "j-r1", strings.ReplaceAll(file, "name: a,", "name: b,"), "a")
	g.Expect(err).To(MatchError("--keep: the Job in job.yaml has no step a"))
	g.Expect(applied()).NotTo(Succeed())

	job, err := resumeJob(t, c, "j-r1", file, "a", "a")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(job.Name).To(Equal("j-r2"))
	g.Expect(*job.Spec.Steps[0].Count).To(BeEquivalentTo(9))
	g.Expect(job.Spec.Resume).To(Equal(&v1alpha1.Resume{Job: "j-r1", Keep: []v1alpha1.StepName{"a"}}))
	g.Expect(applied()).To(Succeed())
	g.Expect(listJobs(t.Context(), c, "mine")).To(HaveLen(3), "the file's other Job is left alone")
}

func TestAFilesKeepHoldsOnlyForTheJobThatItNames(t *testing.T) {
	g := NewWithT(t)
	for named, want := range map[string][]v1alpha1.StepName{"j": {"a"}, "earlier": nil} {
		job, err := resumeJob(t, clusterWith(failedJob("j")), "j", jobNamed("j")+"  resume: {job: "+named+", keep: [a]}\n")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(job.Spec.Resume).To(Equal(&v1alpha1.Resume{Job: "j", Keep: want}))
	}
}

func TestSuccessorNames(t *testing.T) {
	long, later := strings.Repeat("x", 40), resuming("earlier", true)
	for _, c := range []struct {
		failed     *v1alpha1.Job
		file, want string
	}{
		{failedJob("a"), "a", "a-r1"},
		{failedJob("a-r1", later), "a", "a-r2"},
		{failedJob("a-r9", later), "a-r9", "a-r10"},
		{failedJob("sample-r1"), "sample-r1", "sample-r1-r1"},
		{failedJob("a-x7k2p"), "", "a-x7k2p-r1"},
		{failedJob("a-r1", later), "b", "b"},
		{failedJob(long + "y.yyy"), long + "y.yyy", long + "y-r1"},
		{failedJob(long+"yy-r9", later), long + "yyyyy", long + "y-r10"},
	} {
		for got := range successorNames(c.failed, failedJob(c.file)) {
			if got != c.want {
				t.Errorf("job %s with a file that says %q is followed by %s, want %s", c.failed.Name, c.file, got, c.want)
			}
			break
		}
	}
}

func TestResumeSaysWhyItCannot(t *testing.T) {
	const already = "job j has been resumed already, and its work is with job "
	first, second := failedJob("j", resumedBy("j-r1")), failedJob("j-r1", resuming("j", true), resumedBy("j-r2"))
	for want, jobs := range map[string][]client.Object{
		"there is no job j in namespace mine":           nil,
		"job j is Running, and only a failed job":       {failedJob("j", inPhase(v1alpha1.PhaseRunning))},
		"job j is Succeeded, and only a failed job":     {failedJob("j", inPhase(v1alpha1.PhaseSucceeded))},
		"job j is failing, and can be resumed once":     {failedJob("j", func(job *v1alpha1.Job) { job.Status.Phase = v1alpha1.PhaseFailing })},
		already + "j-r2, which has been deleted":        {first, second},
		already + "j-r2, which is Succeeded":            {first, second, failedJob("j-r2", inPhase(v1alpha1.PhaseSucceeded))},
		"resume that one:\n  millrace resume j-r2":      {first, second, failedJob("j-r2")},
		already + "eager, which is Pending":             {failedJob("j"), failedJob("eager", resuming("j", false), inPhase(""))},
		"that still has it:\n  millrace resume earlier": {failedJob("earlier"), failedJob("j", resuming("earlier", false))},
		"job j would fail again: in the manifest that kubectl applied, spec.retry is null": {failedJob("j", func(job *v1alpha1.Job) {
			job.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: `{"spec": {"retry": null}}`}
		})},
	} {
		_, err := resumeJob(t, clusterWith(jobs...), "j", "")
		if exit, _ := errors.AsType[exitError](err); exit.code != ExitInvalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v with exit code %d, want %q", err, exit.code, want)
		}
	}
}
