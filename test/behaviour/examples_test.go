package behaviour

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

type example struct {
	name string
	// check puts the input in place, applies the manifest and compares the outcome with one computed without Millrace.
	check func(t *testing.T, ns *harness.Namespace, manifest string)
}

var examples = []example{
	{"wordcount", checkWordCount},
	{"hello", checkHello},
	{"scripts", checkScripts},
	{"chunks", checkChunks},
	{"demo", checkDemo},
	{"demo-stream", checkDemoStream},
	{"sort", checkSort},
	{"weblogs", checkWebLogs},
	{"join", checkJoin},
	{"sweep", checkSweep},
	{"cache", checkCache},
	{"pools", checkPools},
	{"model", checkModel},
	{"model-shell", checkModelShell},
	{"fastq", checkFASTQ},
	{"slots", checkSlots},
	{"gaps", checkGaps},
	{"orders", checkOrders},
	{"new-files", checkNewFiles},
	{"arrivals", checkArrivals},
	{"clicks", checkClicks},
	{"nightly", checkNightly},
	{"topic", checkTopic},
	{"convert", checkConvert},
	{"hot-keys", checkHotKeys},
	{"skewed", checkSkewed},
	{"queued", checkQueued},
	{"flaky", checkFlaky},
}

func TestExamples(t *testing.T) {
	t.Parallel()
	for _, example := range shortened(3, examples) {
		t.Run(example.name, func(t *testing.T) { example.check(t, harness.New(t), readExample(t, example.name)) })
	}
}

func TestEveryExampleHasACheck(t *testing.T) {
	checked := []string{examplePath("dedupe-s3"), examplePath("errors-gcs"), examplePath("errors-azure")} // These are in buckets_test.go.
	checked = append(checked, examplePath("orders-resumed"))                                              // checkOrders applies this one.
	checked = append(checked, examplePath("revenue"))                                                     // checkConvert applies this one.
	checked = append(checked, examplePath("busy"))                                                        // checkQueued applies this one.
	for _, example := range examples {
		checked = append(checked, examplePath(example.name))
	}
	NewWithT(t).Expect(filepath.Glob(examplePath("*"))).To(ConsistOf(checked))
}

func checkSlots(_ *testing.T, ns *harness.Namespace, manifest string) {
	job := ns.Apply(manifest).Succeeds()
	ns.SameLines(job.Result("score"), ns.Shell(`for i in $(seq 0 11); do echo $((i * i)); done`))
	ns.Expect(job.Stages()).To(HaveLen(2))
}

func checkHello(_ *testing.T, ns *harness.Namespace, manifest string) {
	want := ns.Shell(`printf 'hello\n%s\n' world river world mill | sort | uniq -c`)
	ns.SameLines(ns.Apply(manifest).Succeeds().Result("counts"), want)
}

func checkWordCount(t *testing.T, ns *harness.Namespace, manifest string) {
	putBooks(t, ns)
	job := ns.Apply(manifest).Succeeds()
	ns.SameLines(ns.Output("counts"), ns.Shell(bookWords+` | sort | uniq -c | awk '{ print $2 "\t" $1 }'`))

	stages := job.Stages()
	ns.Expect(stages).To(HaveLen(2))
	for i, want := range []v1alpha1.StageType{v1alpha1.StageShuffleMap, v1alpha1.StageResult} {
		stage := stages[i]
		ns.Expect(stage.Name).To(Equal(fmt.Sprintf("wordcount-%d", i)))
		ns.Expect(stage.Spec.Type).To(Equal(want))
		ns.Expect(stage.Status.Phase).To(Equal(v1alpha1.PhaseSucceeded))
		ns.Expect(stage.Status.Progress).To(Equal(fmt.Sprintf("%d/%[1]d", stage.Status.Tasks)))
		ns.Expect(stage.Status.Attempts).To(BeEquivalentTo(1))
		ns.Expect(stage.Status.Launched).To(BeEquivalentTo(stage.Status.Tasks))
	}
}

func checkDemo(t *testing.T, ns *harness.Namespace, manifest string) {
	putBooks(t, ns)
	ns.AddClaim("go")
	want := ns.Shell(`for book in books/*.txt; do mv "$book" "${book%.txt}"; done
		cat books/*.go | grep -aoE '[A-Za-z]{3,}' | sort | uniq -c | sort -k1,1nr -k2 | awk 'NR <= 10 { print $1 "\t" $2 }'`)
	ns.Same(ns.Apply(manifest).Succeeds().Result("top"), want)
}

func checkSort(_ *testing.T, ns *harness.Namespace, manifest string) {
	random := rand.New(rand.NewPCG(1, 1))
	for file := range 5 {
		var lines strings.Builder
		for range 4000 {
			fmt.Fprintf(&lines, "player%d\t%d\n", random.Uint32(), random.IntN(3000)-1000)
		}
		ns.Put(fmt.Sprintf("scores/%d.tsv", file), lines.String())
	}
	ns.Apply(manifest).Succeeds()
	ns.Same(ns.Output("sorted"), ns.Shell("sort -k2,2nr -k1,1 scores/*"))
	for part := range 4 {
		ns.Expect(strings.Count(ns.Get(fmt.Sprintf("sorted/part-%05d", part)), "\n")).To(BeNumerically("~", 5000, 2500))
	}
}

func checkWebLogs(_ *testing.T, ns *harness.Namespace, manifest string) {
	random := rand.New(rand.NewPCG(2, 2))
	logs := make([]strings.Builder, 3)
	var sessions strings.Builder
	// The sessions come first, and the logs are made from them. They cross midnight and a year's end.
	for visitor := range 40 {
		address := fmt.Sprintf("192.0.2.%d", visitor)
		now := time.Date(2024, time.December, 31, 21, 0, visitor, 0, time.UTC)
		for range 1 + random.IntN(4) {
			now = now.Add(time.Duration(1801+random.IntN(3600)) * time.Second)
			hits := 1 + random.IntN(10)
			fmt.Fprintf(&sessions, "%s\t%d\t%d\n", address, now.Unix(), hits)
			for hit := range hits {
				if hit > 0 {
					now = now.Add(time.Duration(1+random.IntN(1800)) * time.Second)
				}
				fmt.Fprintf(&logs[random.IntN(len(logs))], "%s - - [%s] \"GET /page/%d HTTP/1.1\" 200 512 \"-\" \"curl/8\"\n",
					address, now.Format("02/Jan/2006:15:04:05 -0700"), random.IntN(1+random.IntN(20)))
			}
		}
	}
	for i := range logs {
		ns.Put(fmt.Sprintf("logs/access.%d", i), logs[i].String())
	}
	top := ns.Shell(`cut -d' ' -f7 logs/* | sort | uniq -c | sort -k1,1nr -k2 | awk 'NR <= 5 { print $1 "\t" $2 }'; gzip logs/*`)

	job := ns.Apply(manifest).Succeeds()
	ns.SameLines(ns.Output("sessions"), sessions.String())
	ns.Same(job.Result("top"), top)
}

func checkJoin(_ *testing.T, ns *harness.Namespace, manifest string) {
	random := rand.New(rand.NewPCG(3, 3))
	customers, orders := [][]string{{"id", "name"}}, [][]string{{"order", "customer", "amount"}}
	for id := range 200 {
		customers = append(customers, []string{fmt.Sprint(id), fmt.Sprintf(`Müller, "No. %d" & Co`, id)})
	}
	var want strings.Builder
	for number := range 1000 {
		id := 20 + random.IntN(200) // Some customers have no order, and some orders no customer.
		order := []string{fmt.Sprintf("A-%d", number), fmt.Sprint(id), fmt.Sprintf("%d,50", random.IntN(100))}
		orders = append(orders, order)
		if id < 200 {
			fmt.Fprintf(&want, "%d\t%s\t%s\t%s\n", id, customers[1+id][1], order[0], order[2])
		}
	}
	for name, records := range map[string][][]string{"customers.csv": customers, "orders.csv": orders} {
		export := bytes.NewBufferString("\ufeff") // As Excel saves it.
		writer := csv.NewWriter(export)
		writer.UseCRLF = true
		ns.Must(writer.WriteAll(records))
		ns.Put(name, export.String())
	}
	ns.Apply(manifest).Succeeds()
	ns.SameLines(ns.Output("joined"), want.String())
}

func checkSweep(_ *testing.T, ns *harness.Namespace, manifest string) {
	// Each of the ten steps multiplies the distance from the minimum, at first 3, by 1 - 2*rate.
	loss := func(rate float64) float64 { return 9 * math.Pow(1-2*rate, 20) }
	best := 0.001
	for _, rate := range []float64{0.01, 0.1, 0.3, 0.9, 1.1} {
		if loss(rate) < loss(best) {
			best = rate
		}
	}
	ns.Same(ns.Apply(manifest).Succeeds().Result("best"), fmt.Sprintf("%g\t%.3g\n", best, loss(best)))
}

func checkChunks(_ *testing.T, ns *harness.Namespace, manifest string) {
	disk := make([]byte, 5<<20+12345)
	_, err := rand.NewChaCha8([32]byte{}).Read(disk)
	ns.Must(err)
	ns.Put("disk.img", string(disk))

	job := ns.Apply(manifest).Succeeds()
	ns.Expect(job.Stage("pack").Tasks).To(BeEquivalentTo(6))
	ns.Expect(ns.Files()).To(Equal([]string{"disk.img", "packed/", "packed/_SUCCESS", "packed/disk.img.gz"}))
	ns.Expect(gunzip(ns, ns.Get("packed/disk.img.gz")) == string(disk)).To(BeTrue(), "the unpacked file differs")
}

func gunzip(ns *harness.Namespace, packed string) string {
	reader, err := gzip.NewReader(strings.NewReader(packed))
	ns.Must(err)
	unpacked, err := io.ReadAll(reader)
	ns.Must(err)
	return string(unpacked)
}

func checkCache(_ *testing.T, ns *harness.Namespace, manifest string) {
	run := func(want string, phase v1alpha1.Phase) {
		job := ns.Apply(manifest).Succeeds()
		ns.Same(job.Result("longest"), want)
		words := job.Stage("words")
		ns.Expect(words.Phase).To(Equal(phase))
		ns.Expect(words.Launched == 0).To(Equal(phase == v1alpha1.PhaseSkipped), "%d commands ran", words.Launched)
		job.Delete()
	}
	ns.Put("books/a.txt", "the race leads water to a wheel\n")
	ns.Put("books/b.txt", "and the tailrace leads it away\n")
	run("8\ttailrace\n", v1alpha1.PhaseSucceeded)
	run("8\ttailrace\n", v1alpha1.PhaseSkipped)
	ns.Put("books/b.txt", "and the millstream leads it away\n")
	run("10\tmillstream\n", v1alpha1.PhaseSucceeded)
}

func checkPools(_ *testing.T, ns *harness.Namespace, manifest string) {
	var begins, ends []int64
	for line := range strings.Lines(ns.Apply(manifest).Succeeds().Result("work")) {
		var begin, end int64
		_, err := fmt.Sscan(line, &begin, &end)
		ns.Must(err)
		begins, ends = append(begins, begin), append(ends, end)
	}
	ns.Expect(begins).To(HaveLen(6))
	slices.Sort(begins)
	slices.Sort(ends)
	for i := 2; i < len(begins); i++ {
		ns.Expect(begins[i]).To(BeNumerically(">=", ends[i-2]), "three tasks ran at once")
	}
}
