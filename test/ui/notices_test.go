//go:build ui

package ui

import (
	"context"
	"net/url"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestThePageSaysThatItsJobIsDeletedOrReplaced(t *testing.T) {
	const spec = `steps: [{name: nap, items: [first, second], script: 'sleep 600'}]`
	ns := harness.Alone(t)
	job := ns.Start(spec)
	b := openJob(t, ns, job)
	b.shows("#attempts", Equal("2 attempts"))
	b.click(".stage")
	b.fill("#tasks input", "second")
	b.shows("#task-count", Equal("1 task of nap"))
	b.click("#tasks td button")
	b.click(`[aria-label="Zoom in"]`)
	x, y := b.middleOf("canvas")
	b.mouse("Pressed", x, y, 1)
	b.mouse("Moved", x+50, y, 0)
	b.mouse("Released", x+50, y, 1)
	b.shows("#unzoom, #task-details h2", Equal("Zoom out\nTask 1 of nap"))

	// The page is offline meanwhile, so that it never sees the time between the two jobs.
	b.outage = true
	b.setOffline(true)
	b.shows("#trouble", ContainSubstring("stale"))
	job.Delete()
	job = ns.Start(spec)
	b.setOffline(false)
	b.shows(".notice", ContainSubstring("has been replaced"))
	b.shows("#task-count, #graph-zoom, #unzoom, #task-details, .chosen", Equal("100%\n2 tasks"))
	b.looksRight("replaced")

	job.Delete()
	b.shows(".title .phase", Equal("Deleted"))
	b.shows("main", And(ContainSubstring("This job has been deleted"), Not(ContainSubstring("Running"))))
	b.looksRight("deleted")
}

func (b *browser) setOffline(offline bool) {
	b.call("Network.enable", `{}`)
	b.call("Network.emulateNetworkConditions", `{"offline": %t, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}`, offline)
}

// hangingCluster answers no request while it hangs, and counts those that wait.
type hangingCluster struct {
	madeUpJob
	hangs                    atomic.Bool
	waiting, abandoned, most atomic.Int64
}

func (h *hangingCluster) Job(ctx context.Context, namespace, name string) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	if !h.hangs.Load() {
		return h.madeUpJob.Job(ctx, namespace, name)
	}
	h.most.Store(max(h.most.Load(), h.waiting.Add(1)))
	<-ctx.Done()
	h.waiting.Add(-1)
	h.abandoned.Add(1)
	return nil, nil, ctx.Err()
}

func TestAPageIsStaleWhileTheAPIServerHangs(t *testing.T) {
	source := &hangingCluster{}
	b := openBrowser(t, serveSource(t, source)+"#default/job")
	b.shows("#task-count", Equal("0 tasks"))
	b.outage = true
	source.hangs.Store(true)
	b.showsWhole("#trouble", And(ContainSubstring("This page is stale"), ContainSubstring("API server is not answering")))
	b.shows("h1", Equal("job"))
	b.looksRight("stale")
	b.Eventually(source.abandoned.Load).Should(BeNumerically(">", 0))
	b.Expect(source.most.Load()).To(BeNumerically("<=", 3), "one request each for the job, its tasks and its log")
	source.hangs.Store(false)
	b.shows("#trouble", BeEmpty())
}

func TestAnOldAddressSaysHowToGetBackIn(t *testing.T) {
	ns := harness.Alone(t)
	bookmark, stop := startUI(t, ns)
	b := openBrowser(t, bookmark)
	b.shows("#jobs", ContainSubstring("0 jobs"))
	b.outage = true
	stop()
	b.shows("#trouble", ContainSubstring("millrace ui is not answering"))

	address, err := url.Parse(bookmark)
	ns.Must(err)
	fresh, _ := startUI(t, ns, "--port", address.Port())
	b.shows("#trouble", ContainSubstring("Open the address that it printed"))
	b.visit(bookmark)
	b.shows("body", And(ContainSubstring("millrace ui"), ContainSubstring("secret"), Not(ContainSubstring("jobs"))))
	b.Expect(fresh).NotTo(ContainSubstring(address.Path))
	b.screenshot("bookmark")
	b.visit(fresh)
	b.shows("#jobs", ContainSubstring("0 jobs"))
}
