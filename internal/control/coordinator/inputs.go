package coordinator

import (
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Only a runner knows what its task reads. It says so while the attempt runs, because an attempt that is lost with its
// pod has no result. From then on the attempt's Input has the words for messages, also after the attempt has ended.

const (
	// inputEventAfter is how long an attempt runs before its input gets an event. The end of a shorter one names it.
	inputEventAfter = 500 * time.Millisecond
	// maxPartsBytes bounds the list of files in one event.
	maxPartsBytes = 64 << 10
	// hotKeyStep is how many percent a hot key's share must move to be worth another event.
	hotKeyStep = 5
)

// attemptInput is what is known of an attempt's input.
type attemptInput struct {
	short string
	hot   *wire.HotKey
	// listed is true once the parts of the name are in events. shown is true once the rest is, with shownHot.
	listed, shown bool
	shownHot      *wire.HotKey
}

// isWatched reports whether an attempt's runner should spare no effort to explain a failure.
func (s *set) isWatched(a *scheduler.Attempt) bool { return a.Number > 1 || s.maxAttempts() == 1 }

// noteProgress takes what a runner says of an attempt that has not ended, in a hello or a heartbeat.
func (c *Coordinator) noteProgress(p *taskPod, progress *wire.Progress) {
	a := c.attemptOn(p, p.fromWire(progress.GetAttemptId()))
	if a == nil {
		return
	}
	c.scheduler.Report(a.ID, usageOf(progress))
	c.noteTime(a.ID, progress)
	c.noteInput(p, a, progress)
	launched := p.launches[a.ID]
	if in := &launched.input; in.isNews() && c.now.Sub(a.Started) >= inputEventAfter {
		in.shown, in.shownHot = true, in.hot
		p.launches[a.ID] = launched
		c.emit(launched.event(wire.Event_TYPE_TASK_INPUT, a, p))
	}
}

func (in *attemptInput) isNews() bool {
	moved := max(in.hot.GetPercent(), in.shownHot.GetPercent()) - min(in.hot.GetPercent(), in.shownHot.GetPercent())
	return in.short != "" && (!in.shown || moved >= hotKeyStep || in.hot.GetKey() != in.shownHot.GetKey())
}

// noteInput takes the name and the hot key from any report of an attempt. a is nil if the attempt has ended.
func (c *Coordinator) noteInput(p *taskPod, a *scheduler.Attempt, progress *wire.Progress) {
	name := progress.GetInput()
	if a == nil || (name == "" && progress.GetHotKey() == nil && a.Input == "") {
		return
	}
	launched, known := p.launches[a.ID]
	if !known {
		return
	}
	in := &launched.input
	if in.hot = progress.GetHotKey(); name != "" {
		in.short = wire.ShortInput(name)
	}
	if name != "" && name != in.short && !in.listed {
		in.listed, in.shown, in.shownHot = true, true, in.hot
		c.listParts(launched, a, p, name)
	}
	p.launches[a.ID] = launched
	c.scheduler.NameInput(a.ID, wire.DescribeInput(in.short, in.hot))
}

// listParts puts the whole name of an input in events, so that a task can be found by any of its files.
func (c *Coordinator) listParts(launched launch, a *scheduler.Attempt, p *taskPod, name string) {
	for name != "" {
		event := launched.event(wire.Event_TYPE_TASK_INPUT, a, p)
		start := min(len(name), maxPartsBytes)
		lastLine, rest, _ := strings.Cut(name[start:], "\n")
		event.InputParts, name = name[:start+len(lastLine)], rest
		c.emit(event)
	}
}
