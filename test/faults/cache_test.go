package faults

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

const cachedJob = `
parallelism: 3
steps:
- {name: source, count: 3, script: $GATE; echo "$MILLRACE_INDEX"}
- {name: kept, from: [source], shuffle: {by: Each}, script: $GATE; cat, cache: {ttl: 1h}}
- {name: reader, from: [kept], shuffle: {by: Single}, collect: true}
`

// runCached runs a variant of cachedJob from start to deletion, and returns how often its cached command ran.
func (r rig) runCached(edits ...string) int {
	r.t.Helper()
	before := len(r.runs("kept"))
	job := r.start("job", strings.NewReplacer(edits...).Replace(cachedJob)).Succeeds()
	r.Same(job.Result("reader"), "0\n1\n2\n")
	ran := len(r.runs("kept")) - before
	if ran == 0 {
		r.Expect(job.Stage("source").Phase).To(Equal(v1alpha1.PhaseSkipped))
		r.Expect(job.Stage("kept").Phase).To(Equal(v1alpha1.PhaseSkipped))
	}
	job.Delete()
	return ran
}

func (r rig) caches() []v1alpha1.Cache {
	var caches v1alpha1.CacheList
	r.Must(r.Client.List(r.t.Context(), &caches, client.InNamespace(r.Name)))
	return caches.Items
}

// holders returns the nodes whose disks hold blocks of a scope.
func (r rig) holders(scope string) (nodes []string) {
	for _, node := range r.Local.Nodes() {
		if slices.ContainsFunc(harness.Tree(r.Local.StoreDir(node)), func(path string) bool { return strings.Contains(path, scope) }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func TestCacheHitsOnlyTheSameWork(t *testing.T) {
	r := beside(t)
	r.Expect(r.runCached()).To(Equal(3))
	r.Expect(r.runCached("{by: Single}", "{by: Range}")).To(BeZero(), "another reader")
	r.Expect(r.runCached("$GATE; cat", "$GATE; cat -")).To(Equal(3), "another command")
	r.Expect(r.runCached("$GATE; echo", "$GATE;  echo")).To(Equal(3), "another parent")
	r.Expect(r.runCached("parallelism: 3", "parallelism: 3\nimage: other:1")).To(Equal(3), "another image")
}

func TestDroppedCacheIsFreedAndMissed(t *testing.T) {
	r := beside(t)
	r.runCached()
	cache := r.caches()[0]
	r.Expect(r.holders(cache.Spec.Output.Scope)).NotTo(BeEmpty())
	r.Must(r.Client.Delete(t.Context(), &cache))
	r.Eventually(r.holders).WithArguments(cache.Spec.Output.Scope).Should(BeEmpty())
	r.Expect(r.runCached()).To(Equal(3))
}

func TestCacheExpires(t *testing.T) {
	r := beside(t)
	r.start("job", strings.Replace(cachedJob, "1h", "5s", 1))
	var caches []v1alpha1.Cache
	r.Eventually(func() []v1alpha1.Cache { caches = r.caches(); return caches }).Should(HaveLen(1))
	r.Eventually(r.caches).Should(BeEmpty())
	r.Eventually(r.holders).WithArguments(caches[0].Spec.Output.Scope).Should(BeEmpty())
}

func TestCacheSurvivesRestartAndLosesOnlyWhatIsLost(t *testing.T) {
	r := alone(t)
	first := r.start("job", cachedJob, "kept")
	node := r.awaitRun("kept", 3).Spec.NodeName
	var lost int
	for run := range 3 {
		if r.awaitRun("kept", run+1).Spec.NodeName == node {
			lost++
		}
	}
	r.Expect(lost).To(BeNumerically("<", 3))
	r.open("kept")
	first.Succeeds().Delete()

	r.Local.KillOperator()
	r.Local.StartOperator()
	r.Expect(r.runCached()).To(BeZero())
	r.WipeStores(node)
	r.Expect(r.runCached()).To(Equal(lost))
}
