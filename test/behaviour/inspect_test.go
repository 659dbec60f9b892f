package behaviour

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/test/harness"
)

func decodeLines[T any](ns *harness.Namespace, text string) (values []T) {
	for line := range strings.Lines(text) {
		var value T
		ns.Must(json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestAFinishedJobExplainsItself(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 2
steps:
- name: emit
  count: 2
  script: |
    if [ $MILLRACE_INDEX$MILLRACE_ATTEMPT = 11 ]; then printf 'no \033[31mluck\033[2J\342\200\256\n' >&2; exit 3; fi
    echo "emitting" >&2
    seq 200000 | sed 's/^/one key\t/'
- {name: tally, from: [emit], shuffle: {by: Hash, partitions: 3}, command: [wc, -l]}
`).Succeeds()
	ns.Eventually(job.Pods).Should(BeEmpty())

	logs := func(flags ...string) []string {
		return sortedLines(millrace(t, ns, append([]string{"logs", "job"}, flags...)...).stdout)
	}
	ns.Expect(logs("--step", "emit")).To(Equal([]string{
		"[emit/0] emitting\n", "[emit/1#2] emitting\n",
		"[emit/1] millrace: attempt 1: the command failed (exit code 3)\n", "[emit/1] no luck\\u202e\n",
	}))
	ns.Expect(logs("--step", "tally", "--prefix=false")).To(Equal([]string{"0\n", "0\n", "400000\n"}))
	ns.Expect(logs("--step", "emit", "--task", "0")).To(Equal([]string{"[emit/0] emitting\n"}))
	ns.Expect(decodeLines[inspect.LogLine](ns, millrace(t, ns, "logs", "job", "--failed", "-o", "json").stdout)).To(And(
		HaveEach(And(HaveField("Index", BeEquivalentTo(1)), HaveField("Attempt", BeEquivalentTo(1)))),
		ContainElement(HaveField("Text", "no \033[31mluck\033[2J\u202e"))))

	outcomes := map[string]int{}
	for _, event := range decodeLines[events.Event](ns, millrace(t, ns, "events", "job").stdout) {
		ns.Expect(event.Type).NotTo(Equal(events.Missed))
		if event.Type == events.TaskEnded && event.Kind == v1alpha1.KindRun {
			outcomes[event.Outcome]++
		}
	}
	ns.Expect(outcomes).To(Equal(map[string]int{events.Succeeded: 5, events.Failed: 1}))

	var report diagnosis.Report
	ns.Must(json.Unmarshal([]byte(millrace(t, ns, "status", "job", "-o", "json").stdout), &report))
	ns.Expect(report.CriticalPath).To(HaveLen(2))
	ns.Expect(report.Skews).To(ConsistOf(HaveField("Stage", BeEquivalentTo(1))))
	ns.Expect(report.Retries).To(ConsistOf(And(HaveField("Reason", "CommandFailed"), HaveField("Attempts", 1))))
	ns.Expect(millrace(t, ns, "status", "job").stdout).To(And(
		HavePrefix("Job job: Succeeded"), MatchRegexp(`job-1 +tally +Succeeded +3/3`), ContainSubstring("exit code 3"), Not(ContainSubstring("\033"))))

	ns.Expect(millrace(t, ns, "__complete", "status", "").stdout).To(HavePrefix("job\tSucceeded\n"))
	ns.Expect(millrace(t, ns, "__complete", "debug", "job", "").stdout).To(HavePrefix("emit\ntally\n"))
	for _, wrong := range [][]string{{"status", "other"}, {"logs", "job", "--step", "emitt"}, {"debug", "job", "tally", "3"}, {"debug", "job", "tally", "x"}} {
		ns.Expect(millrace(t, ns, wrong...).code).To(Equal(cli.ExitInvalid))
	}
}

func TestLogsAndEventsFollowAJobToItsEnd(t *testing.T) {
	ns := harness.New(t)
	ns.Put("gate/closed", "")
	ns.Start(`
steps:
- name: wait
  read: {paths: ["pvc://data/gate/closed"], format: Paths}
  script: |
    echo before
    until [ -e "$(dirname "$MILLRACE_ITEM")/open" ]; do sleep 0.1; done
    echo after
`)
	follow := func(verb string) (*gbytes.Buffer, chan int) {
		out, code := gbytes.NewBuffer(), make(chan int, 1)
		args := append([]string{"millrace"}, inNamespace(ns, []string{verb, "-f", "job"})...)
		go func() { code <- cli.Run(t.Context(), args, genericiooptions.IOStreams{Out: out, ErrOut: out}) }()
		return out, code
	}
	logs, logsEnded := follow("logs")
	happened, eventsEnded := follow("events")
	ns.Eventually(logs).Should(gbytes.Say("before"))
	ns.Eventually(happened).Should(gbytes.Say(`"TaskStarted".*"kind":"Run"`))
	ns.Put("gate/open", "")
	ns.Eventually(logsEnded).Should(Receive(BeZero()))
	ns.Eventually(eventsEnded).Should(Receive(BeZero()))
	ns.Same(string(logs.Contents()), "[wait/0] before\n[wait/0] after\n")
	ns.Expect(happened).To(gbytes.Say(`"TaskEnded".*"kind":"Run".*"outcome":"Succeeded"`))
}

func TestDebugReplaysAFailedTask(t *testing.T) {
	ns := harness.New(t)
	userWith(t, ns, "edit")
	job := ns.Start(`
env: [{name: FLAVOUR, value: plain}]
steps:
- {name: emit, items: [b, a]}
- {name: shout, from: [emit], shuffle: {by: Single, sortBy: [{field: 1}]}, command: [tr, a-z, A-Z]}
- {name: choke, from: [shout], script: 'echo "choked on $(head -n 1)"; exit 7', fatalExitCodes: [7]}
`)
	job.Fails("FatalExitCode")

	got := millraceProgram(t, ns, "debug", "--as", "edit-user", "job", "choke", "0", "--",
		"sh", "-c", `echo $FLAVOUR $MILLRACE_STEP; cat $MILLRACE_STDIN; sh $MILLRACE_REPLAY`)
	ns.Same(got.stdout, "plain choke\nA\nB\nchoked on A\n")
	ns.Expect(got.code).To(Equal(7))
	ns.Eventually(func(g Gomega) {
		var pods corev1.PodList
		var secrets corev1.SecretList
		for _, list := range []client.ObjectList{&pods, &secrets} {
			g.Expect(ns.Client.List(t.Context(), list, client.InNamespace(ns.Name))).To(Succeed())
		}
		g.Expect(len(pods.Items) + len(secrets.Items)).To(BeZero())
	}).Should(Succeed())

	var pod corev1.Pod
	ns.Must(json.Unmarshal([]byte(millrace(t, ns, "debug", "job", "choke", "0", "--dry-run", "-o", "json").stdout), &pod))
	ns.Expect(pod.Labels).To(Equal(map[string]string{v1alpha1.ComponentLabel: v1alpha1.ComponentDebug}))
	ns.Expect(pod.OwnerReferences).To(ConsistOf(HaveField("UID", job.UID)))
	ns.Expect(pod.Spec.Containers[0].Image).To(Equal(ns.Image(harness.Debian)))
	ns.Must(ns.Client.Create(t.Context(), &pod, client.DryRunAll))
}
