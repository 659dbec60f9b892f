//go:build e2e

// Package upgrade installs the released commit on a real cluster, leaves Jobs in every state, and
// upgrades to the working tree. Its manifests are what a user of the release could have written.
// Run it with `make test-upgrade`.
package upgrade

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	finishedSpec = `
steps:
- {name: rows, count: 3, script: 'echo "making row $MILLRACE_INDEX" >&2; echo "row $MILLRACE_INDEX"', write: {path: "pvc://data/rows"}}
- {name: total, from: [rows], shuffle: {by: Single}, command: [wc, -l], collect: true}`
	failedSpec = `
retry: {maxAttempts: 1}
steps: [{name: doomed, count: 1, script: 'echo "out of luck" >&2; exit 3'}]`
	// This Job's rows hold the time, so only the same blocks can give the same result.
	cachedSpec = `
steps:
- {name: stamps, items: [a, b, c], script: 'echo "$MILLRACE_ITEM $(date +%s%N)"', cache: {ttl: 1h}}
- {name: all, from: [stamps], shuffle: {by: Single}, collect: true}`
)

func TestUpgrade(t *testing.T) {
	installer := newInstaller(t)
	release, next := installer.buildRelease(), installer.buildWorkingTree()
	installer.install(release)

	var examplesGave map[string]string
	if !t.Run("the examples run under the release", func(t *testing.T) { examplesGave = installer.runExamples(t, release) }) {
		return
	}
	ns := harness.Alone(t)
	finished, failed := ns.Apply(harness.Manifest("finished", finishedSpec)), ns.Apply(harness.Manifest("failed", failedSpec))
	cached, running := ns.Apply(harness.Manifest("cached", cachedSpec)), runningJobs()
	for _, job := range running {
		job.start(ns)
	}
	finished.Succeeds()
	cached.Succeeds()
	onCache, halfDone := startOnCache(ns), failHalfway(ns)
	failed.Fails(wire.ReasonCommandFailed, "out of luck")
	for _, job := range running {
		job.reachesTheGate(ns)
	}
	ended := []*harness.Job{finished, failed, cached}
	var records []record
	for _, job := range ended {
		ns.Eventually(job.Pods).Should(BeEmpty())
		records = append(records, recordOf(job))
	}
	caches := cachesOf(t, ns)
	ns.Expect(caches).To(HaveLen(1))

	installer.install(next)

	t.Log("The running Jobs go on.")
	for _, job := range running {
		job.stillWaits(t.Context(), ns)
	}
	ns.Put("open", "")
	for _, job := range running {
		job.finishesExactly(ns)
	}
	finishesOnCache(ns, onCache, cached)

	t.Log("The Jobs that had ended are as they were.")
	for i, job := range ended {
		ns.Expect(recordOf(job)).To(BeComparableTo(records[i]), job.Name)
	}
	ns.Same(finished.Result("total"), "3\n")
	ns.Same(ns.Output("rows"), "row 0\nrow 1\nrow 2\n")
	ns.SameLines(logsOf(t, ns, finished), "making row 0\nmaking row 1\nmaking row 2\n")
	ns.Expect(logsOf(t, ns, failed, "--failed")).To(ContainSubstring("out of luck"))

	t.Log("A new Job reads the release's cache.")
	ns.Expect(cachesOf(t, ns)).To(BeComparableTo(caches))
	reader := ns.Apply(harness.Manifest("reader", cachedSpec)).Succeeds()
	ns.Expect(reader.Stage("stamps").Phase).To(Equal(v1alpha1.PhaseSkipped))
	ns.Same(reader.Result("all"), cached.Result("all"))

	t.Log("A Job that failed under the release is resumed.")
	resumed := resumeHalfDone(ns, halfDone)

	t.Log("All of it can be deleted.")
	for _, job := range append(ended, reader, onCache, halfDone, resumed) {
		job.Delete()
	}
	for _, job := range running {
		job.Delete()
	}
	ns.Must(ns.Client.DeleteAllOf(t.Context(), &v1alpha1.Cache{}, client.InNamespace(ns.Name)))
	ns.Expect(cachesOf(t, ns)).To(BeEmpty())
	ns.Expect(ns.Files()).NotTo(ContainElement(ContainSubstring(".millrace-")))

	t.Run("the release's examples give the same output", func(t *testing.T) {
		g, gave := NewWithT(t), installer.runExamples(t, release)
		g.Expect(slices.Sorted(maps.Keys(gave))).To(Equal(slices.Sorted(maps.Keys(examplesGave))))
		for name, want := range examplesGave {
			if gave[name] != want {
				t.Errorf("%s was\n%.500q\nand is now\n%.500q", name, want, gave[name])
			}
		}
	})
}

// record is everything that the API holds about a Job.
type record struct {
	Spec        v1alpha1.JobSpec
	Status      v1alpha1.JobStatus
	StageSpecs  []v1alpha1.StageSpec
	StageStates []v1alpha1.StageStatus
}

func recordOf(job *harness.Job) record {
	object := job.Get()
	r := record{Spec: object.Spec, Status: object.Status}
	for _, stage := range job.Stages() {
		r.StageSpecs, r.StageStates = append(r.StageSpecs, stage.Spec), append(r.StageStates, stage.Status)
	}
	return r
}

func cachesOf(t *testing.T, ns *harness.Namespace) map[string]v1alpha1.CacheSpec {
	var list v1alpha1.CacheList
	ns.Must(ns.Client.List(t.Context(), &list, client.InNamespace(ns.Name)))
	caches := map[string]v1alpha1.CacheSpec{}
	for _, cache := range list.Items {
		caches[cache.Name] = cache.Spec
	}
	return caches
}

func logsOf(t *testing.T, ns *harness.Namespace, job *harness.Job, flags ...string) string {
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	args := append([]string{"millrace", "logs", "--kubeconfig", ns.Kubeconfig, "-n", ns.Name, "--prefix=false", job.Name}, flags...)
	ns.Expect(cli.Run(t.Context(), args, streams)).To(BeZero(), stderr.String())
	return stdout.String()
}
