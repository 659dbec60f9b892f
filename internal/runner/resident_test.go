package runner

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// serving is a resident step that runs load once and body for each task, with $item, $input, $output and $inputs
// set. It notes its start in the file "loads", and the end of its standard input in "ends".
func serving(load, body string) []*wire.Step {
	return []*wire.Step{{Name: "model", Resident: true, Script: `echo $$ >>$DIR/loads
` + load + `
while read -r task; do
  for field in item input output inputs; do value=${task#*\"$field\":\"}; eval "$field=\${value%%\\\"*}"; done
  ` + body + `
done
echo $$ >>$DIR/ends`}}
}

// upper is a body that does a task properly.
const upper = `tr a-z A-Z <$input >$output; echo ok >&3`

func items(texts ...string) (tasks []*wire.Task) {
	for _, text := range texts {
		tasks = append(tasks, &wire.Task{Item: &text})
	}
	return tasks
}

func (p *pod) lines(name string) []string {
	text, _ := os.ReadFile(p.path(name)) // A file that is missing has no lines.
	return strings.Fields(string(text))
}

func (p *pod) eventuallyGone(pid string) {
	p.t.Helper()
	number, err := strconv.Atoi(pid)
	p.Expect(err).NotTo(HaveOccurred())
	p.Eventually(func() error { return syscall.Kill(number, 0) }).Should(MatchError(syscall.ESRCH))
}

func (p *pod) storing(steps []*wire.Step) *wire.Work {
	return p.define(&wire.Work{Steps: steps, Layouts: []*wire.Shuffle{{}}})
}

func TestAResidentCommandStartsOnceAndEndsWithThePod(t *testing.T) {
	p := newPod(t)
	p.Expect(p.output(&wire.Work{Steps: serving("", upper)}, items("a", "b", "c")...)).To(Equal("A\nB\nC\n"))
	p.terminate()
	p.Expect(p.lines("loads")).To(And(HaveLen(1), Equal(p.lines("ends"))))
	p.Expect(p.leftovers()).To(BeEmpty())
}

func TestEachSlotHasAResidentCommandOfItsOwn(t *testing.T) {
	p := newPod(t, wire.EnvSlots+"=2")
	work := p.define(&wire.Work{Steps: serving("", gated+upper)})
	for round := range 2 {
		p.Expect(os.RemoveAll(p.path("go"))).To(Succeed())
		p.launch(work, &wire.Task{})
		p.launch(work, &wire.Task{})
		p.Eventually(p.lines).WithArguments("starts").Should(HaveLen(2 + 2*round))
		p.write("go", "")
		p.Expect([]*wire.Result{p.result(), p.result()}).To(HaveEach(HaveField("Failure", BeNil())))
	}
	p.Expect(p.lines("loads")).To(HaveLen(2))
}

func TestATaskFailsWhoseResidentCommandMisbehavesAndTheNextGetsANewOne(t *testing.T) {
	t.Parallel()
	const written = "echo part >$output; "
	for name, test := range map[string]struct{ body, reason, message string }{
		"dies":            {written + "echo why >&2; kill -9 $$", wire.ReasonCommandFailed, "SIGKILL before it answered"},
		"exits 0":         {written + "exit 0", wire.ReasonCommandFailed, "ended before it answered"},
		"leaves a child":  {"sleep 1000 & exit 1", wire.ReasonCommandFailed, "before it answered"},
		"a fatal code":    {"exit 9", wire.ReasonFatalExitCode, "fatalExitCodes"},
		"hangs":           {"sleep 1000", wire.ReasonTimeout, "no answer"},
		"uses stdout":     {written + "echo ok", wire.ReasonTimeout, "descriptor 3"},
		"rubbish":         {written + `printf 'okay\033\n' >&3`, wire.ReasonBadAnswer, `"okay\x1b"`},
		"endless rubbish": {"cat /dev/zero >&3", wire.ReasonBadAnswer, `"\x00`},
		"answers twice":   {written + `env printf 'ok\nok\n' >&3`, wire.ReasonBadAnswer, "answered twice"},
		"no output":       {"echo ok >&3", wire.ReasonBadAnswer, "does not exist"},
		"open output":     {"exec 4>$output; echo ok >&3", wire.ReasonBadAnswer, `"output" still open`},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "open output" && runtime.GOOS != "linux" {
				t.Skip("only Linux shows that a file is open")
			}
			p := newPod(t)
			steps := serving("", "if [ $item = odd ]; then "+test.body+"; continue; fi; "+upper)
			steps[0].FatalExitCodes = []int32{9}
			if test.reason == wire.ReasonTimeout {
				steps[0].TimeoutMillis = 1500
			}
			work := p.storing(steps)
			failure := p.fail(work, items("odd")[0])
			p.Expect(failure).To(And(HaveField("Reason", test.reason), HaveField("Step", "model"), HaveField("Message", ContainSubstring(test.message))))
			p.Expect(strings.Contains(test.body, "why")).To(Equal(failure.GetStderr() == "why"))
			p.eventuallyGone(p.lines("loads")[0])
			p.Expect(p.succeed(work, items("even")[0]).GetBlock().GetBytes()).To(BeEquivalentTo(5))
			p.Expect(p.lines("loads")).To(HaveLen(2))
		})
	}
}

func TestWhatGoesWrongBetweenTasksCostsNoTask(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ after, note string }{
		// The second answer comes when the next task is already on its way.
		"a late second answer": {"sleep 0.3; echo ok >&3", "had no task to answer"},
		"an exit":              {"exit 0", "ended before it took a task"},
		"a crash":              {"sleep 0.1; exit 3", "failed before it took a task"},
		"a hang":               {"sleep 1000", "timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPod(t)
			steps := serving("", upper+"; if [ $item = a ]; then until [ -e $DIR/go ]; do sleep 0.01; done; "+test.after+"; fi")
			steps[0].TimeoutMillis = 2000
			work := p.storing(steps)
			p.succeed(work, items("a")[0])
			p.write("go", "")
			p.Expect(p.succeed(work, &wire.Task{Index: 1, Item: new("bcd")}).GetBlock().GetBytes()).To(BeEquivalentTo(4))
			p.Expect(p.lines("loads")).To(HaveLen(2))
			p.Eventually(p.console.String).Should(MatchRegexp(`\[model 0\] millrace: after this task: .*` + test.note))
		})
	}
}

func TestOutputThatIsClosedJustAfterTheAnswerIsWhole(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows that a file is open")
	}
	p := newPod(t)
	steps := serving("", "{ echo first; echo ok >&3; sleep 0.2; echo last; } >$output")
	p.Expect(p.output(&wire.Work{Steps: steps})).To(Equal("first\nlast\n"))
}

func TestBadInputIsFatalAndKeepsTheCommand(t *testing.T) {
	p := newPod(t)
	work := p.storing(serving("", `if [ $item = x ]; then echo part >$output; printf 'bad no \033such thing\r\n' >&3; continue; fi; `+upper))
	p.Expect(p.fail(work, items("x")[0])).To(And(
		failedWith(wire.Failure_CLASS_FATAL, "model", `"no \x1bsuch thing"`), HaveField("Reason", wire.ReasonBadInput)))
	p.Expect(p.succeed(work, items("y")[0]).GetBlock().GetBytes()).To(BeEquivalentTo(2))
	p.Expect(p.lines("loads")).To(HaveLen(1))
}

func TestWhatAResidentCommandPrintsGoesToTheTaskAtHand(t *testing.T) {
	p := newPod(t)
	// More is printed between the tasks than a pipe holds.
	work := p.define(&wire.Work{Steps: serving("echo loading",
		`echo out $item; printf "err $item" >&2; echo ok >&3; sleep 0.05; seq 30000; echo after $item; : >$DIR/printed-$item`)})
	p.succeed(work, items("a")[0])
	p.succeed(work, &wire.Task{Index: 1, Item: new("b")})
	p.Eventually(p.path("printed-b")).Should(BeAnExistingFile())
	for _, line := range []string{"0] loading", "0] out a", "0] err a", "0] after a", "1] out b", "1] err b", "1] after b"} {
		p.Eventually(func() bool { return strings.Contains(p.console.String(), "[model "+line+"\n") }).Should(BeTrue(), line)
	}
}

func TestLoadingIsNoTasksTimeAndOutlastsAKill(t *testing.T) {
	p := newPod(t)
	steps := append(serving(gated, upper), &wire.Step{Name: "pass", TimeoutMillis: 900})
	steps[0].TimeoutMillis = 900
	work := p.define(&wire.Work{Steps: steps})
	killed := p.launch(work, &wire.Task{})
	p.Eventually(p.path("starts")).Should(BeAnExistingFile())
	p.order(&wire.RunnerOrder{Order: &wire.RunnerOrder_Kill{Kill: killed.GetAttemptId()}})
	p.Expect(p.result().GetFailure().GetClass()).To(Equal(wire.Failure_CLASS_INTERRUPTED))

	p.launch(work, &wire.Task{})
	p.Eventually(p.stream.beats).Should(Receive(HaveField("Running", ConsistOf(HaveField("LoadingMillis", BeNumerically(">", 1000))))))
	p.write("go", "")
	p.Expect(p.result()).To(And(HaveField("Failure", BeNil()), HaveField("Progress.ElapsedMillis", BeNumerically("<", 900)),
		HaveField("Progress.LoadingMillis", BeZero())))
	p.Expect(p.lines("loads")).To(HaveLen(1))
}

func TestACommandThatFailsToLoadFailsTheTask(t *testing.T) {
	p := newPod(t)
	failure := p.fail(p.define(&wire.Work{Steps: serving("echo no weights >&2; exit 2", upper)}), &wire.Task{})
	p.Expect(failure).To(And(failedWith(wire.Failure_CLASS_FAILED, "model", "before it took a task"), HaveField("Stderr", "no weights")))
	failure = p.fail(p.define(&wire.Work{Steps: serving("echo ready >&3", upper)}), &wire.Task{})
	p.Expect(failure).To(failedWith(wire.Failure_CLASS_FAILED, "model", `wrote "ready" to descriptor 3`))
}

func TestAKillReplacesTheCommandAndItsChildren(t *testing.T) {
	p := newPod(t)
	work := p.define(&wire.Work{Steps: serving("sleep 1000 & echo $! >>$DIR/children", "if [ $item = slow ]; then "+gated+"fi; "+upper)})
	p.succeed(work, items("a")[0])
	victim := p.launch(work, items("slow")[0])
	p.Eventually(p.path("starts")).Should(BeAnExistingFile())
	p.Expect(p.lines("children")).To(HaveLen(1))
	p.order(&wire.RunnerOrder{Order: &wire.RunnerOrder_Kill{Kill: victim.GetAttemptId()}})
	p.Expect(p.result().GetFailure().GetClass()).To(Equal(wire.Failure_CLASS_INTERRUPTED))
	p.eventuallyGone(p.lines("children")[0])
	p.succeed(work, items("b")[0])
	p.Expect(p.lines("loads")).To(HaveLen(2))
}

func TestACommandThatGrowsNearItsLimitIsReplacedBetweenTasks(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has limits")
	}
	p := newPod(t, wire.EnvMemoryLimit+"=16000000")
	// It is a child of the command that leaks.
	steps := serving("", `if [ $item = leak ]; then (x=$(head -c 14000000 /dev/zero | tr '\0' x); : >$DIR/leaked; while sleep 1; do :; done) &
		until [ -e $DIR/leaked ]; do sleep 0.01; done; fi; `+upper)
	work := p.define(&wire.Work{Steps: steps})
	p.succeed(work, items("a")[0])
	p.succeed(work, items("leak")[0])
	p.Eventually(func() []string {
		p.succeed(work, items("a")[0])
		return p.lines("loads")
	}).Should(HaveLen(2))
	p.Expect(p.lines("ends")).To(Equal(p.lines("loads")[:1]), "the old command must end before the new one starts")
	p.Eventually(p.console.String).Should(ContainSubstring("the command has grown from"))
}

func TestACommandOutlastsAResubmissionButNotItsStage(t *testing.T) {
	p := newPod(t)
	run := func(stage int32, steps []*wire.Step, inputs ...*wire.Input) {
		t.Helper()
		work := p.define(&wire.Work{Stage: stage, Steps: steps, Inputs: inputs})
		p.succeed(work, &wire.Task{})
		p.forget(&wire.Forget{Works: []string{work.GetId()}})
	}
	model := serving("", upper)
	run(1, model)
	run(0, script("parent", "true"))
	run(1, model)
	p.Expect(p.lines("loads")).To(HaveLen(1))
	run(2, script("child", "cmp $DIR/loads $DIR/ends"))

	for _, weights := range []string{"old", "old", "new"} {
		run(3, model, as(wire.Input_ROLE_BROADCAST, p.stage(&wire.Work{Steps: script("weights", "echo "+weights)})))
	}
	p.Expect(p.lines("loads")).To(HaveLen(3), "a command may have kept what it read from a broadcast")
	p.Expect(p.lines("ends")).To(HaveLen(2))
}

func TestTwoRunningStagesDoNotShareASlotsMemory(t *testing.T) {
	p := newPod(t)
	p.succeed(p.define(&wire.Work{Stage: 1, Steps: serving("", upper)}), &wire.Task{})
	p.succeed(p.define(&wire.Work{Stage: 0, Steps: serving("test -s $DIR/ends", upper)}), &wire.Task{})
}

func TestAResidentStepFusesWithOrdinaryOnes(t *testing.T) {
	p := newPod(t)
	steps := slices.Concat(script("before", "sed s/$/$MILLRACE_INDEX/"), serving("", upper), script("after", `sed "s/$/ $MILLRACE_ITEM/"`))
	p.Expect(p.output(&wire.Work{Steps: steps}, items("a", "b")...)).To(Equal("A0 a\nB1 b\n"))
	p.Expect(p.lines("loads")).To(HaveLen(1))
}

func TestAResidentCommandHasItsOwnFoldersAndNoTasksVariables(t *testing.T) {
	p := newPod(t)
	steps := serving(`: >kept; : >$TMPDIR/too; env | grep ^MILLRACE_ | sort >variables`,
		`{ ls kept; ls $TMPDIR; cat $input; ls $inputs; [ -s variables ] && cat variables; } >$output || true; : >variables; echo junk >$input; echo ok >&3`)
	p.Expect(p.output(&wire.Work{Steps: steps}, &wire.Task{}, &wire.Task{})).To(Equal(
		"kept\ntoo\nMILLRACE_JOB=job\nMILLRACE_STEP=model\nMILLRACE_TASKS=2\nkept\ntoo\n"))
}

func TestAResidentCommandReadsJoinsAndBroadcastsAndGivesFiles(t *testing.T) {
	p := newPod(t)
	hash := shuffleBy(wire.Shuffle_BY_HASH, 1)
	shuffled := func(name string) *wire.Input {
		return p.stage(&wire.Work{Steps: script(name, "echo "+name), Layouts: []*wire.Shuffle{hash}})
	}
	steps := serving("", "cat $input $inputs/joined $inputs/side >$output/all; echo ok >&3")
	steps[0].Files = true
	p.publish(&wire.Work{Steps: steps, Shuffle: hash, Inputs: []*wire.Input{
		shuffled("main"), as(wire.Input_ROLE_JOIN, shuffled("joined")), as(wire.Input_ROLE_BROADCAST, p.stage(&wire.Work{Steps: script("side", "echo side")})),
	}}, "out", &wire.Task{})
	p.Expect(p.lines("out/all")).To(Equal([]string{"main", "joined", "side"}))
}

func TestATasksLine(t *testing.T) {
	g := NewWithT(t)
	a := &attempt{work: &wire.Work{}, task: &wire.Task{Index: 7, Attempt: 2}}
	in, paths := &input{TaskInput: wire.TaskInput{Key: 0xab}}, taskPaths{input: "/i", output: "/o", inputs: "/s"}
	const rest = `"attempt":2,"key":"00000000000000ab","item":null,"input":"/i","output":"/o","inputs":"/s"}` + "\n"
	g.Expect(string(a.taskLine(nil, in, paths))).To(Equal(`{"index":7,` + rest))
	a.work.ByInput = true
	g.Expect(string(a.taskLine(nil, in, paths))).To(Equal(`{` + rest))

	in.item = new("\"a\\b\"\n\x00\x7fé\ufffd😀")
	var task struct{ Item string }
	g.Expect(json.Unmarshal(a.taskLine(nil, in, paths), &task)).To(Succeed())
	g.Expect(task.Item).To(Equal(*in.item))
}

func TestPythonOpensAnItemThatIsNotUTF8AndReadsALongLine(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil || runtime.GOOS != "linux" {
		t.Skip("this needs python3, and file names of any bytes")
	}
	p := newPod(t)
	steps := []*wire.Step{{Name: "model", Resident: true, Script: `#!/usr/bin/env python3
import json, os, sys
with open(3, "w", buffering=1) as done:
    for task in map(json.loads, sys.stdin):
        item = task["item"]
        print("task", task["index"])
        with open(task["output"], "w") as out:
            out.write(open(item).read() if os.path.isabs(item) else f"{len(item)}\n")
        print("ok", file=done)`}}
	p.write("in/caf\xe9", "latin\n")
	work := &wire.Work{Steps: steps, Read: &wire.Read{Paths: []string{"pvc://data/in"}, Format: wire.Read_FORMAT_PATHS}}
	p.Expect(p.output(work, p.survey(work)...)).To(Equal("latin\n"))
	p.Eventually(p.console.String).Should(ContainSubstring("[model 0] task 0\n"))
	p.Expect(p.output(&wire.Work{Steps: steps}, items(strings.Repeat("x", 200_000))...)).To(Equal("200000\n"))
}

func TestDebugReplaysAResidentStepAndTheStepAfterIt(t *testing.T) {
	p := newPod(t)
	work := &wire.Work{Steps: slices.Concat(script("before", "rev"), serving("", upper), script("after", "cat"))}
	for step, typed := range map[string]string{"model": "grep -q index $MILLRACE_STDIN && sh $MILLRACE_REPLAY", "after": "cat $MILLRACE_STDIN"} {
		p.Expect(p.debug(&wire.Replay{Work: work, Task: items("ab")[0], Step: step}, typed)).To(Equal("BA\n"))
	}
	p.Expect(p.lines("ends")).To(HaveLen(2))
}

// debug runs `runner debug`, types into its shell, and returns the standard output.
func (p *pod) debug(replay *wire.Replay, typed string, args ...string) (string, error) {
	replay.Grant = p.cluster.Grant(jobUID)
	encoded, err := proto.Marshal(replay)
	p.Expect(err).NotTo(HaveOccurred())
	file := filepath.Join(p.t.TempDir(), "replay")
	p.Expect(os.WriteFile(file, encoded, 0o600)).To(Succeed())
	command := p.command(append([]string{"debug", file}, args...)...)
	command.Stdin = strings.NewReader(typed)
	output, err := command.Output()
	return string(output), err
}

// behindAFilter puts a process between a resident step's standard input and its loop, as `jq | while read` does.
func behindAFilter(steps []*wire.Step) []*wire.Step {
	// BusyBox's own cat would wait in sendfile.
	steps[0].Script = strings.Replace(steps[0].GetScript(), "while read", "/bin/cat | /bin/cat | while read", 1)
	return steps
}

func TestBehindAFilterALateAnswerIsNotTakenForTheNextTasks(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows what a process waits for")
	}
	t.Parallel()
	for name, test := range map[string]struct{ shell, late string }{
		"ok": {"bash", "ok"}, "bad": {"sh", "bad item"}, "BusyBox": {"busybox sh", "ok"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(strings.Fields(test.shell)[0]); err != nil {
				t.Skip(err)
			}
			p := newPod(t)
			steps := behindAFilter(serving("", `sleep 0.2; cat $input >$output/$item; echo ok >&3
				if [ $item = b ]; then until [ -e $DIR/go ]; do sleep 0.01; done; sleep 0.3; echo `+test.late+` >&3; fi`))
			steps[0].Command, steps[0].Script = append(strings.Fields(test.shell), "-c", steps[0].GetScript()), ""
			steps[0].Files = true
			work := p.storing(steps)
			p.succeed(work, items("a")[0])
			size := p.succeed(work, &wire.Task{Index: 1, Item: new("b")}).GetBlock().GetBytes()
			p.Expect(p.lines("loads")).To(HaveLen(1))
			p.write("go", "")
			p.Expect(p.succeed(work, &wire.Task{Index: 2, Item: new("c")}).GetBlock().GetBytes()).To(Equal(size))
			p.Expect(p.lines("loads")).To(HaveLen(2))
		})
	}
}

func TestALoopThatEndsBehindAFilterCostsNoTask(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows what a process waits for")
	}
	p := newPod(t)
	steps := behindAFilter(serving("", upper+"; if [ $item = b ]; then exit; fi"))
	p.Expect(p.output(&wire.Work{Steps: steps}, items("a", "b", "c")...)).To(Equal("A\nB\nC\n"))
}

func TestAResidentCommandCachesNothingUnderAConfigurationThatItDidNotLoad(t *testing.T) {
	p := newPod(t)
	where := &wire.Configuration{Mounts: []*wire.Configuration_Mount{{Path: p.path("rates")}}}
	steps := serving("rate=$(cat $DIR/rates/rate)", "echo $rate >$output; echo ok >&3")
	for _, rate := range []string{"1", "1", "2"} {
		p.write("rates/rate", rate)
		probed := p.probe(nil, where)
		work := &wire.Work{Steps: steps, Configuration: where, Probed: probed, ByInput: true}
		p.Expect(p.output(work, &wire.Task{Image: probed.GetImage()})).To(Equal(rate + "\n"))
	}
	p.Expect(p.lines("loads")).To(HaveLen(2))
}

func TestNoTaskIsBlamedForACommandThatFailsToLoad(t *testing.T) {
	p := newPod(t)
	for _, load := range []string{"exit 2", "exit 9", "exit 0", "echo ready >&3"} {
		steps := serving(load, upper)
		steps[0].FatalExitCodes = []int32{9}
		failure := p.fail(p.define(&wire.Work{Steps: steps}), &wire.Task{})
		p.Expect(wire.BlamesTask(failure.GetReason(), failure.ExitCode)).To(BeFalse(), load)
	}
}

func TestAnEmptyFolderIsDoubtedOnceIfTheCommandMayReadAhead(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("this needs python3")
	}
	t.Parallel()
	const threaded = `#!/usr/bin/env python3
import concurrent.futures, json, os, sys, time
def do(task):
    if task["item"] != "empty":
        time.sleep(0.2)
        with open(task["output"] + "/file", "w") as out:
            out.write("x")
    os.write(3, b"ok\n")
    if task["item"] == "twice":
        again.append(True)
def late():
    if again:
        os.write(3, b"ok\n")
        again.clear()
again = []
with open(os.environ["DIR"] + "/loads", "a") as loads:
    print(os.getpid(), file=loads)
with concurrent.futures.ThreadPoolExecutor(1) as pool:
    for line in sys.stdin:
        pool.submit(late)
        pool.submit(do, json.loads(line))`
	sizes := func(p *pod, steps []*wire.Step, names ...string) (sizes []int) {
		steps[0].Files = true
		work := p.storing(steps)
		for i, task := range items(names...) {
			task.Index = uint32(i)
			sizes = append(sizes, int(p.succeed(work, task).GetBlock().GetBytes()))
		}
		return sizes
	}
	t.Run("a late answer", func(t *testing.T) {
		p := newPod(t)
		p.Expect(sizes(p, []*wire.Step{{Name: "model", Resident: true, Script: threaded}}, "twice", "twice", "a")).To(Equal([]int{1, 1, 1}))
	})
	t.Run("truly empty", func(t *testing.T) {
		p := newPod(t)
		p.Expect(sizes(p, []*wire.Step{{Name: "model", Resident: true, Script: threaded}}, "a", "empty", "a", "empty", "empty")).To(Equal([]int{1, 0, 1, 0, 0}))
		p.Expect(p.lines("loads")).To(HaveLen(2))
	})
	t.Run("one thread", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux shows what a process waits for")
		}
		p := newPod(t)
		p.Expect(sizes(p, serving("", "[ $item = empty ] || printf x >$output/file; echo ok >&3"), "a", "empty", "a")).To(Equal([]int{1, 0, 1}))
		p.Expect(p.lines("loads")).To(HaveLen(1))
	})
}
