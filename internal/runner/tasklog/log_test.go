package tasklog

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// memoryJournal blocks while its gate is held.
type memoryJournal struct {
	gate      sync.Mutex
	onRequest func()
	requests  int
	records   []storeapi.LogRecord
}

func (j *memoryJournal) AppendLogs(ctx context.Context, _ *wire.Store, _ string, records []storeapi.LogRecord) error {
	j.gate.Lock()
	defer j.gate.Unlock()
	j.requests++
	j.onRequest()
	if err := ctx.Err(); err != nil {
		return err
	}
	j.records = append(j.records, records...)
	return nil
}

func (j *memoryJournal) text(failed bool) string {
	j.gate.Lock()
	defer j.gate.Unlock()
	var text strings.Builder
	for _, record := range j.records {
		if record.Failed == failed {
			text.Write(record.Text)
		}
	}
	return text.String()
}

func newLog(console io.Writer) (*Logger, *Task, *memoryJournal) {
	journal := &memoryJournal{onRequest: func() {}}
	logger := New(console, journal)
	return logger, logger.Task(&wire.Work{}, &wire.Task{Index: 7}, func() *wire.Store { return &wire.Store{Id: "s"} }), journal
}

func TestStreamsNeverShareALine(t *testing.T) {
	g := NewWithT(t)
	var console bytes.Buffer
	_, task, journal := newLog(&console)
	a, b := task.Stdout("a"), task.Stderr("b")
	_, _ = io.WriteString(a, "one")
	_, _ = io.WriteString(b, "two\n\nthr")
	_, _ = io.WriteString(a, " more\n")
	_, _ = io.WriteString(b, "ee")
	g.Expect(a.Close()).To(Succeed())
	g.Expect(b.Close()).To(Succeed())

	g.Expect(console.String()).To(Equal("[b 7] two\n[b 7] \n[a 7] one more\n[b 7] three\n"))
	g.Eventually(func() string { return journal.text(false) }, "20s").Should(Equal("two\n\none more\nthree\n"))
}

func TestLongLinesAreBrokenBetweenCharacters(t *testing.T) {
	g := NewWithT(t)
	var console bytes.Buffer
	_, task, _ := newLog(&console)
	long := strings.Repeat("€", 50_000)
	stream := task.Stdout("a")
	_, _ = io.WriteString(stream, long[:1000])
	_, _ = io.WriteString(stream, long[1000:])
	g.Expect(stream.Close()).To(Succeed())

	var joined strings.Builder
	for line := range strings.Lines(console.String()) {
		text, marked := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "[a 7] ")
		g.Expect(marked && utf8.ValidString(text) && len(text) <= MaxLineBytes).To(BeTrue())
		joined.WriteString(text)
	}
	g.Expect(joined.String() == long).To(BeTrue())
}

func TestASilentTaskCostsNoRequest(t *testing.T) {
	g := NewWithT(t)
	logger, task, journal := newLog(io.Discard)
	g.Expect(task.Stdout("a").Close()).To(Succeed())
	logger.Flush(t.Context())
	g.Expect(journal.requests).To(BeZero())
}

func TestAStalledStoreDelaysNoTaskAndKeepsTheEndOfAFailure(t *testing.T) {
	g := NewWithT(t)
	logger, task, journal := newLog(io.Discard)
	journal.gate.Lock()
	stream := task.Stderr("a")
	lines := bytes.Repeat([]byte(strings.Repeat("x", 1023)+"\n"), 1<<10)
	for range 20 {
		_, _ = stream.Write(lines)
	}
	task.Note("a", "the end")
	task.MarkFailed()
	journal.gate.Unlock()
	logger.Flush(t.Context())

	g.Expect(len(journal.text(false))).To(BeNumerically("<", 3*maxQueuedBytes))
	g.Expect(strings.Contains(journal.text(false), "bytes came too fast to keep")).To(BeTrue())
	g.Expect(journal.text(true)).To(HaveSuffix("x\nmillrace: the end\n"))
	g.Expect(len(journal.text(true))).To(BeNumerically("<", 3*recentBytes))
}

func TestLinesArriveAfterTheirFlushGaveUp(t *testing.T) {
	g := NewWithT(t)
	logger, task, journal := newLog(io.Discard)
	ctx, giveUp := context.WithCancel(t.Context())
	journal.onRequest = giveUp
	_, _ = io.WriteString(task.Stderr("a"), "why\n")
	logger.Flush(ctx)
	g.Eventually(func() string { return journal.text(false) }, "20s").Should(Equal("why\n"))
}

func TestANoisyStepHidesNothingOfAnother(t *testing.T) {
	g := NewWithT(t)
	logger, task, journal := newLog(io.Discard)
	journal.gate.Lock()
	flood := func() {
		_, _ = task.Stderr("noisy").Write(bytes.Repeat([]byte(strings.Repeat("x", 1023)+"\n"), 10<<10))
	}
	flood()
	_, _ = io.WriteString(task.Stderr("quiet"), "the cause\n")
	flood()
	task.MarkFailed()
	journal.gate.Unlock()
	logger.Flush(t.Context())

	quiet := map[bool]string{}
	for _, record := range journal.records {
		if record.Step == "quiet" {
			quiet[record.Failed] += string(record.Text)
		}
	}
	g.Expect(quiet[true]).To(Equal("the cause\n"))
	g.Expect(quiet[false]).To(Or(HavePrefix("millrace: 10 bytes came too fast"), Equal("the cause\n")))
}
