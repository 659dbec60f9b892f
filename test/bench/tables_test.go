//go:build e2e

package bench

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/test/harness"
)

// The floor of these workloads is reading their input once. Their mark is DuckDB, given as a peer.

const (
	totalsStep = `
- {name: totals, from: [orders], shuffle: {aggregate: [{op: Count}, {op: Sum, field: 2}]}, write: {path: "pvc://data/out", overwrite: true}}`
	scanSteps = harness.NoImage + `
steps:
- {name: orders, read: {paths: ["pvc://data/%s"], format: Parquet, columns: [customer, cents]}}` + totalsStep
	convertSteps = harness.NoImage + `
steps:
- name: orders
  read: {paths: ["pvc://data/%s"], format: CSV, columns: [id, day, customer, sku, quantity, cents, note]}
  write:
    path: "pvc://data/%s"
    format: Parquet
    columns: [{name: id, type: Int}, {name: day}, {name: customer}, {name: sku}, {name: quantity, type: Int}, {name: cents, type: Int}, {name: note}]`
)

func tableComparison(ns *harness.Namespace, workload, spec string, check func()) comparison {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "data"}}
	await(ns, claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	return comparison{
		spec: spec, floor: func() { ns.Shell(`cat in/* >/dev/null; echo done`) }, check: func(*harness.Job) { check() },
		peerArgs: []string{workload, peerPath(ns, "in"), peerPath(ns, "out")},
	}
}

func TestCount(t *testing.T) {
	ns := alone(t)
	counts, words := map[string]int{}, wordLines()
	generate(ns, *megabytes, func(line []byte) []byte {
		line = words(line)
		for word := range strings.SplitSeq(string(line), " ") {
			counts[word]++
		}
		return line
	})
	var want strings.Builder
	for word, count := range counts {
		fmt.Fprintf(&want, "%s\t%d\n", word, count)
	}
	tableComparison(ns, "words", `
steps:
- {name: words, read: {paths: ["pvc://data/in"]}, command: [tr, " ", '\n']}
- {name: counts, from: [words], shuffle: {aggregate: [{op: Count}]}, write: {path: "pvc://data/out"}}`,
		func() { ns.SameLines(ns.Output("out"), want.String()) }).run(t, ns)
}

func TestGroup(t *testing.T) {
	ns := alone(t)
	want := generateOrders(ns, "in")
	tableComparison(ns, "group", harness.NoImage+`
steps:
- {name: orders, read: {paths: ["pvc://data/in"], format: CSV, columns: [customer, cents]}}`+totalsStep,
		func() { ns.SameLines(ns.Output("out"), want) }).run(t, ns)
}

func TestConvert(t *testing.T) {
	ns := alone(t)
	want := generateOrders(ns, "in")
	tableComparison(ns, "convert", fmt.Sprintf(convertSteps, "in", "out"), func() {
		t.Logf("the parts take %s", strings.TrimSpace(ns.Shell("mv out converted; du -sm converted | cut -f1"))+" MiB")
		ns.Apply(harness.Manifest("check", fmt.Sprintf(scanSteps, "converted"))).Succeeds().Delete()
		ns.SameLines(ns.Output("out"), want)
		ns.Shell("rm -r converted; echo done")
	}).run(t, ns)
}

// TestScan reads what the first peer's convert has written, or else Millrace's. It also reports the time that is left
// once the pod has started.
func TestScan(t *testing.T) {
	ns := alone(t)
	want := generateOrders(ns, "csv")
	if len(peers) > 0 {
		runPeer(t, peers[0], []string{"convert", peerPath(ns, "csv"), peerPath(ns, "in")})
	} else {
		ns.Start(capacity() + fmt.Sprintf(convertSteps, "csv", "in")).Succeeds().Delete()
	}
	spec := fmt.Sprintf(scanSteps, "in")
	var batches times
	tableComparison(ns, "scan", spec, func() {
		ns.SameLines(ns.Output("out"), want)
		// Only a Stream reports how long it has waited for pods. Its first batch finds a pod that is as cold as a Job's.
		reset(ns)
		stream := ns.StartStream("every: 1h", capacity()+strings.TrimSpace(spec))
		report := stream.Publishes(1).Recent[0]
		batches = append(batches, float64(report.Millis-report.WaitingMillis)/1000)
		stream.Delete()
		ns.SameLines(ns.Output("out"), want)
	}).run(t, ns)
	t.Logf("without pod start-up %s", batches)
}

// generateOrders fills a folder with CSV files, and returns each customer's count of orders and sum of cents. Customers
// are drawn by Zipf's law from a million, and one note in fifty is in quotes, with a comma and a line break.
func generateOrders(ns *harness.Namespace, folder string) string {
	random := rand.New(rand.NewPCG(1, 3))
	customers, totals, id := rand.NewZipf(random, 1.1, 2, 1_000_000-1), map[uint64][2]int{}, 0
	for i := range inputFiles {
		name := fmt.Sprintf("%s/%d.csv", folder, i)
		ns.Put(name, "id,day,customer,sku,quantity,cents,note\n")
		file, err := os.OpenFile(filepath.Join(ns.Dir, name), os.O_WRONLY|os.O_APPEND, 0)
		ns.Must(err)
		out := bufio.NewWriterSize(file, 1<<20)
		for left := *megabytes * 1_000_000 / inputFiles; left > 0; {
			customer, cents, note := customers.Uint64(), random.IntN(100_000), "left at the door"
			if id++; random.IntN(50) == 0 {
				note = "\"ring twice,\nthen say \"\"parcel\"\"\""
			}
			totals[customer] = [2]int{totals[customer][0] + 1, totals[customer][1] + cents}
			n, _ := fmt.Fprintf(out, "%d,2026-%02d-%02d,c%07d,sku-%05d,%d,%d,%s\n", // Flush reports any error.
				id, 1+random.IntN(12), 1+random.IntN(28), customer, random.IntN(50_000), 1+random.IntN(9), cents, note)
			left -= n
		}
		ns.Expect([]error{out.Flush(), file.Sync(), file.Close()}).To(HaveEach(Succeed()))
	}
	var want strings.Builder
	for customer, total := range totals {
		fmt.Fprintf(&want, "c%07d\t%d\t%d\n", customer, total[0], total[1])
	}
	return want.String()
}
