package faults

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

func (f fixture) logs(job string) string {
	f.t.Helper()
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	f.Expect(cli.Run(f.t.Context(), []string{"millrace", "logs", job, "--kubeconfig", f.Kubeconfig, "-n", f.Name}, streams)).To(BeZero(), "%s", stderr)
	return stdout.String() + stderr.String()
}

func TestATaintedNodeLosesNoBlockCacheOrLog(t *testing.T) {
	f := exclusive(t)
	const cached = `
parallelism: 3
steps:
- {name: kept, count: 6, script: $GATE; echo "said $MILLRACE_INDEX" >&2; echo "$MILLRACE_INDEX", cache: {}, collect: true}`
	job, _ := f.startSum()
	first := f.start("first", cached).Succeeds()
	keeper := f.start("keeper", "parallelism: 3\nsteps: [{name: a, items: [p, q, r, s, t, u], keepOutput: true}]").Succeeds()
	f.Eventually(first.Pods).Should(BeEmpty())
	logs := f.logs("first")
	f.Expect(strings.Count(logs, "said")).To(Equal(6))

	for _, name := range []string{"node1", "node2"} {
		node := &corev1.Node{}
		node.Name = name
		f.Patch(node, `{"spec":{"taints":[{"key":"karpenter.sh/disrupted","effect":"NoSchedule"}]}}`)
		defer f.Patch(node, `{"spec":{"taints":null}}`)
	}
	for _, name := range []string{"node1", "node2"} {
		f.Eventually(func() []string { return harness.Tree(f.Local.StoreDir(name)) }).ShouldNot(ContainElement(MatchRegexp(`^(blocks|journals)/.`)))
	}
	f.RenewStores("node1", "node2")
	f.open("pause")

	f.expectSum(job)
	f.Expect(f.runs("numbers")).To(HaveLen(6))
	f.SameLines(f.logs("first"), logs)
	f.Same(keeper.KeptOutput("a"), "p\nq\nr\ns\nt\nu\n")
	f.Same(f.start("second", cached).Succeeds().Result("kept"), first.Result("kept"))
	f.Expect(f.runs("kept")).To(HaveLen(6))
}

func TestARunningJobsSpentStagesGiveWay(t *testing.T) {
	f := exclusive(t)
	f.RenewStores(f.Local.Nodes()...)
	// Each stage stores 4 MB that do not compress, and all of them together are more than the stores hold.
	steps := "\n- {name: s0, count: 1, script: head -c 4000000 /dev/urandom}"
	for i := 1; i < 16; i++ {
		steps += fmt.Sprintf("\n- {name: s%d, from: [s%d], shuffle: {by: Single}, script: head -c 4000000 /dev/urandom}", i, i-1)
	}
	job := f.start("job", "steps:"+steps+"\n- {name: end, from: [s15], shuffle: {by: Single}, script: echo done, collect: true}")
	f.Same(job.Succeeds().Result("end"), "done\n")
}
