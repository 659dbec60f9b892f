package behaviour

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

// follower is a command of the CLI that runs beside the test.
type follower struct {
	out, errOut *gbytes.Buffer
	interrupt   func()
	wait        func() int
}

func (f *follower) stdout() string { return string(f.out.Contents()) }
func (f *follower) stderr() string { return string(f.errOut.Contents()) }

// startMillrace holds back the command's standard output until gate, if there is one, is closed.
func startMillrace(t *testing.T, ns *harness.Namespace, input string, gate <-chan struct{}, args ...string) *follower {
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Timeout)
	f, code := &follower{out: gbytes.NewBuffer(), errOut: gbytes.NewBuffer(), interrupt: cancel}, make(chan int, 1)
	streams := genericiooptions.IOStreams{In: strings.NewReader(ns.WithImages(input)), Out: heldOutput{ctx, gate, f.out}, ErrOut: f.errOut}
	go func() { code <- cli.Run(ctx, append([]string{"millrace"}, inNamespace(ns, args)...), streams) }()
	f.wait = sync.OnceValue(func() int { return <-code })
	t.Cleanup(func() {
		f.wait()
		t.Logf("%q:\n%.2000s%.4000s", args, f.stdout(), f.stderr())
	})
	return f
}

type heldOutput struct {
	ctx  context.Context
	gate <-chan struct{}
	w    io.Writer
}

func (g heldOutput) Write(p []byte) (int, error) {
	if g.gate != nil {
		select {
		case <-g.gate:
		case <-g.ctx.Done():
		}
	}
	return g.w.Write(p)
}

const (
	checkpointed = "every: 200ms\ncheckpoint: pvc://data/checkpoint"
	// echoes logs and collects each new line. It fails on the line "bad", and dawdles on "slow".
	echoes = `
parallelism: 1
steps:
- name: echo
  read: {paths: ["pvc://data/in"], onlyNew: true}
  script: while read -r line; do echo "saw $line" >&2; [ $line != bad ] || exit 3; [ $line != slow ] || sleep 5; echo $line; done
  fatalExitCodes: [3]
  collect: true`
	// counts prints its batch's number, and needs no input.
	counts = "parallelism: 1\nsteps: [{name: say, count: 1, script: 'echo $MILLRACE_BATCH'}]"
)

func checkDemoStream(t *testing.T, ns *harness.Namespace, manifest string) {
	ns.AddClaim("demo")
	ns.Drop("sales/0.tsv", "wheat\t2\nrye\t1\nwheat\t3\n")
	run := startMillrace(t, ns, manifest, nil, "run", "-")
	ns.Eventually(run.stdout).Should(Equal("rye\t1\nwheat\t5\n"))
	ns.Drop("sales/1.tsv", "rye\t4\noats\t7\n")
	ns.Eventually(run.stdout).Should(Equal("rye\t1\nwheat\t5\n" + "oats\t7\nrye\t5\nwheat\t5\n"))
}

func TestRunFollowsAStreamUntilItStallsAndResumeGoesOn(t *testing.T) {
	ns := harness.New(t)
	manifest, stream := harness.StreamManifest("s", checkpointed, echoes), ns.Stream("s")
	ns.Drop("in/a", "a\n")
	first := startMillrace(t, ns, manifest, nil, "run", "-")
	ns.Eventually(first.stdout).Should(Equal("a\n"))
	ns.Expect(first.stderr()).To(ContainSubstring("[s-0 echo/0] saw a\nbatch 0 (s-0): 1 record in "))
	first.interrupt()
	ns.Expect(first.wait()).To(Equal(cli.ExitInterrupted))
	ns.Expect(first.stderr()).To(ContainSubstring("the stream goes on until: kubectl delete mstream -n %s s", ns.Name))
	refused := func(want string, args ...string) {
		t.Helper()
		got := millrace(t, ns, args...)
		ns.Expect(got.code).To(Equal(cli.ExitInvalid))
		ns.Expect(got.stderr).To(ContainSubstring(want))
	}
	refused("only a stalled stream can be resumed", "resume", "mstream/s")
	refused("has a checkpoint", "run", "mstream/s", "--time", "2026-03-14")

	stream.Publishes(1)
	second := startMillrace(t, ns, manifest, nil, "run", "-")
	ns.Eventually(second.stderr).Should(ContainSubstring("following it"))
	ns.Drop("in/b", "bad\n")
	ns.Expect(second.wait()).To(Equal(cli.ExitJobFailed))
	ns.Expect(second.stdout()).To(BeEmpty(), "the earlier batch's result is not new")
	ns.Expect(second.stderr()).To(MatchRegexp(`(?s)\[s-1 echo/0\] saw bad\n.*batch 1 \(s-1\): Failed.*stream s has stalled: FatalExitCode`))

	refused("millrace resume mstream/s", "resume", "s-1")
	ns.Expect(millrace(t, ns, "tasks", "mstream/s").stdout).To(MatchRegexp(`echo +0 +Failed .*in/b`))
	ns.Expect(millraceProgram(t, ns, "debug", "mstream/s", "echo", "0", "--", "sh", "-c", "cat $MILLRACE_STDIN").stdout).To(Equal("bad\n"))
	again := millrace(t, ns, "resume", "s")
	ns.Expect(again.code).To(Equal(cli.ExitJobFailed))
	ns.Expect(again.stderr).To(ContainSubstring("job s-1-r1 failed"))

	ns.Expect(stream.Get().Status).To(And(HaveField("Phase", v1alpha1.PhaseStalled), HaveField("Message", ContainSubstring("s-1-r1"))), "by the time that resume ends")
	skipped := millrace(t, ns, "resume", "mstream/s", "--skip")
	ns.Expect(skipped.code).To(BeZero())
	ns.Expect(skipped.stderr).To(ContainSubstring("warning: job s-1-r2 succeeded, but"))
	stream.Publishes(2)
	ns.Expect(millrace(t, ns, "status", "mstream/s").stdout).To(MatchRegexp(`Gaps\n  1 +1 task of job s-1-r2`))

	moved := strings.Replace(manifest, "data/checkpoint", "data/another", 1)
	ns.Expect(millraceRun(t, ns, moved).stderr).To(ContainSubstring("--replace deletes the existing Stream first"))
	ns.Drop("in/b", "b\n")
	replaced := startMillrace(t, ns, moved, nil, "run", "-", "--replace")
	ns.Eventually(replaced.stdout).Should(Equal("a\nb\n"))
	stream.Delete()
	ns.Expect(replaced.wait()).To(Equal(cli.ExitJobFailed))
}

func TestSkipSaysWhatItCannotGiveUp(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/a", "a\n")
	ns.StartStream(checkpointed, `
steps:
- {name: new, read: {paths: ["pvc://data/in"], onlyNew: true}}
- {name: before, previous: totals}
- {name: totals, from: [before, new], shuffle: {by: Single}, command: ["false"], fatalExitCodes: [1]}`).Stalls(wire.ReasonFatalExitCode)
	skipped := millrace(t, ns, "resume", "mstream/stream", "--skip")
	ns.Expect(skipped.code).To(Equal(cli.ExitJobFailed))
	ns.Expect(skipped.stderr).To(ContainSubstring("--skip gives up only tasks that read new input"))
}

func TestStatusSaysWhyABatchWasSlow(t *testing.T) {
	ns := harness.New(t)
	stream := ns.StartStream(checkpointed, echoes)
	for i, line := range []string{"a", "b", "c", "d", "slow"} {
		ns.Drop("in/"+line, line+"\n")
		stream.Publishes(int64(i + 1))
	}
	ns.Drop("in/a", "changed\n")
	ns.Eventually(func() string { return millrace(t, ns, "status", "stream").stdout }).Should(And(
		HavePrefix("Stream stream: Idle, batches published: 5\n"), MatchRegexp(`\nLag +0\n`), MatchRegexp(`\n4 +[-0-9]+ [:0-9]+ +1 +5 ?B( +[0-9.]+m?s){5}\n`),
		MatchRegexp(`(?s)Slow batches\n.*  4 .*a task of echo took [5-9]`), MatchRegexp(`Ignored files\n.*in/a`)))
	var report diagnosis.StreamReport
	ns.Must(json.Unmarshal([]byte(millrace(t, ns, "status", "streams.millrace.dev/stream", "-o", "json").stdout), &report))
	ns.Expect(report.Recent[4].Slow).NotTo(BeNil())
	ns.Expect(millrace(t, ns, "status", "mstream/stream", "-o", "yaml").stdout).To(ContainSubstring("batches: 5\n"))
	ns.Expect(millrace(t, ns, "logs", "mstream/stream", "--input", "c").stdout).To(Equal("[stream-2 echo/0] saw c\n"))
}

func TestABatchWithNoStagesCanBeInspected(t *testing.T) {
	ns := harness.New(t)
	stream := ns.StartStream("every: 1h", counts)
	stream.Publishes(1)
	// Whether they were ever written depends on the machine's speed.
	job := ns.Job(&stream.Jobs()[0])
	ns.Eventually(job.Stages).Should(ConsistOf(HaveField("Status.Phase", v1alpha1.PhaseSucceeded)))
	ns.Must(ns.Client.Delete(t.Context(), &job.Stages()[0]))

	ns.Expect(millrace(t, ns, "status", "stream-0").stdout).To(MatchRegexp(`stream-0-0 +say +Succeeded +1/1 +1 `))
	ns.Expect(millrace(t, ns, "tasks", "mstream/stream").stdout).To(MatchRegexp(`say +0 +Succeeded`))
	ns.Expect(millrace(t, ns, "logs", "stream-0", "--step", "say", "--task", "0").stdout).To(Equal("[say/0] 00000000\n"))
	ns.Expect(job.Stages()).To(BeEmpty())
}

func TestFollowingAQuickStreamLosesNothing(t *testing.T) {
	ns := harness.New(t)
	stream := ns.StartStream("every: 0s\nhistory: 100\nsuspend: true", counts)
	logs := startMillrace(t, ns, "", nil, "logs", "-f", "mstream/stream")
	events := startMillrace(t, ns, "", nil, "events", "-f", "mstream/stream")
	gate := make(chan struct{})
	late := startMillrace(t, ns, "", gate, "logs", "-f", "mstream/stream")
	stream.Patch(`{"spec": {"suspend": false}}`)
	stream.Await("had 10 batches", func(status v1alpha1.StreamStatus) bool { return status.Batches >= 10 })
	stream.Patch(`{"spec": {"suspend": true}}`)
	batches := stream.Await("rested", func(status v1alpha1.StreamStatus) bool { return status.Phase == v1alpha1.PhaseSuspended }).Batches
	ns.Eventually(logs.stdout).Should(ContainSubstring("[stream-%d ", batches-1))
	ns.Eventually(events.stdout).Should(MatchRegexp(`"batch":%d,.*"type":"TaskEnded".*"kind":"Run"`, batches-1))
	stream.Patch(`{"spec": {"history": 0}}`)
	ns.Eventually(stream.Jobs).Should(BeEmpty())
	close(gate)
	stream.Delete()

	var wantLogs, wantEnds, ends strings.Builder
	for batch := range batches {
		fmt.Fprintf(&wantLogs, "[stream-%d say/0] %08[1]d\n", batch)
		fmt.Fprintln(&wantEnds, batch)
	}
	ns.Expect([]int{logs.wait(), events.wait(), late.wait()}).To(HaveEach(0))
	ns.Same(logs.stdout(), wantLogs.String())
	for _, match := range regexp.MustCompile(`\{"batch":(\d+),.*"type":"TaskEnded".*"kind":"Run"`).FindAllStringSubmatch(events.stdout(), -1) {
		fmt.Fprintln(&ends, match[1])
	}
	ns.Same(ends.String(), wantEnds.String())
	ns.Expect(logs.stderr() + events.stderr()).NotTo(ContainSubstring("warning"))
	ns.Expect(late.stderr()).To(ContainSubstring("logs of job stream-%d may be missing: it was deleted", batches-1))
}

func TestLogsSayThatEarlierBatchesAreGone(t *testing.T) {
	ns := harness.New(t)
	stream := ns.StartStream(checkpointed+"\nhistory: 1", echoes)
	for i, line := range []string{"a", "b"} {
		ns.Drop("in/"+line, line+"\n")
		stream.Publishes(int64(i + 1))
	}
	ns.Eventually(stream.Jobs).Should(HaveLen(1))
	got := millrace(t, ns, "logs", "mstream/stream", "-o", "json")
	ns.Expect(got.stdout).To(MatchRegexp(`^\{.*"text":"saw b","job":"stream-1","batch":1\}\n$`))
	ns.Expect(got.stderr).To(ContainSubstring("the logs of 1 job before stream-1 had been deleted"))
}

func TestRunOfATimeFollowsItsOwnJob(t *testing.T) {
	ns := harness.New(t)
	stream := ns.StartStream("schedule: '0 2 29 2 *'\ntimeZone: Europe/Paris",
		`steps: [{name: say, count: 1, script: '[ $MILLRACE_DATE != 2024-01-13 ] && echo $MILLRACE_TIME', fatalExitCodes: [1], collect: true}]`)
	runs := map[string]*follower{}
	for _, when := range []string{"2024-02-29", "2024-07-01T12:30", "2024-01-13"} {
		runs[when] = startMillrace(t, ns, "", nil, "run", "mstream/stream", "--time", when)
	}
	for when, want := range map[string]string{"2024-02-29": "2024-02-29T02:00:00+01:00\n", "2024-07-01T12:30": "2024-07-01T12:30:00+02:00\n"} {
		ns.Expect(runs[when].wait()).To(BeZero())
		ns.Expect(runs[when].stdout()).To(Equal(want))
	}
	const again = "millrace run mstream/stream --time 2024-01-13T00:00:00+01:00"
	ns.Expect(runs["2024-01-13"].wait()).To(Equal(cli.ExitJobFailed))
	ns.Expect(runs["2024-01-13"].stderr()).To(ContainSubstring(again))

	stream.Await("had a failed time", func(status v1alpha1.StreamStatus) bool { return len(status.FailedTimes) > 0 })
	ns.Expect(millrace(t, ns, "resume", "mstream/stream").stderr).To(ContainSubstring(again))
	ns.Expect(millrace(t, ns, "status", "mstream/stream").stdout).To(And(
		MatchRegexp(`Next time +\d+-02-29T02:00:00\+01:00`), MatchRegexp(`Failed times.*\n  2024-01-13T00:00:00\+01:00`)))
}
