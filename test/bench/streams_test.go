//go:build e2e

package bench

import (
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

const (
	streamFiles = 110
	// warmUp is how many batches are left out of the figures, as the peer leaves them out.
	warmUp = 10

	backToBack = "every: 0s\ncheckpoint: pvc://data/out/checkpoint"
	// onePod has as many slots as the machine has cores, like the peer's local[2].
	onePod = "parallelism: 2\nslotsPerPod: 2\n"

	relaySteps = `
steps:
- {name: lines, read: {paths: ["pvc://data/in"], onlyNew: true, maxFilesPerBatch: 1}, write: {path: "pvc://data/out/data", append: true}}`

	totalsSteps = `
steps:
- {name: new, read: {paths: ["pvc://data/in"], onlyNew: true, maxFilesPerBatch: 1}, command: [awk, '{ print $1 "\t" 1 }']}
- {name: before, previous: totals}
- name: totals
  from: [before, new]
  shuffle: {by: Hash}
  command: [awk, '{ n[$1] += $2 } END { for (k in n) print k "\t" n[k] }']
  write: {path: "pvc://data/out/data", overwrite: true}`
)

func TestRelay(t *testing.T) {
	compareStreams(t, "relay", relaySteps, `cat out/data/part-* | sort | uniq -c | awk '{ print $2 "\t" $1 }'`)
}

func TestTotals(t *testing.T) { compareStreams(t, "totals", totalsSteps, `sort out/data/part-*`) }

// compareStreams times batches that take one file each. counts prints each key's count in the output.
func compareStreams(t *testing.T, workload, steps, counts string) {
	ns := alone(t)
	ns.Shell(fmt.Sprintf(`mkdir in; for i in $(seq -w %d); do seq -f key%%g 1000 >in/$i; done; echo done`, streamFiles))
	for range *rounds {
		reset(ns)
		watched := watchBatches(t, ns)
		stream := ns.StartStream(backToBack, onePod+steps)
		reports := watched.until(streamFiles)
		watched.changes.Stop()
		stream.Delete()
		ns.Same(ns.Shell(counts), ns.Shell(fmt.Sprintf(`seq -f 'key%%g	%d' 1000 | sort`, streamFiles)))
		t.Logf("Millrace: %s", describeBatches(reports[warmUp:]))
		for _, peer := range peers {
			reset(ns)
			command := append(strings.Fields(peer), workload, peerPath(ns, "in"), peerPath(ns, "out"))
			output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
			_, figures, found := strings.Cut(string(output), "batch_millis ")
			if err != nil || !found {
				t.Fatalf("the peer failed: %v\n%s", err, output)
			}
			t.Logf("%s: %s", path.Base(peer), strings.SplitN(figures, "\n", 2)[0])
		}
	}
}

// batchWatch follows the status of a namespace's one Stream, which costs it less than polling would.
type batchWatch struct {
	ns      *harness.Namespace
	changes watch.Interface
	next    int64
}

func watchBatches(t *testing.T, ns *harness.Namespace) *batchWatch {
	changes, err := ns.Client.Watch(t.Context(), &v1alpha1.StreamList{}, client.InNamespace(ns.Name))
	ns.Must(err)
	return &batchWatch{ns: ns, changes: changes}
}

// until waits until so many batches are published, and returns the reports that it has not returned before.
func (w *batchWatch) until(batches int) (reports []v1alpha1.BatchReport) {
	for w.next < int64(batches) {
		change, open := <-w.changes.ResultChan()
		w.ns.Expect(open).To(BeTrue(), "the API server has ended the watch")
		status := change.Object.(*v1alpha1.Stream).Status
		w.ns.Expect(status.Phase).NotTo(Equal(v1alpha1.PhaseStalled), status.Message)
		for _, report := range status.Recent {
			if report.Batch >= w.next {
				reports, w.next = append(reports, report), report.Batch+1
			}
		}
	}
	return reports
}

// describeBatches times a batch from its start to that of the next, so that nothing in between is left out.
func describeBatches(reports []v1alpha1.BatchReport) string {
	var whole, listing, running, publishing times
	for i, report := range reports[:len(reports)-1] {
		if next := reports[i+1]; next.Batch == report.Batch+1 {
			whole = append(whole, float64(next.Started.Sub(report.Started.Time))/float64(time.Millisecond))
		}
		listing, running = append(listing, float64(report.ListingMillis)), append(running, float64(report.RunningMillis))
		publishing = append(publishing, float64(report.PublishingMillis))
	}
	slowest := slices.Sorted(slices.Values(whole))[len(whole)*99/100]
	return fmt.Sprintf("median %.0f p99 %.0f (%.2f times), over %d batches; listing %.0f, running %.0f, publishing %.0f",
		whole.median(), slowest, slowest/whole.median(), len(whole), listing.median(), running.median(), publishing.median())
}
