package behaviour

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestCacheByInputRunsOnlyWhatIsNew(t *testing.T) {
	ns := harness.New(t)
	put := func(from, to int) {
		for i := from; i < to; i++ {
			ns.Put(fmt.Sprintf("in/%03d", i*7%1000), fmt.Sprintln(i))
		}
	}
	runs := 0
	start := func(partitions int) *harness.Job {
		runs++
		return ns.Apply(harness.Manifest(fmt.Sprint("run", runs), fmt.Sprintf(`
parallelism: 2
slotsPerPod: 2
keepGoing: true
retry: {maxAttempts: 1}
steps:
- {name: kept, read: {paths: ["pvc://data/in"]}, script: 'grep -v bad; echo ${MILLRACE_INDEX:-} >&2', cache: {per: Input}}
- {name: sorted, from: [kept], shuffle: {by: Range, partitions: %d}, collect: true}`, partitions)))
	}
	expectRun := func(partitions, launched int) {
		t.Helper()
		job := start(partitions).Succeeds()
		ns.Same(job.Result("sorted"), ns.Shell("cat in/* | LC_ALL=C sort"))
		stage := job.Stage("kept")
		ns.Expect([]int{int(stage.Launched), int(stage.Reused)}).To(Equal([]int{launched, int(stage.Tasks) - launched}))
		ns.Expect(job.Stages()[1].Status.Tasks).To(BeEquivalentTo(2), "the tasks that shuffle the cached blocks")
	}
	put(0, 200)
	ns.Put("in/bad", "bad\n")
	start(1).Fails(wire.ReasonCommandFailed, "pvc://data/in/bad")

	ns.Shell("rm in/bad; ls")
	put(200, 210)
	expectRun(1, 10)
	ns.Shell("touch in/*; echo x >other; touch -r in/007 other; cp -p other in/007; rm in/014; ls")
	expectRun(2, 1)
	// The first Cache has been emptied, and the second keeps only the blocks of the two files that are gone.
	ns.Eventually(func() ([]v1alpha1.Cache, error) {
		var caches v1alpha1.CacheList
		err := ns.Client.List(t.Context(), &caches, client.InNamespace(ns.Name))
		return caches.Items, err
	}).Should(HaveLen(2))
}

func TestCacheByInputFollowsParentsAndBroadcasts(t *testing.T) {
	ns := harness.New(t)
	for i, run := range []struct {
		items, rate, want string
		launched          int
	}{{"a, b", "1", "a1\nb1\n", 2}, {"c, b, b, a", "1", "c1\nb1\nb1\na1\n", 1}, {"a", "2", "a2\n", 1}} {
		job := ns.Apply(harness.Manifest(fmt.Sprint("run", i), fmt.Sprintf(`
steps:
- {name: rate, items: ["%s"]}
- {name: words, items: [%s], command: [cat]}
- {name: kept, from: [words], broadcast: [rate], script: 'echo $(cat)$(cat $MILLRACE_INPUTS/rate)', cache: {per: Input}, collect: true}`,
			run.rate, run.items))).Succeeds()
		ns.Same(job.Result("kept"), run.want)
		ns.Expect(job.Stage("kept").Launched).To(BeEquivalentTo(run.launched))
	}
}
