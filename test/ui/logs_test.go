//go:build ui

package ui

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/cli/web"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/test/harness"
)

// printingJob is a source with one job, whose log is what the test prints.
type printingJob struct {
	web.Source
	mu      sync.Mutex
	lines   []string
	failure error
}

func (p *printingJob) Job(_ context.Context, namespace, name string) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: "uid", CreationTimestamp: metav1.Now()}}
	job.Status.Phase = v1alpha1.PhaseRunning
	return job, []v1alpha1.Stage{{Spec: v1alpha1.StageSpec{Steps: []v1alpha1.StepName{"print"}, Pipeline: "print"}}}, nil
}

func (p *printingJob) Events(*v1alpha1.Job, func(string)) inspect.Reader[events.Event] {
	return func(context.Context, func(events.Event) error) error { return nil }
}

func (p *printingJob) Logs(_ *v1alpha1.Job, _ endpoint.LogFilter, warn func(string)) inspect.Reader[inspect.LogLine] {
	warn("99 bytes of the log on node a are no longer kept")
	next := 0
	return func(_ context.Context, emit func(inspect.LogLine) error) error {
		p.mu.Lock()
		lines, err := p.lines, p.failure
		p.mu.Unlock()
		for ; next < len(lines) && err == nil; next++ {
			err = emit(inspect.LogLine{Time: time.Unix(int64(next/100), 0), Step: "print", Attempt: 1, Text: lines[next]})
		}
		return err
	}
}

// print adds numbered lines. Some of them are long enough to wrap many times.
func (p *printingJob) print(count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range count {
		line := fmt.Sprintf("line %d.", len(p.lines))
		if len(p.lines)%1000 == 500 {
			line += strings.Repeat(" wide", 3200) + " needle"
		}
		p.lines = append(p.lines, line)
	}
}

func (p *printingJob) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = err
}

// logPanel drives the log panel of a job's page.
type logPanel struct{ *browser }

func openLog(t *testing.T, view, namespace string) logPanel {
	p := logPanel{openBrowser(t, view+"#"+namespace+"/job")}
	p.shows(".log-total", ContainSubstring("line"))
	return p
}

func (p logPanel) choose(selector, value string) {
	p.evaluate(fmt.Sprintf(`(e => { e.value = %q; e.dispatchEvent(new Event("change")) })(document.querySelector(%q))`, value, selector))
}

func (p logPanel) scroll(expression string) {
	p.evaluate(`(log => log.scrollTop = ` + expression + `)(document.querySelector(".log"))`)
}

// inView returns a function that lists the elements that a reader can see in the log, each with its distance from the top.
func (p logPanel) inView(selector string) func() string {
	return func() string {
		return p.evaluate(`(box => [...document.querySelectorAll("` + selector + `")].map(e => [e.textContent.slice(0, 20), e.getBoundingClientRect()])
			.filter(([, r]) => r.bottom > box.top && r.top < box.bottom).map(([text, r]) => text + "@" + (r.top - box.top)).join("\n"))
			(document.querySelector(".log").getBoundingClientRect())`)
	}
}

// download clicks the panel's link, and returns the file that the browser saves under this name.
func (p logPanel) download(t *testing.T, name string) string {
	dir := t.TempDir()
	p.call("Browser.setDownloadBehavior", `{"behavior": "allow", "downloadPath": %q}`, dir)
	p.click("#log-download")
	p.Eventually(filepath.Join(dir, name)).Should(BeARegularFile())
	text, err := os.ReadFile(filepath.Join(dir, name))
	p.Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func (p logPanel) picture(name string) {
	p.evaluate(`document.querySelector(".logs").scrollIntoView()`)
	p.looksRight(name)
}

func TestALongLogCanBeScrolledSearchedAndDownloaded(t *testing.T) {
	job := &printingJob{}
	job.print(600_000)
	p := openLog(t, serveSource(t, job), "default")
	seen := p.inView(".log-text")
	p.shows(".log-total", Equal("600,000 lines"))
	p.shows(".log-note", ContainSubstring("99 bytes of the log on node a are no longer kept"))
	p.Eventually(seen).Should(ContainSubstring("line 599999."))
	p.scroll("0")
	p.Eventually(seen).Should(HavePrefix("line 0.@0"))
	p.scroll("log.scrollHeight / 2")
	p.Eventually(seen).Should(MatchRegexp(`^line (299|300)\d\d\d\.`))
	p.Expect(strconv.Atoi(p.evaluate(`document.querySelectorAll(".log *").length`))).To(BeNumerically("<", 1000))

	p.fill("#log-find", "LINE 123456.")
	p.shows(".log-matches", Equal("1 of 1 matching line"))
	p.Eventually(seen).Should(ContainSubstring("line 123456."))
	// Paging down passes through several windows, and skips no line.
	for line := 123456; line < 123900; {
		p.Eventually(seen).Should(ContainSubstring("line %d.", line))
		p.scroll(fmt.Sprintf(`log.scrollTop + log.querySelector("[data-line='%d']").getBoundingClientRect().bottom - log.getBoundingClientRect().top`, line))
		p.Eventually(seen).Should(HavePrefix("line %d.", line+1))
		shown := strings.Split(seen(), "\n")
		_, err := fmt.Sscanf(shown[len(shown)-1], "line %d.", &line)
		p.Expect(err).NotTo(HaveOccurred())
	}

	p.fill("#log-find", "needle")
	p.shows(".log-matches", Equal("1 of 600 matching lines"))
	p.click("#log-previous")
	p.shows(".log-matches", Equal("600 of 600 matching lines"))
	p.shows(".current .log-text", HavePrefix("line 599500."))
	p.Eventually(p.inView(".current mark")).Should(HavePrefix("needle"), "the end of a long line must be brought into view")
	p.picture("log-search")
	p.click("#log-next")
	p.shows(".current .log-text", HavePrefix("line 500."))
	p.click("#log-only")
	p.shows(".log-total", Equal("600 lines"))

	lines := strings.Split(p.download(t, "job.log"), "\n")
	p.Expect(len(lines)).To(Equal(600_002))
	p.Expect(lines[:2]).To(Equal([]string{"millrace: 99 bytes of the log on node a are no longer kept", "1970-01-01T00:00:00.000Z [print/0] line 0."}))
}

func TestALiveLogHoldsStillWhileItIsRead(t *testing.T) {
	job := &printingJob{}
	job.print(2000)
	p := openLog(t, serveSource(t, job), "default")
	seen := p.inView(".log-text")
	p.Eventually(seen).Should(ContainSubstring("line 1999."))
	job.print(1000)
	p.Eventually(seen).Should(ContainSubstring("line 2999."))

	x, y := p.middleOf(".log")
	p.call("Input.dispatchMouseEvent", `{"type": "mouseWheel", "x": %f, "y": %f, "deltaX": 0, "deltaY": -108}`, x, y)
	p.Eventually(seen).Should(HavePrefix("line 2972.@0"))
	p.shows("#log-end", Equal("Go to the end"))
	before := seen()
	job.print(500_000)
	p.shows(".log-total", Equal("503,000 lines"))
	p.Expect(seen()).To(Equal(before))

	p.click("#log-end")
	p.Eventually(seen).Should(ContainSubstring("line 502999."))
	p.evaluate(`getSelection().selectAllChildren(document.querySelector("[data-line='502990'] .log-text"))`)
	p.shows("#log-end", Equal("Go to the end"))
	before = seen()
	job.fail(inspect.ErrUnavailable)
	job.print(1000)
	p.shows(".log-note", ContainSubstring("not answering"))
	job.fail(nil)
	p.shows(".log-total", Equal("504,000 lines"))
	p.shows(".log-note", Not(ContainSubstring("not answering")))
	p.Expect(seen()).To(Equal(before))
	p.Expect(p.evaluate(`getSelection()`)).To(Equal("line 502990."))

	p.evaluate(`getSelection().empty()`)
	p.scroll("log.scrollHeight")
	p.shows("#log-end", Equal("Following the end"))
	job.print(1)
	p.Eventually(seen).Should(ContainSubstring("line 504000."))
}

func TestALogIsReadableWhateverItHolds(t *testing.T) {
	ns := harness.Alone(t)
	ns.Start(`
steps:
- name: print
  count: 1
  script: |
    printf '\033[1;31mERR\033[0mOR \033]0;title\007<b>bold</b>\n\r10%%\r100%%\nbell\007 Jos\351 ab\bc\n'
    printf 'photo\342\200\256gnp.exe\nשלום עולם 12\nlast\n'
`).Succeeds()
	p := openLog(t, serve(t, ns), ns.Name)
	p.shows(".log-text", Equal("ERROR <b>bold</b>\n100%\nbell\\a Jos\\xe9 ac\nphoto\\u202egnp.exe\nשלום עולם 12\nlast"))
	p.Expect(p.evaluate(`[...document.querySelectorAll(".log-line")].every(({ children: [origin, text] }) =>
		origin.getBoundingClientRect().right < text.getBoundingClientRect().left)`)).To(Equal("true"))
	p.fill("#log-find", "error <b>")
	p.shows(".log mark", Equal("ERROR <b>"))
	p.picture("log-readable")
}

func TestTheStepsAndAttemptsOfAFusedTaskAreApart(t *testing.T) {
	ns := harness.Alone(t)
	ns.Start(`
steps:
- {name: fetch, count: 2, script: 'echo "fetching $MILLRACE_INDEX#$MILLRACE_ATTEMPT" >&2; echo row'}
- name: parse
  from: [fetch]
  script: |
    cat >/dev/null; echo "parsing $MILLRACE_INDEX#$MILLRACE_ATTEMPT" >&2; sleep 0.5
    [ $MILLRACE_INDEX$MILLRACE_ATTEMPT != 11 ]
`).Succeeds()
	p := openLog(t, serve(t, ns), ns.Name)
	p.shows("#log-step option", ContainSubstring("fetch"))
	p.choose("#log-step", "fetch")
	p.shows(".log-text", And(ContainSubstring("fetching 0#1"), ContainSubstring("fetching 1#2"), Not(ContainSubstring("parsing"))))

	p.shows("#attempts", HavePrefix("3 attempts"))
	p.evaluate(`document.querySelector("canvas").scrollIntoView({block: "center"})`)
	x, y := p.pixelOf("bad")
	p.mouse("Moved", x, y, 0)
	p.clickAt(x, y)
	p.shows(".log-steps [aria-pressed=true]", HavePrefix("parse"))
	p.shows("#log-attempt option", Equal("all\n1\n2"))
	p.choose("#log-attempt", "1")
	p.shows(".log-text", Equal("parsing 1#1\nmillrace: attempt 1: the command failed (exit code 1)"))
	p.picture("log-steps")
	p.click(".log-steps [value=fetch]")
	p.shows(".log-text", Equal("fetching 1#1"))
	p.choose("#log-attempt", "2")
	p.shows(".log-text", Equal("fetching 1#2"))
	p.Expect(p.download(t, "job-fetch-task-1.log")).To(MatchRegexp(`^\S+ \[fetch/1#2\] fetching 1#2\n$`))
}
