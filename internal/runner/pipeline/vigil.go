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

const strayRemedies = "end the script with `wait $!` if that work is needed, or `kill` it there if not"

// patience is how long strays are waited for.
type patience struct {
	// settle is the span over which their use of the processor is judged.
	settle time.Duration
	// idle is how long they may all do nothing.
	idle time.Duration
	// leastWork and mostWork bound how long they may work, in a step that has no timeout.
	leastWork, mostWork time.Duration
}

var defaultPatience = patience{settle: time.Second, idle: 10 * time.Second, leastWork: time.Minute, mostWork: time.Hour}

// forWork grows with the time that the command ran, as does the work that it can have handed on.
func (p patience) forWork(ran time.Duration) time.Duration {
	return min(max(10*ran, p.leastWork), p.mostWork)
}

// outputs says where a step's results go.
type outputs struct {
	// stream is its standard output, or 0 if only the log takes that.
	stream process.PipeID
	// dir is "" unless its output is files.
	dir string
	// Nothing in tempDirs is kept.
	tempDirs []string
}

func within(file string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && strings.HasPrefix(file, dir+"/") })
}

// openFile returns an output file that one of the strays has open, or "".
func (o outputs) openFile(strays []process.Stray) string {
	for _, stray := range strays {
		for _, file := range stray.Files {
			if within(file, o.dir) && !isSleep(stray) {
				return strings.TrimPrefix(file, o.dir+"/")
			}
		}
	}
	return ""
}

func (o outputs) heldOpenBy(stray process.Stray) bool {
	return !isSleep(stray) && slices.Contains(stray.Pipes, o.stream) || o.openFile([]process.Stray{stray}) != ""
}

// reachableBy reports whether an idle stray could still add to the step's results. Where those are
// not a stream, any process can: it need not have opened its file yet.
func (o outputs) reachableBy(stray process.Stray) bool {
	if isSleep(stray) {
		return false
	}
	return o.stream == 0 || stray.Hidden || slices.Contains(stray.Pipes, o.stream) || stray.Connected && !stray.Listens ||
		slices.ContainsFunc(stray.Files, func(file string) bool { return !within(file, o.tempDirs...) })
}

// vigil decides what becomes of the strays of a command that has succeeded. It is pure.
//
// Nothing tells a process that will write again from one that never will. So strays are waited for,
// and the step fails when patience ends. The exceptions are those that are known to have no end of
// their own, and idle ones that cannot reach the output.
type vigil struct {
	patience
	outputs
	// limit is how long strays may work, or 0 for no limit.
	limit time.Duration

	// busyAt is when they last used the processor in earnest, and activeAt when they last did that or wrote.
	began, busyAt, activeAt time.Time
	last                    map[int]process.Stray
	span                    span
	// writers holds how long after the command's end each stray was last seen with the step's output open.
	writers map[int]time.Duration
	// dismissing is true once the vigil itself has stopped a stray, which can take others with it.
	dismissing bool
}

// span sums the looks of one period of patience.settle.
type span struct {
	began          time.Time
	cpu            time.Duration
	looks, running int
}

// decision is what to do after a look. Its zero value is to wait.
type decision struct {
	// dismiss are the strays to stop, after which the others should end by themselves.
	dismiss []process.Stray
	// abandon is to kill them all, and succeed.
	abandon bool
	failure *wire.Failure
}

func newVigil(now time.Time, p patience, o outputs) *vigil {
	return &vigil{patience: p, outputs: o, began: now, busyAt: now, activeAt: now, span: span{began: now}, writers: map[int]time.Duration{}}
}

// look takes the strays as they are now. If heldUp, it is not their fault that they are idle.
func (v *vigil) look(now time.Time, strays []process.Stray, heldUp bool) decision {
	v.measure(now, strays, heldUp)
	// What they did since the last span ended has not been judged yet.
	calm := v.span.began.Sub(v.busyAt) >= v.settle
	stalled := v.span.began.Sub(v.activeAt) >= v.idle && len(strays) > 0
	endless := slices.DeleteFunc(slices.Clone(strays), func(stray process.Stray) bool { return !isEndless(stray, strays) })
	file := v.openFile(strays)

	onlySleeps := !slices.ContainsFunc(strays, func(stray process.Stray) bool { return !isSleep(stray) })
	// A server that can write to the output may be a worker with a port for its metrics, and gets all the time that others do.
	mayWrite := slices.ContainsFunc(endless, func(stray process.Stray) bool {
		return v.heldOpenBy(stray) || v.dir != "" && stray.Listens && !isAgent(stray)
	})
	settled := calm && (!mayWrite || stalled) && v.openFile(endless) == "" && allWaitOn(endless, strays)
	switch {
	case len(endless) > 0 && (onlySleeps || settled) && !v.overdue(now):
		v.busyAt, v.activeAt, v.dismissing = now, now, true
		return decision{dismiss: endless}
	case stalled && !slices.ContainsFunc(strays, v.reachableBy):
		return decision{abandon: true}
	case stalled:
		// It may have waited on something that is quicker next time, so the task is tried again.
		return leftRunning(wire.Failure_CLASS_FAILED, strays, file, fmt.Sprintf("idle for %s: %s", v.idle, strayRemedies))
	case v.overdue(now):
		return leftRunning(wire.Failure_CLASS_FATAL, strays, file,
			fmt.Sprintf("still at work after %s: %s; a step's timeout takes the place of this limit", v.limit.Round(time.Second), strayRemedies))
	}
	return decision{}
}

// cutShort reports whether a stray was stopped while it had the output open, too late for the script's
// own `kill` to be the cause. A process can take a moment to obey any signal but SIGKILL.
func (v *vigil) cutShort(pid int, signal syscall.Signal) bool {
	grace := v.settle
	if signal == syscall.SIGKILL {
		grace /= 10
	}
	return signal != syscall.SIGPIPE && !v.dismissing && v.writers[pid] >= grace
}

func (v *vigil) overdue(now time.Time) bool { return v.limit > 0 && now.Sub(v.began) >= v.limit }

func leftRunning(class wire.Failure_Class, strays []process.Stray, file, rest string) decision {
	message := "the command ended, but left " + names(strays) + " running"
	if file != "" {
		message += fmt.Sprintf(" with the output file %q open", file)
	}
	return decision{failure: &wire.Failure{Class: class, Reason: wire.ReasonLeftRunning, Message: message + ", " + rest}}
}

func (v *vigil) measure(now time.Time, strays []process.Stray, heldUp bool) {
	seen := make(map[int]process.Stray, len(strays))
	for _, stray := range strays {
		before := v.last[stray.PID]
		if v.last == nil {
			before = stray // What it did while the command ran does not count.
		}
		v.span.cpu += stray.CPU - before.CPU
		if stray.Written != before.Written {
			v.activeAt = now
		}
		if v.heldOpenBy(stray) {
			v.writers[stray.PID] = now.Sub(v.began)
		}
		seen[stray.PID] = stray
	}
	v.last = seen
	if heldUp {
		v.busyAt, v.activeAt = now, now
	}
	v.span.looks++
	if slices.ContainsFunc(strays, func(stray process.Stray) bool { return stray.Running }) {
		v.span.running++
	}
	if length := now.Sub(v.span.began); length >= v.settle {
		// An idle server's timers take less than a twentieth. On a crowded node so can real work, which is then mostly found running.
		if v.span.cpu >= length/20 || 2*v.span.running > v.span.looks {
			v.busyAt, v.activeAt = now, now
		}
		v.span = span{began: now}
	}
}

// names lists the strays' programs. Their arguments are left out, since those can hold secrets.
func names(strays []process.Stray) string {
	const most = 8
	var quoted []string
	for _, stray := range strays {
		if name := strconv.Quote(stray.Name); !slices.Contains(quoted, name) && len(quoted) < most {
			quoted = append(quoted, name)
		}
	}
	if quoted == nil {
		return "a process"
	}
	return strings.Join(quoted, ", ")
}
