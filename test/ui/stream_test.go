//go:build ui

package ui

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/web"
	"github.com/millrace-dev/millrace/test/harness"
)

// A file's first line says how long its batch works, or is the cause of its failure.
const paced = `
parallelism: 1
steps:
- name: work
  read: {paths: ["pvc://data/in"], onlyNew: true, maxFilesPerBatch: 1}
  script: read -r first; echo "read $first" >&2; sleep "$first" || exit 3
  fatalExitCodes: [3]`

func TestAStreamIsOneRowAndHasItsPage(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	ns := harness.Alone(t)
	stream := ns.StartStream("every: 200ms\nhistory: 5\ncheckpoint: pvc://data/checkpoint", paced)
	ns.Drop("in/first", "0\n")
	stream.Publishes(1)
	ns.Start(`steps: [{name: a, count: 1}]`).Succeeds()
	b := openBrowser(t, serve(t, ns))
	b.shows("td a", Equal("stream\njob"))
	b.looksRight("streams")
	b.click("#streams a")
	b.shows("#batches", Equal("1 batch"))

	for i := range 24 {
		ns.Drop(fmt.Sprintf("in/%02d", i), map[bool]string{false: "0\nmore\n", true: "2\n"}[i == 15])
	}
	b.shows("#batches", Equal("25 batches")) // The status has only 20.
	b.shows("#slow", MatchRegexp(`Batch 16.*a task of work took [2-9]`))
	b.shows(".title", And(ContainSubstring("25 batches published"), ContainSubstring("lag 0")))
	b.looksRight("stream")
	x, y := b.pixelOf("running")
	b.mouse("Moved", x, y, 0)
	b.shows("#tip", MatchRegexp(`(?s)^batch \d+: .*listing .*, publishing `))

	b.click("#jobs a")
	b.shows("h1", Equal("stream-24"))
	b.shows(".graph .state", Equal("Succeeded"))
	b.shows(".log", ContainSubstring("read 0"))
	b.click(".title a")

	ns.Drop("in/last", markup+"\n")
	b.shows(".title .phase", Equal("Stalled"))
	b.shows(".message", ContainSubstring(markup))
	b.shows("#jobs", ContainSubstring(markup))
	b.Expect(b.evaluate(`document.querySelectorAll("main img, main b").length`)).To(Equal("0"))
	b.looksRight("stalled")
	b.click(".message a")
	b.shows(".answer", And(ContainSubstring("Step work failed"), ContainSubstring("in/last")))
}

// endlessStream publishes 400 batches between any two polls.
type endlessStream struct {
	web.Source
	published *atomic.Int64
}

func (e endlessStream) Stream(_ context.Context, _, name string) (*v1alpha1.Stream, []v1alpha1.Job, error) {
	status := v1alpha1.StreamStatus{Phase: v1alpha1.PhaseRunning, Batches: e.published.Add(400)}
	for n := status.Batches - 400; n < status.Batches; n++ {
		status.Recent = append(status.Recent, v1alpha1.BatchReport{
			Batch: n, Job: fmt.Sprint("s-", n), Started: metav1.NewMicroTime(time.Unix(n, 0)), Records: 900 + n%200,
			Millis: 70 + n%30, ListingMillis: 10, RunningMillis: 40 + n%30, PublishingMillis: 20,
		})
	}
	return &v1alpha1.Stream{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}, nil, nil
}

func TestAStreamsPageIsBounded(t *testing.T) {
	b := openBrowser(t, serveSource(t, endlessStream{published: &atomic.Int64{}})+"#default/mstream/s")
	b.shows(".title", MatchRegexp(`[2-9],\d00 batches published`))
	b.shows("#batches", Equal("1,000 batches"))
	b.screenshot("endless")
	for _, part := range []string{"listing", "running", "publishing"} { // Those of a real batch may be too short to see.
		b.pixelOf(part)
	}
}
