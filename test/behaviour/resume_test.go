package behaviour

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

// resume applies a Job that resumes another. keep is a list of steps.
func resume(ns *harness.Namespace, failed *harness.Job, keep, spec string) *harness.Job {
	return ns.Apply(harness.Manifest(failed.Name+"-r", fmt.Sprintf("resume: {job: %s, keep: [%s]}\n%s", failed.Name, keep, strings.TrimSpace(spec))))
}

// launched counts the attempts of each step.
func launched(job *harness.Job, steps ...v1alpha1.StepName) (counts []int) {
	for _, step := range steps {
		counts = append(counts, int(job.Stage(step).Launched))
	}
	return counts
}

const stopsAtBad = `
parallelism: 1
retry: {maxAttempts: 1}
steps:
- {name: parse, read: {paths: ["pvc://data/in"], format: Bytes}, script: 'grep -v bad'}
- {name: count, from: [parse], command: [wc, -c], write: {path: "pvc://data/out"}}`

func TestResumeFollowsRepairedAndRemovedFiles(t *testing.T) {
	ns := harness.New(t)
	for i, content := range []string{"a\n", "bb\n", "ccc\n", "bad\n", "bad\n", "f\n"} {
		ns.Put(fmt.Sprint("in/", i), content)
	}
	first := ns.Start(stopsAtBad)
	first.Fails(wire.ReasonCommandFailed, "pvc://data/in/3")

	// More memory for one of two fused steps is no change.
	ns.Shell("echo longer >in/1; echo good >in/3; rm in/2; ls")
	roomier := strings.Replace(stopsAtBad, "[wc, -c]", "[wc, -c], resources: {limits: {memory: 200Mi}}", 1)
	second := resume(ns, first, "", roomier)
	second.Fails(wire.ReasonCommandFailed, "pvc://data/in/4")
	ns.Expect(second.TaskSets()).To(ContainElement(HaveField("Spec.Indexes", v1alpha1.Indexes("1,3-5"))))
	ns.Apply(harness.Manifest("rival", "resume: {job: job}"+stopsAtBad)).Fails(v1alpha1.ReasonCannotResume, "Job job-r has already resumed it")
	first.Delete()

	third := resume(ns, second, "parse", strings.Replace(roomier, "grep -v bad", "cat", 1)).Succeeds()
	ns.Expect(launched(third, "parse")).To(Equal([]int{2}))
	ns.Expect(third.Stage("parse").Reused).To(BeEquivalentTo(3))
	ns.Same(ns.Shell("ls -A out; cat out/part-*"), "_SUCCESS\npart-00000\npart-00001\npart-00003\npart-00004\npart-00005\n2\n7\n5\n4\n2\n")
	ns.Expect(ns.Files()).NotTo(ContainElement(ContainSubstring(wire.StagingPrefix)))
}

func TestResumeWithPatternsThatLeaveOutTheBadFile(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in/a.txt", "a\n")
	ns.Put("in/b.bak", "bad\n")
	ns.Put("in/c.txt", "ccc\n")
	failed := ns.Start(stopsAtBad)
	failed.Fails(wire.ReasonCommandFailed, "pvc://data/in/b.bak")

	mistyped := resume(ns, failed, "", strings.Replace(stopsAtBad, `data/in"`, `data/in/a.txt", "pvc://data/in/c.text"`, 1))
	mistyped.Fails(wire.ReasonNoInput, "c.text")
	next := resume(ns, mistyped, "", strings.Replace(stopsAtBad, "data/in", "data/in/*.txt", 1)).Succeeds()
	ns.Expect(launched(next, "parse")).To(Equal([]int{1}))
	ns.Same(ns.Output("out"), "2\n4\n")
}

func TestWhatHasChangedStartsOver(t *testing.T) {
	ns := harness.New(t)
	rates := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "rates"}, Data: map[string]string{"rate": "1"}}
	ns.Create(rates)
	ns.Put("in/a", "a\n")
	spec := `
keepGoing: true
retry: {maxAttempts: 1}
steps:
- {name: same, count: 2, command: [echo, same]}
- {name: sorted, from: [same], shuffle: {by: Hash, partitions: 2}, collect: true}
- {name: edited, count: 1, command: [echo, old], write: {path: "pvc://data/edited"}}
- {name: listed, read: {paths: ["pvc://data/in"], format: Bytes}, collect: true}
- {name: rated, count: 1, script: echo $RATE, env: [{name: RATE, valueFrom: {configMapKeyRef: {name: rates, key: rate}}}], collect: true}
- {name: broken, count: 1, command: ["false"]}`
	failed := ns.Start(spec)
	failed.Fails(wire.ReasonCommandFailed)
	ns.Put("in/b", "b\n")
	rates.Data["rate"] = "2"
	ns.Must(ns.Client.Update(t.Context(), rates))

	next := resume(ns, failed, "", strings.NewReplacer("old", "new", "false", "true").Replace(spec)).Succeeds()
	ns.Same(next.Result("sorted")+ns.Output("edited")+next.Result("listed")+next.Result("rated"), "same\nsame\nnew\na\nb\n2\n")
	ns.Expect(next.Stage("sorted")).To(And(HaveField("Reused", BeEquivalentTo(2)), HaveField("Launched", BeZero())))
	for step, why := range map[v1alpha1.StepName]string{"edited": "resume.keep", "listed": "added to its input, such as pvc://data/in/b", "rated": "ConfigMap"} {
		ns.Expect(next.Stage(step)).To(And(HaveField("Reused", BeZero()), HaveField("NotReused", ContainSubstring(why))))
	}
}

func TestStagedFilesStayUntilTheFailedJobIsDeleted(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in/1", "a\n")
	ns.Put("in/2", "bad\n")
	failed := ns.Start(stopsAtBad)
	failed.Fails(wire.ReasonCommandFailed)
	ns.Apply(harness.Manifest("other", `steps: [{name: a, count: 1, command: [echo, other], write: {path: "pvc://data/out"}}]`)).Succeeds()
	ns.Apply(harness.Manifest("early", "resume: {job: other}"+stopsAtBad)).Fails(v1alpha1.ReasonCannotResume, "it has not failed")
	ns.Expect(ns.Files()).To(ContainElement(ContainSubstring(wire.StagingPrefix)))
	failed.Delete()
	ns.Expect(ns.Files()).NotTo(ContainElement(ContainSubstring(wire.StagingPrefix)))
	ns.Same(ns.Output("out"), "other\n")
	resume(ns, failed, "", stopsAtBad).Fails(v1alpha1.ReasonCannotResume, "no such Job")
}
