package pipeline

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// asServer makes the test binary a server. It listens on the network that its argument names.
const asServer = "AS_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(asServer) == "" {
		// The tests mostly wait for processes, so more of them run at once than there are processors.
		if err := flag.Set("test.parallel", "8"); err != nil {
			panic(err)
		}
		os.Exit(m.Run())
	}
	listener, err := net.Listen(os.Args[1], os.Args[2])
	if err == nil {
		err = os.WriteFile(os.Getenv("DIR")+"/listening", nil, 0o644)
	}
	if err == nil {
		_, err = listener.Accept()
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// newLeftoverRig gives scripts the folders $OUT and $TMP and the program $SERVE, and sets the idle limit.
func newLeftoverRig(t *testing.T, idle time.Duration) *rig {
	r := newRig(t)
	self, err := os.Executable()
	r.Expect(err).NotTo(HaveOccurred())
	r.env = append(r.env, "OUT="+r.path("out"), "TMP="+r.path("temp"), "SERVE="+self, asServer+"=1")
	r.write("out/.keep", "", 0o644)
	r.write("temp/.keep", "", 0o644)
	r.host.limits.settle, r.host.limits.idle = 100*time.Millisecond, idle
	return r
}

const (
	short   = 300 * time.Millisecond
	forever = time.Hour
	// listening puts $SERVE in the background, and waits until it listens.
	listening = " & until [ -e $DIR/listening ]; do sleep 0.01; done; echo x"
)

func (r *rig) runFiles(script string) error {
	return r.start(r.t.Context(), Pipeline{}, &wire.Step{Name: "a", Script: script, Files: true})
}

func leftRunningFailure(class wire.Failure_Class, phrases ...string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveField("Class", class), HaveField("Reason", wire.ReasonLeftRunning), HaveField("Step", "a")}
	for _, phrase := range append(phrases, "`wait $!`") {
		matchers = append(matchers, HaveField("Message", ContainSubstring(phrase)))
	}
	return And(matchers...)
}

func TestFilesThatLeftoversWriteAreWhole(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"process substitution":     "seq 30000 | tee >(sleep 0.5; sort -R >$OUT/f) >/dev/null",
		"a file not yet opened":    "(sleep 0.5; seq 30000 >$OUT/f) >/dev/null 2>&1 &",
		"a file half written":      "(seq 10000; sleep 0.5; seq 20000) >$OUT/f &",
		"a daemon":                 `(env -i setsid sh -c "sleep 0.5; seq 30000 >$OUT/f" >/dev/null 2>&1 &)`,
		"a pipe held by a sleep":   "exec > >(sort >$OUT/f); seq 30000; sleep 1000 &",
		"a file held by a sleep":   "exec >$OUT/f; seq 30000; sleep 1000 &",
		"work beside a server":     "(sleep 0.8; seq 30000 >$OUT/f; kill $(cat $DIR/pid)) & (echo $BASHPID >$DIR/pid; exec $SERVE tcp 127.0.0.1:0)" + listening,
		"work under a server":      "((sleep 0.8; seq 30000 >$OUT/f; kill $(cat $DIR/pid)) & echo $BASHPID >$DIR/pid; exec $SERVE tcp 127.0.0.1:0)" + listening,
		"a search that finds none": "seq 30000 | tee >(grep x >$OUT/none) >$OUT/f",
	} {
		t.Run(name, func(t *testing.T) {
			r := newLeftoverRig(t, forever)
			r.Expect(r.runFiles(script)).To(Succeed())
			text, err := os.ReadFile(r.path("out/f"))
			r.Expect(strings.Count(string(text), "\n"), err).To(Equal(30000))
		})
	}
}

func TestLinesThatLeftoversPrintAreWhole(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]string{
		"late":                  {"echo a; (sleep 0.5; echo b) &"},
		"process substitution":  {"exec > >(sleep 0.5; sort); echo b; echo a"},
		"in a fused step":       {"echo b; echo a", "exec 3<&0; (sleep 0.5; cat <&3) &", "sort"},
		"after a wrapped sleep": {"echo a; sh -c 'sleep 0.5; echo b' &"},
		"beside a sleep":        {"sleep 1000 & (sleep 0.5; echo a; echo b) &"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newLeftoverRig(t, forever)
			r.Expect(r.run(nil, scripts(steps...)...)).To(Equal("a\nb\n"))
		})
	}
}

func TestALeftoverIsNotIdleWhileItWaitsForAnotherStep(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]string{
		"its reader": {"seq 200000 &", "sleep 1.5; wc -l"},
		"its feeder": {"seq 100000; sleep 1.5; seq 100000", "exec 3<&0; wc -l <&3 &"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newLeftoverRig(t, 2*short)
			r.Expect(r.run(nil, scripts(steps...)...)).To(Equal("200000\n"))
		})
	}
}

func TestLeftoversWithNoWorkToFinishHoldNoTask(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"a sleep":                 "sleep 1000 & echo x",
		"a wrapped sleep":         "sh -c 'sleep 1000' & timeout 2000 sleep 1000 & (sleep 1000) & echo x",
		"a hidden sleep":          "trap '' TERM; (setsid sleep 1000 &); echo x",
		"a server":                "$SERVE tcp 127.0.0.1:0 >&2" + listening,
		"a server on a socket":    "cd $DIR; $SERVE unix socket >$DIR/log" + listening,
		"a server under a script": "(trap '' TERM; $SERVE tcp 127.0.0.1:0 2>&1 | cat >&2 || true)" + listening,
		"a follower":              "tail -f /dev/null >&2 & echo x",
		"one that was killed":     "(while :; do sleep 1000; done) & sleep 0.1; kill $!; echo x",
	} {
		t.Run(name, func(t *testing.T) {
			r := newLeftoverRig(t, forever)
			r.Expect(r.run(nil, scripts(script)...)).To(Equal("x\n"))
		})
	}
}

func TestIdleLeftoversAreKilledIfTheyCannotAddToTheOutput(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"a loop":                     "while :; do sleep 1000; done >$TMP/log 2>&1 & echo x",
		"a server that nobody calls": "$SERVE tcp 127.0.0.1:0" + listening,
	} {
		t.Run(name, func(t *testing.T) {
			r := newLeftoverRig(t, short)
			r.Expect(r.run(nil, scripts(script)...)).To(Equal("x\n"))
		})
	}
}

func TestIdleLeftoversFailAStepWhoseOutputTheyCouldAddTo(t *testing.T) {
	t.Parallel()
	idle := func(phrase string) OmegaMatcher {
		return leftRunningFailure(wire.Failure_CLASS_FAILED, "idle for", phrase)
	}
	t.Run("lines", func(t *testing.T) {
		r := newLeftoverRig(t, short)
		r.Expect(r.failure(scripts("echo x; (sleep 1000; echo late) &", "cat; : >$DIR/ended")...)).To(idle(`"bash", "sleep"`))
		r.Expect(r.path("ended")).NotTo(BeAnExistingFile())
		r.Expect(r.log.String()).To(ContainSubstring("a: the command has ended; waiting for"))
		r.Expect(r.failure(scripts("(sleep 1000; echo late) >$DIR/kept &")...)).To(idle(`"sleep"`))
	})
	t.Run("files", func(t *testing.T) {
		r := newLeftoverRig(t, short)
		r.Expect(r.runFiles("(sleep 1000; : >$OUT/f) >/dev/null 2>&1 &")).To(idle(`"sleep"`))
		r.Expect(r.runFiles("$SERVE tcp 127.0.0.1:0 >$OUT/f" + listening)).To(idle(`the output file "f" open`))
	})
	t.Run("a connection", func(t *testing.T) {
		r := newLeftoverRig(t, short)
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		r.Expect(err).NotTo(HaveOccurred())
		defer func() { _ = silent.Close() }()
		port := silent.Addr().(*net.TCPAddr).Port
		r.Expect(r.failure(scripts(fmt.Sprintf("cat </dev/tcp/127.0.0.1/%d >/dev/null &", port))...)).To(idle(`"cat"`))
	})
}

func TestALeftoverThatWorksForEverMeetsALimit(t *testing.T) {
	r := newLeftoverRig(t, forever)
	r.host.limits.maxWork = short
	steps := scripts("while :; do :; done >/dev/null &")
	r.Expect(r.failure(steps...)).To(leftRunningFailure(wire.Failure_CLASS_FATAL, `"bash"`, "still at work"))

	steps[0].TimeoutMillis = 1000
	r.Expect(r.failure(steps...)).To(And(HaveField("Reason", wire.ReasonTimeout), HaveField("Message", ContainSubstring(`left "bash" running`))))
}

func TestALeftoverThatFailsFailsItsStep(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		afterScript("echo half; exit 3"):                       `"bash", which the command ran in the background, failed with exit code 3`,
		afterScript("kill -SEGV $BASHPID"):                     "exit code 139",
		afterScript("echo half; sleep 1; kill -KILL $BASHPID"): "ended by SIGKILL while it had the step's output open",
		afterScript("echo half; sleep 1; kill -TERM $BASHPID"): "ended by SIGTERM",
		"seq 9 | tee >(sort >/dev/full) >/dev/null; sleep 0.2": `"sort"`,
	} {
		t.Run(want, func(t *testing.T) {
			r := newLeftoverRig(t, forever)
			r.Expect(r.failure(scripts("ulimit -c 0; " + script)...).GetMessage()).To(ContainSubstring(want))
		})
	}
}

func TestLeftoversHoldAndFailOnlyTheirOwnTask(t *testing.T) {
	r := newLeftoverRig(t, forever)
	first := make(chan error, 1)
	go func() {
		first <- r.runFiles(afterScript(": >$DIR/left; until [ -e $DIR/go ]; do sleep 0.01; done; exit 3"))
	}()
	r.Eventually(r.path("left"), "20s").Should(BeAnExistingFile())
	r.Expect(r.run(nil, scripts("echo x")...)).To(Equal("x\n"))
	r.Expect(r.run(func(_ context.Context, w io.Writer) error {
		r.Eventually(r.path("go"), "20s").Should(BeAnExistingFile())
		_, err := fmt.Fprint(w, <-first)
		return err
	}, scripts(": >$DIR/go; cat")...)).To(ContainSubstring("exit code 3"))
}

func TestWaitingForLeftoversEndsWithTheTask(t *testing.T) {
	r := newLeftoverRig(t, forever)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- r.start(ctx, Pipeline{}, scripts("(sleep 1000; true) &")...) }()
	r.Eventually(r.log.String, "20s").Should(ContainSubstring("waiting for"))
	cancel()
	r.Expect(<-done).To(MatchError(context.Canceled))
}
