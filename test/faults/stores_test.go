package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/test/harness"
)

// ranOn counts the runs of "numbers" on a node, which is where they stored their blocks.
func (f fixture) ranOn(node string) int {
	return strings.Count(f.Get("gates/nodes"), node+"\n")
}

// startSum runs sumJob up to its pause, with blocks on more than one node, and returns the pausing pod.
func (f fixture) startSum() (*harness.Job, *corev1.Pod) {
	f.t.Helper()
	f.RenewStores(f.Local.Nodes()...)
	spec := strings.Replace(sumJob, "script: $GATE; seq 100", `script: $GATE; echo $NODE >>`+f.Dir+`/gates/nodes; seq 100`, 1)
	job := f.start("job", "podTemplate: {spec: {containers: [{name: task, env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}]}}"+spec, "numbers", "pause")
	f.awaitRun("numbers", 3)
	f.open("numbers")
	return job, f.awaitRun("pause", 1)
}

func TestOnlyLostBlocksAreMadeAgain(t *testing.T) {
	f := exclusive(t)
	job, _ := f.startSum()
	lost := f.ranOn("node2")
	f.Expect(lost).To(BeElementOf(1, 2, 3, 4))
	f.WipeStores("node2")
	f.open("pause")

	f.expectSum(job)
	f.Expect(f.runs("numbers")).To(HaveLen(6 + lost))
	f.Expect(job.Stage("numbers").Attempts).To(BeEquivalentTo(2))
	f.Eventually(f.Events).Should(ContainElement(ContainSubstring("lost")))
	f.Expect(job.Stage("numbers").Resubmissions).To(ConsistOf(HaveField("Why", ContainSubstring("node2"))))
	f.Expect(job.TaskSets()).To(ContainElement(HaveField("Status.LostOutputs", ContainElement(HaveField("Node", "node2")))))
}

func TestDamagedBlocksAreMadeAgain(t *testing.T) {
	f := exclusive(t)
	job, _ := f.startSum()
	disk := f.Local.StoreDir("node1")
	packs, err := filepath.Glob(filepath.Join(disk, "blocks", string(job.UID), "*", "pack"))
	f.Must(err)
	f.Expect(packs).NotTo(BeEmpty())
	for _, pack := range packs {
		content, err := os.ReadFile(pack)
		f.Must(err)
		for i := 0; i < len(content); i += 50 {
			content[i] ^= 1
		}
		f.Must(os.WriteFile(pack, content, 0o600))
	}
	f.open("pause")

	f.expectSum(job)
	f.Expect(len(f.runs("numbers"))).To(BeNumerically(">", 6))
}

func TestPowerCutCostsOnlyTheNodesWork(t *testing.T) {
	f := exclusive(t)
	job, pausing := f.startSum()
	node := pausing.Spec.NodeName
	lost := f.ranOn(node)
	for _, pod := range job.Pods() {
		if pod.Spec.NodeName == node {
			_ = f.Local.FreezePod(f.Key(pod.Name)) // An idle pod may have ended.
		}
	}
	f.Local.KillStore(node)
	f.Must(f.Local.SetNodeReady(t.Context(), node, false))
	defer func() {
		f.Local.StartStore(node)
		f.Must(f.Local.SetNodeReady(t.Context(), node, true))
		_ = f.Local.ThawPod(f.Key(pausing.Name))
	}()
	f.open("pause")

	f.expectSum(job)
	f.Expect(f.runs("numbers")).To(HaveLen(6 + lost))
	f.Expect(f.runs("pause")).To(HaveLen(2))
}

// One reader reads a parent before its blocks are lost, and another reads it afterwards. Both must publish the same rows.
func TestOnlyCommandsThatAreNotRepeatableRollReadersBack(t *testing.T) {
	f := exclusive(t)
	job := f.start("job", `
parallelism: 3
steps:
- {name: random, count: 2, script: od -An -N8 -tx8 /dev/urandom}
- {name: steady, count: 2, script: $GATE; echo "$MILLRACE_INDEX"}
- {name: early-random, from: [random], shuffle: {by: Single}, script: $GATE; cat, write: {path: "pvc://data/early-random"}}
- {name: early-steady, from: [steady], shuffle: {by: Single}, script: $GATE; cat, write: {path: "pvc://data/early-steady"}}
- {name: pause, count: 1, after: [early-random, early-steady], script: $GATE}
- {name: late, from: [random, steady], after: [pause], shuffle: {by: Single}, write: {path: "pvc://data/late"}}
`, "pause")
	f.awaitRun("pause", 1)
	f.WipeStores(f.Local.Nodes()...)
	f.open("pause")

	job.Succeeds()
	f.Same(f.Output("early-random")+f.Output("early-steady"), f.Output("late"))
	f.Expect(f.runs("steady")).To(HaveLen(4))
	f.Expect(f.runs("early-steady")).To(HaveLen(1))
	f.Expect(f.runs("early-random")).To(HaveLen(2))
}

func TestFullStoreIsNamed(t *testing.T) {
	f := exclusive(t)
	job := f.start("job", `
retry: {maxAttempts: 1}
steps:
- {name: flood, count: 1, script: head -c 20000000 /dev/urandom}
- {name: size, from: [flood], shuffle: {by: Single}, command: [wc, -c]}
`)
	f.Eventually(func() string { return job.Get().Status.Reason }).Should(Equal("StoreFull"))
	job.Delete()
}

func TestFaultsChangeNoByte(t *testing.T) {
	f := exclusive(t)
	f.RenewStores(f.Local.Nodes()...)
	const spec = `
parallelism: 3
steps:
- {name: rows, count: 4, script: 'seq 3000 | awk -v task="$MILLRACE_INDEX" "{ print \$1 % 97, task, \$1 }"'}
- {name: spread, from: [rows], shuffle: {by: RoundRobin, partitions: 3}}
- {name: ranged, from: [spread], shuffle: {by: Range, separator: " ", partitions: 3}}
- {name: last, from: [ranged], shuffle: {by: Hash, separator: " ", key: [2], partitions: 4}, script: $GATE; cat, write: {path: "pvc://data/OUT"}}
`
	f.start("undisturbed", strings.Replace(spec, "OUT", "undisturbed", 1)).Succeeds()
	job := f.start("disturbed", strings.Replace(spec, "OUT", "disturbed", 1), "last")
	pod := f.awaitRun("last", 4+3)
	f.WipeStores("node1", "node3")
	f.Must(f.Local.EndPod(f.Key(pod.Name), local.Evicted))
	f.open("last")

	f.Expect(job.Succeeds().Stage("ranged").Attempts).To(BeNumerically(">", 1))
	f.Expect(strings.Count(f.Output("undisturbed"), "\n")).To(Equal(12000))
	f.Same(f.Output("disturbed"), f.Output("undisturbed"))
}
