package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

const barWidth = 24

// row is one line of progress: a Job's or a Stage's.
type row struct {
	name, steps string
	phase       v1alpha1.Phase
	done, total int32
	note        string
}

// progress shows jobs as bars that are redrawn on a terminal, and elsewhere as a line for each change.
type progress struct {
	out io.Writer
	// size is nil unless bars are drawn.
	size func() (width, height int)

	mu    sync.Mutex
	order []types.UID
	// rows holds each Job's stages, and then the Job's own row.
	rows  map[types.UID][]row
	drawn int
}

func newProgress(out io.Writer, mayRedraw bool) *progress {
	p := &progress{out: out, rows: map[types.UID][]row{}}
	if file, _ := out.(*os.File); mayRedraw && isTerminal(file) && os.Getenv("TERM") != "dumb" {
		p.size = func() (int, int) {
			width, height, _ := term.GetSize(int(file.Fd()))
			return cmp.Or(width, 80), cmp.Or(height, 24)
		}
	}
	return p
}

func (p *progress) show(job *v1alpha1.Job, stages []v1alpha1.Stage) {
	var rows []row
	for _, stage := range stages {
		status := stage.Status
		r := row{name: stage.Name, steps: stage.Spec.Pipeline, phase: cmp.Or(status.Phase, v1alpha1.PhasePending), done: status.Succeeded, total: status.Tasks}
		r.note = stageNote(&status)
		rows = append(rows, r)
	}
	p.update(job.UID, append(rows, jobRow(job)))
}

func stageNote(status *v1alpha1.StageStatus) string {
	var notes []string
	if status.Reused > 0 {
		notes = append(notes, fmt.Sprintf("%d reused", status.Reused))
	}
	if status.Failed > 0 {
		notes = append(notes, fmt.Sprintf("%d failed", status.Failed))
	}
	if status.Attempts > 1 {
		notes = append(notes, fmt.Sprintf("attempt %d", status.Attempts))
	}
	if status.NotReused != "" && status.NotReused != v1alpha1.NothingHadFinished && status.Phase.Finished() {
		notes = append(notes, "nothing reused: "+oneLine(status.NotReused))
	}
	return strings.Join(notes, ", ")
}

func jobRow(job *v1alpha1.Job) row {
	status := job.Status
	r := row{name: job.Name, phase: cmp.Or(status.Phase, v1alpha1.PhasePending)}
	switch {
	case status.Phase == "":
		r.note = "waiting for the operator"
	case status.Phase.Finished() && status.CompletionTime != nil:
		r.note = "after " + status.CompletionTime.Sub(job.CreationTimestamp.Time).Round(time.Second).String()
	default:
		r.note = oneLine(status.Message)
	}
	return r
}

func (p *progress) showOutage(job *v1alpha1.Job, err error) {
	r := jobRow(job)
	r.note = "waiting for the API server: " + oneLine(err.Error())
	p.update(job.UID, []row{r})
}

func (p *progress) update(job types.UID, rows []row) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, known := p.rows[job]
	if !known {
		p.order = append(p.order, job)
	}
	// Keep the stages' last rows when the Stages can no longer be listed.
	if len(rows) == 1 && len(before) > 1 {
		rows = append(slices.Clone(before[:len(before)-1]), rows[0])
	}
	p.rows[job] = rows

	var text strings.Builder
	if p.size != nil {
		p.redraw(&text)
	} else {
		for _, r := range rows {
			if !slices.Contains(before, r) {
				text.WriteString(r.plain() + "\n")
			}
		}
	}
	_, _ = io.WriteString(p.out, text.String()) // There is nowhere to report a failure to write to standard error.
}

// Write puts whole lines above the bars.
func (p *progress) Write(lines []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn == 0 {
		return p.out.Write(lines)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\r\x1b[%dA\x1b[J%s", p.drawn, lines)
	p.drawn = 0
	p.redraw(&text)
	_, err := io.WriteString(p.out, text.String())
	return len(lines), err
}

// leave makes the last drawing stay, so that what is printed below it is never drawn over.
func (p *progress) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drawn = 0
}

// redraw replaces the last drawing. Lines are cut to the terminal's size, because the cursor cannot go back over
// lines that have wrapped or scrolled away.
func (p *progress) redraw(text *strings.Builder) {
	width, height := p.size()
	var rows []row
	for _, job := range p.order {
		rows = append(rows, p.rows[job]...)
	}
	var nameWidth, stepsWidth int
	for _, r := range rows {
		nameWidth, stepsWidth = max(nameWidth, len(r.name)), max(stepsWidth, min(len(r.steps), 24))
	}
	var lines []string
	for _, r := range fit(rows, height-4) {
		if r.steps != "" {
			lines = append(lines, fmt.Sprintf("%-*s  %-*.*s  %s  %-9s %s %s", nameWidth, r.name, stepsWidth, stepsWidth, r.steps, r.bar(), r.phase, r.count(), r.note))
			continue
		}
		// A Job's row says what it waits for, so it may take several lines.
		line := []rune(r.plain())
		chunks := slices.Collect(slices.Chunk(line, max(width-1, 1)))
		for _, chunk := range chunks[:min(len(chunks), 4)] {
			lines = append(lines, string(chunk))
		}
	}
	lines = lines[max(0, len(lines)-max(height-1, 1)):]

	if p.drawn > 0 {
		fmt.Fprintf(text, "\r\x1b[%dA", p.drawn)
	}
	for _, line := range lines {
		fmt.Fprintf(text, "%.*s\x1b[K\n", width-1, strings.TrimRight(line, " "))
	}
	text.WriteString("\x1b[J")
	p.drawn = len(lines)
}

// fit drops the rows of stages that are neither running nor failed, from the top, until the rest fit the height.
func fit(rows []row, height int) []row {
	excess := len(rows) - height
	return slices.DeleteFunc(rows, func(r row) bool {
		if excess <= 0 || r.steps == "" || r.phase == v1alpha1.PhaseRunning || r.phase == v1alpha1.PhaseFailed {
			return false
		}
		excess--
		return true
	})
}

func (r row) plain() string {
	if r.steps == "" {
		return strings.TrimSuffix(fmt.Sprintf("job %s: %s, %s", r.name, r.phase, r.note), ", ")
	}
	return strings.TrimSpace(fmt.Sprintf("stage %s (%s): %s %s %s", r.name, r.steps, r.phase, r.count(), r.note))
}

func (r row) count() string {
	if r.total == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", r.done, r.total)
}

func (r row) bar() string {
	filled := min(barWidth, barWidth*int(r.done)/int(max(r.total, 1)))
	if r.phase == v1alpha1.PhaseSucceeded || r.phase == v1alpha1.PhaseSkipped {
		filled = barWidth
	}
	return "[" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "]"
}
