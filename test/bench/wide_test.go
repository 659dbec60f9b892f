//go:build e2e

package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

// A feature is one thing that Millrace does, to be timed at several sizes beside its floor.
type feature struct {
	name string
	// floor names the plainest tool that does the same work on the same two cores.
	floor string
	unit  string
	sizes []int
	// prepare makes the input of a size. At size 0 there is nothing to do, which shows the fixed cost.
	prepare func(b bed, size int) trial
}

// A trial is a feature at one size. Its functions are called in order, once for each round.
type trial struct {
	floor, millrace func()
	// check compares the two outputs, and clear removes what would be in the way of the next round.
	check, clear func()
}

// bed is where a trial runs.
type bed struct {
	*harness.Namespace
	t *testing.T
}

func tenfold(smallest int) []int { return []int{smallest, 10 * smallest, 100 * smallest} }

// TestEveryFeature prints a Markdown row for each feature and size. Choose some with -run TestEveryFeature/NAME/SIZE.
func TestEveryFeature(t *testing.T) {
	// One namespace serves all, since making and deleting namespaces would disturb the timing.
	ns := alone(t)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "data"}}
	await(ns, claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	fmt.Println("| Feature | Size | Floor | Floor took | Empty | Millrace took | Ratio |\n|---|---|---|---|---|---|---|")
	for _, f := range slices.Concat(fileFeatures(), s3Features(t), packFeatures(), graphFeatures(), sortFeatures(), mapFeatures(), cliFeatures(t)) {
		t.Run(f.name, func(t *testing.T) { f.run(t, ns) })
	}
}

func (f feature) run(t *testing.T, ns *harness.Namespace) {
	var empty float64
	for _, size := range f.sizes {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			b := bed{ns.For(t), t}
			if empty == 0 {
				// A slow empty run would flatter every ratio, so the fastest counts.
				_, took := f.measure(b, 0, *rounds+1)
				empty = slices.Min(took)
			}
			floor, millrace := f.measure(b, size, *rounds)
			fmt.Printf("| %s | %d %s | %s | %.2f s | %.2f s | %.2f s | %.2f |\n",
				f.name, size, f.unit, f.floor, floor.median(), empty, millrace.median(), millrace.median()/(floor.median()+empty))
		})
	}
}

// measure times the floor and Millrace in turn, so that a noisy machine slows both.
func (f feature) measure(b bed, size, rounds int) (floor, millrace times) {
	defer b.empty()
	trial := f.prepare(b, size)
	for range rounds {
		if size > 0 {
			b.settle()
			floor = append(floor, seconds(trial.floor))
		}
		b.settle()
		millrace = append(millrace, seconds(trial.millrace))
		if size > 0 {
			trial.check()
		}
		trial.clear()
	}
	return floor, millrace
}

// empty leaves the namespace to the next trial, also after a failure.
func (b bed) empty() {
	b.Must(b.Client.DeleteAllOf(b.t.Context(), &v1alpha1.Job{}, client.InNamespace(b.Name)))
	b.AwaitGone(&v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: b.Name, Name: "job"}})
	b.sh("rm -rf ./*")
}

// settle gives each timed run the same start: no dirty pages, and the input in the page cache.
func (b bed) settle() { b.sh(`sync; [ ! -d in ] || find in -type f -exec cat {} + >/dev/null`) }

// sh runs a script, formatted as by fmt.Sprintf, in the claim's folder.
func (b bed) sh(format string, args ...any) {
	b.t.Helper()
	b.Shell("echo; " + fmt.Sprintf(format, args...)) // Shell takes a script that prints nothing for a broken one.
}

// twoCores gives a Job as many slots as its floor has cores.
const twoCores = "parallelism: 2\nslotsPerPod: 2\n"

// job is the trial of a Job that writes to out, beside a script that writes to floor. check is a script too.
// The floor ends by syncing what it wrote, as the Job does.
func (b bed) job(spec, floor, check string) trial {
	var job *harness.Job
	return trial{
		floor:    func() { b.sh("mkdir floor; %s; sync -f floor", floor) },
		millrace: func() { job = b.Start(twoCores + strings.TrimSpace(spec)).Succeeds() },
		check:    func() { b.sh("%s", check) },
		clear: func() {
			job.Delete()
			b.sh("rm -rf out floor")
		},
	}
}

// The usual checks.
const (
	sameFiles = `test -e out/_SUCCESS; diff -r -x _SUCCESS floor out`
	sameBytes = `test "$(cat floor/* | cksum)" = "$(cat out/part-* | cksum)"`
	sameLines = `test "$(sort floor/* | cksum)" = "$(sort out/part-* | cksum)"`
)

// eachInput is a floor that runs a script on each file of the folder in, two at a time. The file's name there is $1.
func eachInput(script string) string {
	return `ls in | xargs -P2 -n1 sh -euc '` + strings.ReplaceAll(script, `'`, `'\''`) + `' sh`
}
