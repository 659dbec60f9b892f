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
func (r rig) ranOn(node string) int {
	return strings.Count(r.Get("gates/nodes"), node+"\n")
}

// startSum runs sumJob up to its pause, with blocks on more than one node, and returns the pausing pod.
func (r rig) startSum() (*harness.Job, *corev1.Pod) {
	r.t.Helper()
	r.RenewStores(r.Local.Nodes()...)
	spec := strings.Replace(sumJob, "script: $GATE; seq 100", `script: $GATE; echo $NODE >>`+r.Dir+`/gates/nodes; seq 100`, 1)
	job := r.start("job", "podTemplate: {spec: {containers: [{name: task, env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}]}}"+spec, "numbers", "pause")
	r.awaitRun("numbers", 3)
	r.open("numbers")
	return job, r.awaitRun("pause", 1)
}

func TestOnlyLostBlocksAreMadeAgain(t *testing.T) {
	r := alone(t)
	job, _ := r.startSum()
	lost := r.ranOn("node2")
	r.Expect(lost).To(BeElementOf(1, 2, 3, 4))
	r.WipeStores("node2")
	r.open("pause")

	r.expectSum(job)
	r.Expect(r.runs("numbers")).To(HaveLen(6 + lost))
	r.Expect(job.Stage("numbers").Attempts).To(BeEquivalentTo(2))
	r.Eventually(r.events).Should(ContainElement(ContainSubstring("lost")))
}

func TestDamagedBlocksAreMadeAgain(t *testing.T) {
	r := alone(t)
	job, _ := r.startSum()
	disk := r.Local.StoreDir("node1")
	packs, err := filepath.Glob(filepath.Join(disk, "blocks", string(job.UID), "*", "pack"))
	r.Must(err)
	r.Expect(packs).NotTo(BeEmpty())
	for _, pack := range packs {
		content, err := os.ReadFile(pack)
		r.Must(err)
		for i := 0; i < len(content); i += 50 {
			content[i] ^= 1
		}
		r.Must(os.WriteFile(pack, content, 0o600))
	}
	r.open("pause")

	r.expectSum(job)
	r.Expect(len(r.runs("numbers"))).To(BeNumerically(">", 6))
}

func TestPowerCutCostsOnlyTheNodesWork(t *testing.T) {
	r := alone(t)
	job, pausing := r.startSum()
	node := pausing.Spec.NodeName
	lost := r.ranOn(node)
	for _, pod := range job.Pods() {
		if pod.Spec.NodeName == node {
			_ = r.Local.FreezePod(r.Key(pod.Name)) // An idle pod may have ended.
		}
	}
	r.Local.KillStore(node)
	r.Must(r.Local.SetNodeReady(t.Context(), node, false))
	defer func() {
		r.Local.StartStore(node)
		r.Must(r.Local.SetNodeReady(t.Context(), node, true))
		_ = r.Local.ThawPod(r.Key(pausing.Name))
	}()
	r.open("pause")

	r.expectSum(job)
	r.Expect(r.runs("numbers")).To(HaveLen(6 + lost))
	r.Expect(r.runs("pause")).To(HaveLen(2))
}

// Two readers see one parent, before and after its blocks are lost. They must publish the same.
func TestOnlyCommandsThatAreNotRepeatableRollReadersBack(t *testing.T) {
	r := alone(t)
	job := r.start("job", `
parallelism: 3
steps:
- {name: random, count: 2, script: od -An -N8 -tx8 /dev/urandom}
- {name: steady, count: 2, script: $GATE; echo "$MILLRACE_INDEX"}
- {name: early-random, from: [random], shuffle: {by: Single}, script: $GATE; cat, write: {path: "pvc://data/early-random"}}
- {name: early-steady, from: [steady], shuffle: {by: Single}, script: $GATE; cat, write: {path: "pvc://data/early-steady"}}
- {name: pause, count: 1, after: [early-random, early-steady], script: $GATE}
- {name: late, from: [random, steady], after: [pause], shuffle: {by: Single}, write: {path: "pvc://data/late"}}
`, "pause")
	r.awaitRun("pause", 1)
	r.WipeStores(r.Local.Nodes()...)
	r.open("pause")

	job.Succeeds()
	r.Same(r.Output("early-random")+r.Output("early-steady"), r.Output("late"))
	r.Expect(r.runs("steady")).To(HaveLen(4))
	r.Expect(r.runs("early-steady")).To(HaveLen(1))
	r.Expect(r.runs("early-random")).To(HaveLen(2))
}

func TestFullStoreIsNamed(t *testing.T) {
	r := alone(t)
	job := r.start("job", `
retry: {maxAttempts: 1}
steps:
- {name: flood, count: 1, script: head -c 20000000 /dev/urandom}
- {name: size, from: [flood], shuffle: {by: Single}, command: [wc, -c]}
`)
	r.Eventually(func() string { return job.Get().Status.Reason }).Should(Equal("StoreFull"))
	job.Delete()
}

func TestFaultsChangeNoByte(t *testing.T) {
	r := alone(t)
	r.RenewStores(r.Local.Nodes()...)
	const spec = `
parallelism: 3
steps:
- {name: rows, count: 4, script: 'seq 3000 | awk -v task="$MILLRACE_INDEX" "{ print \$1 % 97, task, \$1 }"'}
- {name: spread, from: [rows], shuffle: {by: RoundRobin, partitions: 3}}
- {name: ranged, from: [spread], shuffle: {by: Range, separator: " ", partitions: 3}}
- {name: last, from: [ranged], shuffle: {by: Hash, separator: " ", key: [2], partitions: 4}, script: $GATE; cat, write: {path: "pvc://data/OUT"}}
`
	r.start("calm", strings.Replace(spec, "OUT", "calm", 1)).Succeeds()
	job := r.start("shaken", strings.Replace(spec, "OUT", "shaken", 1), "last")
	pod := r.awaitRun("last", 4+3)
	r.WipeStores("node1", "node3")
	r.Must(r.Local.EndPod(r.Key(pod.Name), local.Evicted))
	r.open("last")

	r.Expect(job.Succeeds().Stage("ranged").Attempts).To(BeNumerically(">", 1))
	r.Expect(strings.Count(r.Output("calm"), "\n")).To(Equal(12000))
	r.Same(r.Output("shaken"), r.Output("calm"))
}
