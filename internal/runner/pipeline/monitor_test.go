package pipeline

import (
	"testing"
	"time"

	"github.com/millrace-dev/millrace/internal/runner/process"
)

func TestHowLongLeftoversAreWaitedFor(t *testing.T) {
	const stream = 7
	holds := []process.PipeID{stream}
	for name, c := range map[string]struct {
		at   func(elapsed time.Duration) process.Leftover
		want string
	}{
		"a sleep": {func(time.Duration) process.Leftover { return process.Leftover{Name: "sleep", Pipes: holds} }, "terminated at 0s"},
		"idle":    {func(time.Duration) process.Leftover { return process.Leftover{Pipes: holds} }, "CLASS_FAILED at 10s"},
		"idle, and out of sight": {
			func(time.Duration) process.Leftover { return process.Leftover{Hidden: true} }, "CLASS_FAILED at 10s"},
		"idle, with no way to the output": {
			func(time.Duration) process.Leftover { return process.Leftover{} }, "killed at 10s"},
		"busy, then idle": {
			func(d time.Duration) process.Leftover {
				return process.Leftover{Pipes: holds, CPU: min(d, 30*time.Second)}
			}, "CLASS_FAILED at 40s"},
		"starved of the processor": {
			func(time.Duration) process.Leftover { return process.Leftover{Running: true} }, "CLASS_FATAL at 1m0s"},
		"writing now and then": {
			func(d time.Duration) process.Leftover { return process.Leftover{Written: int64(d / (9 * time.Second))} }, "CLASS_FATAL at 1m0s"},
		"a server with timers": {
			func(d time.Duration) process.Leftover {
				return process.Leftover{Listens: true, CPU: d / 50, Written: int64(d)}
			}, "terminated at 1s"},
		"a server that is busy at first": {
			func(d time.Duration) process.Leftover {
				return process.Leftover{Listens: true, CPU: min(d, 5*time.Second)}
			}, "terminated at 6s"},
		"a server that holds the stream": {
			func(time.Duration) process.Leftover { return process.Leftover{Listens: true, Pipes: holds} }, "terminated at 10s"},
		"a server that waits for an answer": {
			func(time.Duration) process.Leftover {
				return process.Leftover{Listens: true, Connected: true, Pipes: holds}
			}, "CLASS_FAILED at 10s"},
	} {
		start := time.Unix(0, 0)
		m := newMonitor(start, defaultLimits, outputs{stream: stream})
		m.limit = defaultLimits.forWork(time.Second)
		got := ""
		for elapsed := time.Duration(0); got == "" && elapsed < time.Hour; elapsed += slowestPoll {
			leftover := c.at(elapsed)
			leftover.PID, leftover.Parent = 2, 1
			switch next := m.observe(start.Add(elapsed), []process.Leftover{leftover}, false); {
			case next.terminate != nil:
				got = "terminated at " + elapsed.String()
			case next.killAll:
				got = "killed at " + elapsed.String()
			case next.failure != nil:
				got = next.failure.GetClass().String() + " at " + elapsed.String()
			}
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestLeftoversOfALongerCommandMayWorkLonger(t *testing.T) {
	for ran, want := range map[time.Duration]time.Duration{0: time.Minute, time.Minute: 10 * time.Minute, time.Hour: time.Hour} {
		if got := defaultLimits.forWork(ran); got != want {
			t.Errorf("after a command of %s the limit is %s, want %s", ran, got, want)
		}
	}
}

func TestAServerOfAStepThatWritesFilesGetsTheTimeThatOthersDo(t *testing.T) {
	start := time.Unix(0, 0)
	m := newMonitor(start, defaultLimits, outputs{dir: "/out"})
	const lastWrite = 6 * time.Second
	elapsed := time.Duration(0)
	for ; elapsed < time.Hour; elapsed += slowestPoll {
		worker := process.Leftover{PID: 2, Listens: true, Written: int64(min(elapsed, lastWrite) / (3 * time.Second))}
		if m.observe(start.Add(elapsed), []process.Leftover{worker}, false).terminate != nil {
			break
		}
	}
	if want := lastWrite + defaultLimits.idle; elapsed != want {
		t.Errorf("terminated at %s, want %s", elapsed, want)
	}
}
