package pipeline

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

var supervisor = sync.OnceValues(process.NewSupervisor)

// rig runs pipelines of real processes. Scripts can use the folder $DIR.
type rig struct {
	*WithT
	t    *testing.T
	dir  string
	env  []string
	host *Host
	log  memoryLog
	// watched puts a tap between the commands.
	watched bool
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{WithT: NewWithT(t), t: t, dir: t.TempDir()}
	r.env = []string{"PATH=" + os.Getenv("PATH"), "DIR=" + r.dir}
	s, err := supervisor()
	r.Expect(err).NotTo(HaveOccurred())
	r.host, err = NewHost(s, process.OOMCounter{})
	r.Expect(err).NotTo(HaveOccurred())
	return r
}

// scripts returns steps named a, b, c and so on.
func scripts(texts ...string) []*wire.Step {
	var steps []*wire.Step
	for i, text := range texts {
		steps = append(steps, &wire.Step{Name: string(rune('a' + i)), Script: text})
	}
	return steps
}

// afterScript runs some lines in the background, once the script's shell has gone.
func afterScript(lines string) string {
	return "(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; " + lines + ") &"
}

func (r *rig) start(ctx context.Context, p Pipeline, steps ...*wire.Step) error {
	resolver := NewResolver(r.host, r.env, r.dir)
	for _, step := range steps {
		command := Command{Step: step, Env: r.env, TempDir: r.path("temp")}
		if step.GetFiles() {
			command.OutputDir = r.path("out")
		}
		if err := resolver.Resolve(ctx, &command); err != nil {
			return err
		}
		p.Commands = append(p.Commands, command)
	}
	p.Log, p.Watched = &r.log, r.watched
	return r.host.Run(ctx, p)
}

func (r *rig) run(input Source, steps ...*wire.Step) (string, error) {
	var output bytes.Buffer
	err := r.start(r.t.Context(), Pipeline{Input: input, Output: &output}, steps...)
	return output.String(), err
}

func (r *rig) failure(steps ...*wire.Step) *wire.Failure {
	r.t.Helper()
	_, err := r.run(nil, steps...)
	failure, ok := errors.AsType[*wire.Failure](err)
	r.Expect(ok).To(BeTrue(), "want a failure, got %v", err)
	return failure
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name, content string, mode os.FileMode) {
	r.Expect(os.MkdirAll(filepath.Dir(r.path(name)), 0o755)).To(Succeed())
	r.Expect(os.WriteFile(r.path(name), []byte(content), mode)).To(Succeed())
}

type memoryLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *memoryLog) Stdout(string) io.WriteCloser { return l }
func (l *memoryLog) Stderr(string) io.WriteCloser { return l }
func (l *memoryLog) Note(step, text string)       { _, _ = io.WriteString(l, step+": "+text+"\n") }
func (l *memoryLog) Close() error                 { return nil }

func (l *memoryLog) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *memoryLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func infiniteInput(_ context.Context, w io.Writer) error {
	for {
		if _, err := io.WriteString(w, strings.Repeat("y\n", 1000)); err != nil {
			return err
		}
	}
}

func TestDataPassesThroughEveryStep(t *testing.T) {
	r := newRig(t)
	input := strings.Repeat("abc\x00\xff\n", 500_000)
	output, err := r.run(func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, input)
		return err
	}, scripts("cat", "LC_ALL=C tr a x", "cat")...)
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(output == strings.ReplaceAll(input, "a", "x")).To(BeTrue())
}

func TestAReaderThatEndsEarlySucceedsWithItsFeeders(t *testing.T) {
	t.Parallel()
	for name, feeders := range map[string][]string{
		"input of the runner's":      nil,
		"death by SIGPIPE":           {"exec yes"},
		"exit 141":                   {"yes | cat"},
		"exit 1 on EPIPE":            {"trap '' PIPE; yes"},
		"writing on after EPIPE":     {"trap '' PIPE TERM; while :; do echo y || sleep 0.05; done 2>/dev/null"},
		"silent for ever":            {"echo y; sleep 1000"},
		"a chain back to the runner": {"cat", "cat", "cat"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Expect(r.run(infiniteInput, scripts(append(feeders, "head -n 1")...)...)).To(Equal("y\n"))
		})
	}
}

func TestASilentFeederRunsToItsEndBeforeAReaderThatIgnoresIt(t *testing.T) {
	r := newRig(t)
	r.Expect(r.run(nil, scripts("sleep 0.2; echo done >$DIR/effect", "cat $DIR/effect")...)).To(Equal("done\n"))
}

func TestTheRootCauseIsBlamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		scripts []string
		step    string
		code    int32
	}{
		"feeder":                         {[]string{"echo x; echo oops >&2; exit 3", "cat; exit 9"}, "a", 3},
		"feeder of one that never reads": {[]string{"echo oops >&2; exit 3", "true"}, "a", 3},
		"feeder whose output was read":   {[]string{"echo x; until [ -e $DIR/read ]; do sleep 0.01; done; echo oops >&2; exit 3", "read x; : >$DIR/read"}, "a", 3},
		"middle":                         {[]string{"yes", "read x; echo oops >&2; exit 4", "cat"}, "b", 4},
		"reader":                         {[]string{"yes", "cat", "echo oops >&2; exit 5"}, "c", 5},
		"signal":                         {[]string{"echo oops >&2; kill -KILL $$", "cat"}, "a", 137},
		"a broken pipe of its own":       {[]string{"echo oops >&2; yes | head -n 1", "cat"}, "a", 141},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			failure := r.failure(scripts(c.scripts...)...)
			r.Expect(failure.GetStep()).To(Equal(c.step))
			r.Expect(failure.GetExitCode()).To(Equal(c.code))
			r.Expect(failure.GetStderr()).To(Equal("oops"))
			r.Expect(failure.GetClass()).To(Equal(wire.Failure_CLASS_FAILED))
		})
	}
}

func TestNoCommandSeesTheEndOfInputThatFailed(t *testing.T) {
	t.Parallel()
	const reader = "trap '' TERM; read x; : >$DIR/reading; cat; : >$DIR/ended"
	t.Run("the runner's", func(t *testing.T) {
		r := newRig(t)
		lost := errors.New("lost")
		_, err := r.run(func(_ context.Context, w io.Writer) error {
			_, _ = io.WriteString(w, "x\n")
			r.Eventually(r.path("reading"), "20s").Should(BeAnExistingFile())
			return lost
		}, scripts(reader)...)
		r.Expect(err).To(MatchError(lost))
		r.Expect(r.path("ended")).NotTo(BeAnExistingFile())
	})
	t.Run("a feeder's", func(t *testing.T) {
		r := newRig(t)
		r.Expect(r.failure(scripts("echo x; until [ -e $DIR/reading ]; do sleep 0.01; done; exit 1", reader)...).GetStep()).To(Equal("a"))
		r.Expect(r.path("ended")).NotTo(BeAnExistingFile())
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAFailedOutputStopsTheCommands(t *testing.T) {
	r := newRig(t)
	r.Expect(r.start(t.Context(), Pipeline{Output: fullDisk{}}, scripts("yes", "cat")...)).To(MatchError(io.ErrShortWrite))
}

func TestExitCodesAreJudgedPerStep(t *testing.T) {
	r := newRig(t)
	steps := scripts("echo x; exit 1", "cat; exit 1")
	steps[0].SuccessExitCodes = []int32{0, 1}
	steps[1].FatalExitCodes = []int32{1}
	r.Expect(r.failure(steps...)).To(And(HaveField("Step", "b"), HaveField("Class", wire.Failure_CLASS_FATAL), HaveField("Reason", wire.ReasonFatalExitCode)))

	r.Expect(r.failure(&wire.Step{Script: "true", SuccessExitCodes: []int32{1}}).ExitCode).To(HaveValue(BeZero()))
}

func TestATimeoutEndsAStepThatIgnoresSIGTERM(t *testing.T) {
	r := newRig(t)
	steps := scripts("yes", "trap '' TERM; sleep 1000", "cat")
	steps[1].TimeoutMillis = 100
	r.Expect(r.failure(steps...)).To(And(HaveField("Step", "b"), HaveField("Reason", wire.ReasonTimeout)))
}

func TestACancelledCommandGetsSIGTERMAndCannotSucceed(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"the command itself": `trap 'echo bye; exit 0' TERM; echo hello; while :; do :; done`,
		// Its handler goes on only once the script's shell has gone.
		"a program that its script started": `sh -c "trap 'while kill -0 $$ 2>/dev/null; do sleep 0.01; done; sleep 0.05; echo bye; exit 0' TERM; echo hello; while :; do :; done"; true`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ctx, cancel := context.WithCancel(t.Context())
			done := make(chan error, 1)
			go func() { done <- r.start(ctx, Pipeline{}, scripts(script)...) }()
			r.Eventually(r.log.String, "20s").Should(Equal("hello\n"))
			cancel()
			r.Expect(<-done).To(MatchError(context.Canceled))
			r.Expect(r.log.String()).To(Equal("hello\nbye\n"))
		})
	}
}

func TestALeftoverThatHoldsAPipeHangsNothing(t *testing.T) {
	r := newRig(t)
	r.Expect(r.run(infiniteInput, scripts("sleep 1000 <&0 & echo x", "cat; sleep 1000 &")...)).To(Equal("x\n"))
	r.Expect(r.log.String()).To(ContainSubstring(`a: stopping what the command left running: "sleep"`))
}

func TestAFailureCarriesTheEndOfStandardErrorAsText(t *testing.T) {
	r := newRig(t)
	stderr := r.failure(scripts(`echo not this; for i in $(seq 900); do printf é; done >&2; printf '\377\0end\n' >&2; false`)...).GetStderr()
	r.Expect(stderr).To(Equal(strings.Repeat("é", 509) + "??end"))
}

func TestMemoryIsBlamedOnlyIfTheKernelKilledMeanwhile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ membership, file string }{
		"v2":                {"0::/pod\n", "sys/fs/cgroup/pod/memory.events"},
		"v1 in a container": {"5:cpu:/pod\n4:memory:/pod\n0::/\n", "sys/fs/cgroup/memory/memory.oom_control"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.write("proc/self/cgroup", c.membership, 0o644)
			r.write(c.file, "oom_kill_disable 0\noom_kill 2\n", 0o644)
			r.host.oom = process.OpenOOMCounter(r.dir)
			count := func(n string) string { return `printf 'oom 9\noom_kill ` + n + `\n' >$DIR/` + c.file }

			r.Expect(r.failure(scripts("exit 137")...).GetClass()).To(Equal(wire.Failure_CLASS_FAILED))
			r.Expect(r.failure(scripts(count("3") + "; exit 1")...).GetClass()).To(Equal(wire.Failure_CLASS_OUT_OF_MEMORY))
			r.Expect(r.run(nil, scripts("true")...)).To(BeEmpty())

			outOfMemory := And(HaveField("Class", wire.Failure_CLASS_OUT_OF_MEMORY), HaveField("Step", "a"))
			r.Expect(r.failure(scripts(count("4"))...)).To(outOfMemory)
			r.Expect(r.failure(scripts(afterScript(count("5")))...)).To(outOfMemory)
			r.Expect(r.failure(scripts("echo half; until [ -e $DIR/reading ]; do sleep 0.01; done; "+count("6"), ": >$DIR/reading; cat; : >$DIR/ended")...)).To(outOfMemory)
			r.Expect(r.path("ended")).NotTo(BeAnExistingFile())
		})
	}
}

func TestLogsAreReadLateOnlyWhileCommandsHaveBeenSilent(t *testing.T) {
	r := newRig(t)
	r.Expect(r.host.logDelay()).To(BeZero())
	r.Expect(r.run(nil, scripts("echo output is no log")...)).NotTo(BeEmpty())
	r.Expect(r.host.logDelay()).To(Equal(shortCommand))

	r.Expect(r.run(nil, scripts("printf late >&2")...)).To(BeEmpty())
	r.Expect(r.log.String()).To(Equal("late"))
	r.Expect(r.run(nil, scripts("true")...)).To(BeEmpty())
	r.Expect(r.host.logDelay()).To(BeZero())
}
