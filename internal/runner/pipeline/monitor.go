package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

const leftoverRemedies = "end the script with `wait $!` if that work is needed, or `kill` it there if not"

// waitLimits says how long leftovers are waited for.
type waitLimits struct {
	// settle is the length of the window over which their use of the processor is measured.
	settle time.Duration
	// idle is how long they may all do nothing.
	idle time.Duration
	// minWork and maxWork bound how long they may work, in a step that has no timeout.
	minWork, maxWork time.Duration
}

var defaultLimits = waitLimits{settle: time.Second, idle: 10 * time.Second, minWork: time.Minute, maxWork: time.Hour}

// forWork returns how long leftovers may work. A command that ran longer can have left them more to do.
func (l waitLimits) forWork(ran time.Duration) time.Duration {
	return min(max(10*ran, l.minWork), l.maxWork)
}

// outputs says where a step's results go.
type outputs struct {
	// stream is the step's standard output, or 0 if that goes only to the log.
	stream process.PipeID
	// dir is "" unless the step's output is files.
	dir string
	// Nothing in tempDirs is kept.
	tempDirs []string
}

func within(file string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && strings.HasPrefix(file, dir+"/") })
}

// openFile returns an output file that one of the leftovers has open, or "".
func (o outputs) openFile(leftovers []process.Leftover) string {
	for _, leftover := range leftovers {
		for _, file := range leftover.Files {
			if within(file, o.dir) && !isSleep(leftover) {
				return strings.TrimPrefix(file, o.dir+"/")
			}
		}
	}
	return ""
}

func (o outputs) heldOpenBy(leftover process.Leftover) bool {
	return !isSleep(leftover) && slices.Contains(leftover.Pipes, o.stream) || o.openFile([]process.Leftover{leftover}) != ""
}

// reachableBy reports whether an idle leftover could still add to the step's results. If the results
// are not a stream, any process could, because it may open a file later.
func (o outputs) reachableBy(leftover process.Leftover) bool {
	if isSleep(leftover) {
		return false
	}
	return o.stream == 0 || leftover.Hidden || slices.Contains(leftover.Pipes, o.stream) || leftover.Connected && !leftover.Listens ||
		slices.ContainsFunc(leftover.Files, func(file string) bool { return !within(file, o.tempDirs...) })
}

// A monitor decides what to do about the leftovers of a command that has succeeded. It has no I/O or
// clock of its own. docs/concepts/commands.md states its rules, under "Background processes".
//
// A process that will write again looks the same as one that never will. So leftovers are waited for,
// and the step fails when a limit is reached. There are two exceptions, which are stopped without
// failing the step: passive leftovers, and idle leftovers that cannot reach the output.
type monitor struct {
	waitLimits
	outputs
	// limit is how long leftovers may work, or 0 for no limit.
	limit time.Duration

	// busyAt is when the leftovers last made real use of the processor. activeAt also counts writes.
	began, busyAt, activeAt time.Time
	last                    map[int]process.Leftover
	window                  window
	// writers holds how long after the command's end each leftover was last seen with the step's output open.
	writers map[int]time.Duration
	// terminating is true once the monitor has stopped a leftover, which can make others end by a signal too.
	terminating bool
}

// A window sums the observations of one period of waitLimits.settle.
type window struct {
	began                 time.Time
	cpu                   time.Duration
	observations, running int
}

// decision is what to do after an observation. Its zero value is to wait.
type decision struct {
	// terminate lists the leftovers to stop, after which the others should end by themselves.
	terminate []process.Leftover
	// killAll means that all leftovers are killed, and the step succeeds.
	killAll bool
	failure *wire.Failure
}

func newMonitor(now time.Time, limits waitLimits, o outputs) *monitor {
	return &monitor{waitLimits: limits, outputs: o, began: now, busyAt: now, activeAt: now, window: window{began: now}, writers: map[int]time.Duration{}}
}

// observe takes the leftovers as they are now. If blocked, they may be waiting for another step,
// and so do not count as idle.
func (m *monitor) observe(now time.Time, leftovers []process.Leftover, blocked bool) decision {
	m.measure(now, leftovers, blocked)
	// Both count only up to the start of the open window, whose use of the processor is not yet known.
	calm := m.window.began.Sub(m.busyAt) >= m.settle
	stalled := m.window.began.Sub(m.activeAt) >= m.idle && len(leftovers) > 0
	passive := slices.DeleteFunc(slices.Clone(leftovers), func(leftover process.Leftover) bool { return !isPassive(leftover, leftovers) })
	file := m.openFile(leftovers)

	onlySleeps := !slices.ContainsFunc(leftovers, func(leftover process.Leftover) bool { return !isSleep(leftover) })
	// A server that can write to the output may be a worker with a port for its metrics, so it gets the full idle limit.
	mayWrite := slices.ContainsFunc(passive, func(leftover process.Leftover) bool {
		return m.heldOpenBy(leftover) || m.dir != "" && leftover.Listens && !isAgent(leftover)
	})
	settled := calm && (!mayWrite || stalled) && m.openFile(passive) == "" && allDependOn(passive, leftovers)
	switch {
	case len(passive) > 0 && (onlySleeps || settled) && !m.overdue(now):
		m.busyAt, m.activeAt, m.terminating = now, now, true
		return decision{terminate: passive}
	case stalled && !slices.ContainsFunc(leftovers, m.reachableBy):
		return decision{killAll: true}
	case stalled:
		// What the leftovers waited for may be quicker next time, so the task is tried again.
		return leftRunning(wire.Failure_CLASS_FAILED, leftovers, file, fmt.Sprintf("idle for %s: %s", m.idle, leftoverRemedies))
	case m.overdue(now):
		return leftRunning(wire.Failure_CLASS_FATAL, leftovers, file,
			fmt.Sprintf("still at work after %s: %s; a step's timeout takes the place of this limit", m.limit.Round(time.Second), leftoverRemedies))
	}
	return decision{}
}

// cutShort reports whether a leftover was stopped while it had the output open, too late for the script's
// own `kill` to be the cause. A process can take a moment to obey any signal but SIGKILL.
func (m *monitor) cutShort(pid int, signal syscall.Signal) bool {
	grace := m.settle
	if signal == syscall.SIGKILL {
		grace /= 10
	}
	return signal != syscall.SIGPIPE && !m.terminating && m.writers[pid] >= grace
}

func (m *monitor) overdue(now time.Time) bool { return m.limit > 0 && now.Sub(m.began) >= m.limit }

func leftRunning(class wire.Failure_Class, leftovers []process.Leftover, file, rest string) decision {
	message := "the command ended, but left " + names(leftovers) + " running"
	if file != "" {
		message += fmt.Sprintf(" with the output file %q open", file)
	}
	return decision{failure: &wire.Failure{Class: class, Reason: wire.ReasonLeftRunning, Message: message + ", " + rest}}
}

func (m *monitor) measure(now time.Time, leftovers []process.Leftover, blocked bool) {
	seen := make(map[int]process.Leftover, len(leftovers))
	for _, leftover := range leftovers {
		before := m.last[leftover.PID]
		if m.last == nil {
			before = leftover // Work done before the command ended does not count.
		}
		m.window.cpu += leftover.CPU - before.CPU
		if leftover.Written != before.Written {
			m.activeAt = now
		}
		if m.heldOpenBy(leftover) {
			m.writers[leftover.PID] = now.Sub(m.began)
		}
		seen[leftover.PID] = leftover
	}
	m.last = seen
	if blocked {
		m.busyAt, m.activeAt = now, now
	}
	m.window.observations++
	if slices.ContainsFunc(leftovers, func(leftover process.Leftover) bool { return leftover.Running }) {
		m.window.running++
	}
	if length := now.Sub(m.window.began); length >= m.settle {
		// An idle server's timers use less than a twentieth of a processor. On a crowded node real work can
		// get as little, but it is then runnable in most observations.
		if m.window.cpu >= length/20 || 2*m.window.running > m.window.observations {
			m.busyAt, m.activeAt = now, now
		}
		m.window = window{began: now}
	}
}

// names lists the leftovers' programs. Their arguments are left out, since arguments can hold secrets.
func names(leftovers []process.Leftover) string {
	const most = 8
	var quoted []string
	for _, leftover := range leftovers {
		if name := strconv.Quote(leftover.Name); !slices.Contains(quoted, name) && len(quoted) < most {
			quoted = append(quoted, name)
		}
	}
	if quoted == nil {
		return "a process"
	}
	return strings.Join(quoted, ", ")
}
