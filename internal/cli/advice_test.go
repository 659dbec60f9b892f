package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestSuggestedCommandsReachTheSameCluster(t *testing.T) {
	g := NewWithT(t)
	r := runIn("default")
	genericclioptions.NewConfigFlags(false).AddFlags(r.kubeFlags)
	g.Expect(r.kubeFlags.Parse([]string{"--context", "Bo's $HOME", "--as-group=a", "--as-group=b", "--token=secret"})).To(Succeed())
	g.Expect(r.commandFor("resume", failedJob("j"))).To(Equal(
		`millrace resume j --namespace=mine --as-group=a --as-group=b --context='Bo'\''s $HOME' --token=TOKEN`))
}

func TestAFailureSaysHowToResumeWhereThatCanWork(t *testing.T) {
	g := NewWithT(t)
	r, c := runIn("mine"), clusterWith(failedJob("earlier"))
	after := func(options ...jobOption) string { return r.afterFailure(t.Context(), c, failedJob("j", options...)) }
	ttl := func(seconds int32) jobOption {
		return func(job *v1alpha1.Job) { job.Spec.TTLSecondsAfterFinished = &seconds }
	}
	g.Expect(after()).To(HaveSuffix("\n  millrace resume j"))
	g.Expect(after(resuming("earlier", true))).To(HaveSuffix("\n  millrace resume j"))
	g.Expect(after(resuming("earlier", false))).To(HaveSuffix("\n  millrace resume earlier"))
	g.Expect(after(ttl(90))).To(ContainSubstring("within 1m30s"))
	g.Expect(after(ttl(0))).To(And(ContainSubstring("cannot be resumed"), Not(ContainSubstring("millrace resume"))))

	r.local, r.localFlags = true, addLocalFlags(&cobra.Command{})
	g.Expect(r.localFlags.set.Parse([]string{"--claim", "data=./data"})).To(Succeed())
	g.Expect(after()).To(And(HaveSuffix("\n  millrace local --claim=data=./data"), Not(ContainSubstring("millrace resume"))))
}

func TestAFailureOnPackedFilesSaysHowToFindTheBadOne(t *testing.T) {
	g := NewWithT(t)
	r := runIn("mine")
	after := func(reason, input string) string {
		job := failedJob("j")
		job.Status.Reason, job.Status.Message = reason, "step a, "+wire.NameTask(0, wire.ShortInput(input))+", on node n: it failed"
		return r.afterFailure(t.Context(), clusterWith(), job)
	}
	const hint, two = "filesPerTask: 1", "s3://b/1\ns3://b/2"
	g.Expect(after(wire.ReasonCommandFailed, two)).To(And(ContainSubstring(hint), HaveSuffix("millrace resume j")))
	g.Expect(after(wire.ReasonFatalExitCode, two+"\ns3://b/3")).To(ContainSubstring(hint))
	g.Expect(after(wire.ReasonCommandFailed, "s3://b/1")).NotTo(ContainSubstring(hint))
	g.Expect(after(wire.ReasonCommandFailed, "sample\n"+two)).NotTo(ContainSubstring(hint), "a group must stay together")
	g.Expect(after(wire.ReasonBadInput, two)).NotTo(ContainSubstring(hint), "the cause names the file")
}

func TestReplaceSaysWhatItDiscards(t *testing.T) {
	g := NewWithT(t)
	r := runIn("mine")
	g.Expect(r.insteadOfReplacing(failedJob("j"))).To(Equal(
		"\nThat would discard 3 finished tasks. To keep that work, resume it:\n  millrace resume j -f job.yaml"))
	g.Expect(r.insteadOfReplacing(failedJob("j", inPhase(v1alpha1.PhaseRunning)))).To(ContainSubstring("activeDeadlineSeconds"))
	g.Expect(r.insteadOfReplacing(failedJob("j", resumedBy("j-r1")))).To(Equal("\nJob j-r1 has resumed it."))
	g.Expect(r.insteadOfReplacing(failedJob("j", inPhase(v1alpha1.PhaseSucceeded)))).To(BeEmpty())

	withoutFile := runIn("mine")
	withoutFile.path = ""
	g.Expect(withoutFile.insteadOfReplacing(failedJob("j"))).To(HaveSuffix("with the command and input that it had:\n  millrace resume j"))

	var said strings.Builder
	r.replace, r.ErrOut = true, &said
	g.Expect(r.removeOld(t.Context(), clusterWith(failedJob("j")), client.ObjectKey{Namespace: "mine", Name: "j"}, kindJob, &v1alpha1.Job{})).To(Succeed())
	g.Expect(said.String()).To(HavePrefix("--replace discards 3 finished tasks of job j"))
}

func TestAJobWithGapsSucceedsWithAWarning(t *testing.T) {
	g := NewWithT(t)
	job := failedJob("j", inPhase(v1alpha1.PhaseSucceeded))
	job.Status.FailedTasks, job.Status.Message = 2, "the output lacks 2 failed tasks"
	job.Status.Reason = v1alpha1.ReasonSucceededWithGaps
	var said strings.Builder
	r := runIn("mine")
	r.ErrOut = &said
	g.Expect(r.verdict(t.Context(), clusterWith(), []*v1alpha1.Job{job})).To(Succeed())
	g.Expect(said.String()).To(Equal("warning: job j succeeded, but the output lacks 2 failed tasks\nTo list the failed tasks:\n  millrace tasks j --failed\n"))
}
