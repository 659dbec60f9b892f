//go:build ui

// Package ui tests the web view in headless Chromium. Run it with `make test-ui`.
package ui

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// serve runs `millrace ui` for as long as the test, and returns its address.
func serve(t *testing.T, ns *harness.Namespace) string {
	url, _ := startUI(t, ns)
	return url
}

// startUI is serve with more flags, for a test that stops the command itself.
func startUI(t *testing.T, ns *harness.Namespace, flags ...string) (url string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- cli.Run(ctx, append([]string{"millrace", "ui", "--port=0", "--kubeconfig", ns.Kubeconfig, "-n", ns.Name}, flags...), genericiooptions.IOStreams{Out: out, ErrOut: os.Stderr})
		_ = out.Close()
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		ns.Expect(<-code).To(BeZero())
	})
	t.Cleanup(stop)
	url, err := bufio.NewReader(printed).ReadString('\n')
	ns.Must(err)
	return strings.TrimSpace(url), stop
}

// The sleeps stand for work. One task of sessions fails once. It cannot start until the store has been
// wiped, which could otherwise destroy its log.
const visits = `
parallelism: 6
localityWait: 0s
steps:
- name: parse
  count: 36
  script: |
    sleep 0.$((3 + MILLRACE_INDEX * 7 % 5))
    until [ $MILLRACE_INDEX != 35 ] || [ -e DIR/lost ]; do sleep 0.1; done
    awk -v n=$MILLRACE_INDEX 'BEGIN { srand(n); for (i = 0; i < 9000; i++) print "user" int(300 * rand() ^ 3) "\t/page/" int(90 * rand()) }'
- name: sessions
  from: [parse]
  shuffle: {by: Hash, key: [1], partitions: 18}
  script: |
    cut -f1 | uniq -c | tee $TMPDIR/counts; sleep $(awk '{ n += $1 } END { print 0.3 + n / 50000 }' $TMPDIR/counts)
    if [ $MILLRACE_INDEX/$MILLRACE_ATTEMPT = 14/1 ]; then echo "read: connection reset by peer" >&2; exit 1; fi
- name: pages
  from: [parse]
  shuffle: {by: Hash, key: [2], partitions: 12}
  script: cut -f2 | uniq -c | tee $TMPDIR/counts; sleep $(awk '{ n += $1 } END { print 0.2 + n / 50000 }' $TMPDIR/counts)
- name: report
  from: [sessions, pages]
  shuffle: {by: Single}
  script: sort -rn | sed -n 1,2p | tee /dev/stderr; sleep 0.5
  collect: true
`

// loseBlocks wipes a store that holds some of a job's blocks, and waits until the operator knows.
func loseBlocks(ns *harness.Namespace, job *harness.Job) {
	nodes := ns.Local.Nodes()
	holder := slices.IndexFunc(nodes, func(node string) bool {
		return len(harness.Tree(filepath.Join(ns.Local.StoreDir(node), "blocks", string(job.UID)))) > 0
	})
	ns.RenewStores(nodes[holder])
}

func TestARunWithARetryAndLostOutput(t *testing.T) {
	ns := harness.Alone(t)
	b := openBrowser(t, serve(t, ns))
	b.shows(".bar", ContainSubstring("0 jobs"))
	job := ns.Apply(harness.Manifest("visits", strings.Replace(visits, " DIR/", " "+ns.Dir+"/", 1)))
	ns.Eventually(func() int32 { return job.Stage("parse").Succeeded }).Should(BeNumerically(">=", 18))
	loseBlocks(ns, job)
	ns.Put("lost", "")

	b.shows("td a", Equal("visits"))
	b.click("td a")
	b.shows(".graph .name", ContainSubstring("sessions"))
	job.Succeeds()
	b.shows(".title .phase", Equal("Succeeded"))
	b.shows(".graph .state", Equal(strings.TrimSpace(strings.Repeat("Succeeded\n", 4))))
	b.shows(".findings dt", And(ContainSubstring("Critical path"), ContainSubstring("Failed"), ContainSubstring("Redone")))
	b.shows(".log", ContainSubstring("user"))
	b.shows("#outputs", ContainSubstring("user0"))
	b.resize(1280, 1120)
	b.looksRight("job")

	b.pixelOf("warn")
	x, y := b.pixelOf("bad")
	b.mouse("Moved", x, y, 0)
	b.shows("#tip", And(ContainSubstring("task 14, attempt 1"), ContainSubstring("partition 14"), ContainSubstring("exit code 1")))
	b.clickAt(x, y)
	b.shows(".log", And(ContainSubstring("connection reset by peer"), Not(ContainSubstring("user0"))))

	b.click(".stage")
	b.shows(".chosen .name", Equal("parse"))
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	ns := harness.Alone(t)
	ns.Start(`steps: [{name: shout, items: ["` + markup + `\u202eabc"], script: "cat; exit 9", fatalExitCodes: [9]}]`).Fails("FatalExitCode")
	b := openBrowser(t, serve(t, ns))
	b.shows("td", ContainSubstring(markup))
	b.click("td a")
	b.click("#tasks td button")
	for _, selector := range []string{".answer", "#diagnosis", "#tasks", "#task-details", ".log"} {
		b.shows(selector, And(ContainSubstring(markup), Not(ContainSubstring("\u202e"))))
	}
	b.Expect(b.evaluate(`document.querySelectorAll("main img, main b").length`)).To(Equal("0"))
}
