package runner

import (
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/storetest"
)

func failedWith(class wire.Failure_Class, step, message string) OmegaMatcher {
	return And(HaveField("Class", class), HaveField("Step", step), HaveField("Message", ContainSubstring(message)))
}

// survey runs the work's SURVEY, gives the work its result, and returns a task for each entry.
func (p *pod) survey(work *wire.Work) []*wire.Task {
	survey := proto.CloneOf(work)
	survey.Kind, survey.Parallelism = wire.Kind_KIND_SURVEY, 2
	block := p.succeed(p.define(survey), &wire.Task{}).GetBlock()
	work.Survey = &wire.Input{Dataset: survey.GetOutput(), Tasks: 1, Holdings: []*wire.Holding{storetest.Holding(p.store.Store, block)}}
	tasks := make([]*wire.Task, block.GetRecords())
	for i := range tasks {
		tasks[i] = &wire.Task{Index: uint32(i)}
	}
	return tasks
}

// publish runs a stage that writes, with all the built-in tasks around it.
func (p *pod) publish(work *wire.Work, path string, tasks ...*wire.Task) {
	work.Write, work.Tasks = &wire.Write{Path: "pvc://data/" + path}, uint32(len(tasks))
	p.define(work)
	builtin := func(kind wire.Kind) {
		other := proto.CloneOf(work)
		other.Id, other.Kind = "", kind
		p.succeed(p.define(other), &wire.Task{})
	}
	builtin(wire.Kind_KIND_CHECK)
	for _, task := range tasks {
		p.Expect(p.succeed(work, task).GetProgress().GetOutputBytes()).To(BeNumerically(">", 0))
	}
	builtin(wire.Kind_KIND_SEAL)
	p.Expect(p.path(path + "/_SUCCESS")).NotTo(BeAnExistingFile())
	builtin(wire.Kind_KIND_PUBLISH)
	builtin(wire.Kind_KIND_CLEAN)
	p.Expect(p.path(path + "/_SUCCESS")).To(BeAnExistingFile())
}

func TestWordCount(t *testing.T) {
	p := newPod(t)
	p.write("in/1.txt", "b a\r\nb")
	p.write("in/2.txt", "c b a\n")
	read := &wire.Read{Paths: []string{"pvc://data/in"}, SplitSize: 6}

	hash := shuffleBy(wire.Shuffle_BY_HASH, 1)
	words := &wire.Work{Read: read, Layouts: []*wire.Shuffle{hash}, Steps: []*wire.Step{{Name: "read"}, {Name: "words", Command: []string{"tr", " ", "\n"}}}}
	counts := &wire.Work{
		Shuffle: hash, Inputs: []*wire.Input{p.stage(words, p.survey(words)...)},
		Steps: slices.Concat(script("count", "uniq -c"), script("trim", "tr -d ' '")),
	}
	p.publish(counts, "out", &wire.Task{})
	p.Expect(os.ReadFile(p.path("out/part-00000"))).To(BeEquivalentTo("2a\n3b\n1c\n"))
	p.Expect(p.leftovers()).To(BeEmpty())
}

func TestEnvironment(t *testing.T) {
	p := newPod(t, "MILLRACE_OUTPUT=stale", "TMPDIR=/nonesuch")
	steps := slices.Concat(
		script("first", "cat; mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a/b $TMPDIR/a $TMPDIR"),
		script("second", "cat; ls -A $TMPDIR; env | grep ^MILLRACE_ | sort"))
	p.Expect(p.output(&wire.Work{Steps: steps}, &wire.Task{Attempt: 2, Item: new("$(x) y")})).To(Equal(`$(x) y
MILLRACE_ATTEMPT=2
MILLRACE_INDEX=0
MILLRACE_ITEM=$(x) y
MILLRACE_JOB=job
MILLRACE_KEY=` + wire.NameInput("$(x) y").KeyText() + `
MILLRACE_STEP=second
MILLRACE_TASKS=1
`))
	p.Expect(p.leftovers()).To(BeEmpty())
}

func TestAChildInheritsItsParentsItem(t *testing.T) {
	p := newPod(t)
	parent := p.stage(&wire.Work{}, &wire.Task{Item: new("it")})
	child := &wire.Work{Inputs: []*wire.Input{parent}, Steps: []*wire.Step{{Name: "s", Command: []string{"sed", "s/^/$(MILLRACE_ITEM)=/"}}}}
	p.Expect(p.output(child, childOf(parent))).To(Equal("it=it\n"))
}

func TestAnItemThatNoVariableCanHold(t *testing.T) {
	p := newPod(t)
	named := func() *wire.Work { return &wire.Work{Steps: script("s", "echo ${#MILLRACE_ITEM}")} }
	p.Expect(p.output(named(), &wire.Task{Item: new(strings.Repeat("x", maxItemBytes))})).To(Equal("131057\n"))
	for item, size := range map[string]string{"a\x00b": "4", strings.Repeat("x", maxItemBytes+1): "131059"} {
		p.Expect(strings.TrimSpace(p.output(&wire.Work{Steps: script("s", "wc -c")}, &wire.Task{Item: &item}))).To(Equal(size))
		p.Expect(p.fail(p.define(named()), &wire.Task{Item: &item})).To(failedWith(wire.Failure_CLASS_FATAL, "s", "standard input"))
	}
}

func TestEachMakesATaskOfEveryRecord(t *testing.T) {
	p := newPod(t)
	each := shuffleBy(wire.Shuffle_BY_EACH, 0)
	parent := p.stage(&wire.Work{Steps: script("p", "echo a; echo b"), Layouts: []*wire.Shuffle{each}})
	child := &wire.Work{Shuffle: each, Inputs: []*wire.Input{parent}, Steps: script("s", "echo $MILLRACE_ITEM$(cat)")}
	p.Expect(p.output(child, p.survey(child)...)).To(Equal("aa\nbb\n"))
}

func TestPathsCanBeOpenedWhereverClaimsAreMounted(t *testing.T) {
	p := newPod(t)
	p.write("in/a b.txt", "text\n")
	work := &wire.Work{
		Read:  &wire.Read{Paths: []string{"pvc://data/in/*"}, Format: wire.Read_FORMAT_PATHS},
		Steps: script("s", `cd /; cat "$MILLRACE_ITEM" "$(cat)"`),
	}
	p.Expect(p.output(work, p.survey(work)...)).To(Equal("text\ntext\n"))
}

func TestInputThatChangesUnderATaskFailsIt(t *testing.T) {
	p := newPod(t)
	p.write("in", "text\n")
	work := &wire.Work{Read: &wire.Read{Paths: []string{"pvc://data/in"}, Format: wire.Read_FORMAT_PATHS}, Steps: script("s", "echo more >>$DIR/in")}
	task := p.survey(work)[0]
	p.Expect(p.fail(p.define(work), task).GetReason()).To(Equal(wire.ReasonInputChanged))
}

func TestLostInputIsNotTheCommandsFault(t *testing.T) {
	p := newPod(t)
	parent := p.stage(&wire.Work{Steps: script("p", "echo x")})
	parent.Dataset = &wire.Dataset{Scope: jobUID, Inputs: 999}
	task := childOf(parent)
	failure := p.fail(p.define(&wire.Work{Inputs: []*wire.Input{parent}, Steps: script("s", "cat; : >$DIR/ended")}), task)
	p.Expect(failure).To(And(HaveField("Class", wire.Failure_CLASS_BLOCKS_LOST), HaveField("Store", p.store.Store.GetId())))
	p.Expect(p.path("ended")).NotTo(BeAnExistingFile())
}

func TestACommandMayLeaveALargeInputUnread(t *testing.T) {
	p := newPod(t)
	parent := p.stage(&wire.Work{Steps: script("p", "seq 500000")})
	p.Expect(p.output(&wire.Work{Inputs: []*wire.Input{parent}, Steps: script("s", "head -n 1")}, childOf(parent))).To(Equal("1\n"))
}

func TestAStepWithNoCommandIsTimedUntilItsInputHasPassed(t *testing.T) {
	p := newPod(t)
	work := p.define(&wire.Work{Steps: []*wire.Step{{Name: "pass", TimeoutMillis: 1000}, {Name: "slow", Script: "sleep 1.5"}}})
	p.succeed(work, &wire.Task{Item: new("fits in a pipe")})
	p.Expect(p.fail(work, &wire.Task{Item: new(strings.Repeat("x", 1<<20))})).To(failedWith(wire.Failure_CLASS_FAILED, "pass", "timeout of 1s"))
}

func TestAFailedAttemptStoresNothing(t *testing.T) {
	p := newPod(t)
	work := &wire.Work{Layouts: []*wire.Shuffle{{}}, Steps: script("s", "echo $MILLRACE_ATTEMPT; [ $MILLRACE_ATTEMPT = 2 ]")}
	p.Expect(p.fail(p.define(work), &wire.Task{}).GetReason()).To(Equal(wire.ReasonCommandFailed))
	p.Expect(p.output(work, &wire.Task{Attempt: 2})).To(Equal("2\n"))
}

func TestJoinsAreFilesEvenIfEmpty(t *testing.T) {
	p := newPod(t)
	hash := shuffleBy(wire.Shuffle_BY_HASH, 1)
	parent := func(name, text string) *wire.Input {
		return p.stage(&wire.Work{Steps: script(name, text), Layouts: []*wire.Shuffle{hash}})
	}
	p.Expect(p.output(&wire.Work{
		Shuffle: hash,
		Inputs: []*wire.Input{
			parent("left", `printf 'b\t1\na\t2\n'`),
			as(wire.Input_ROLE_JOIN, parent("right", `printf 'b\t3\na\t4'`)),
			as(wire.Input_ROLE_JOIN, parent("none", "true")),
		},
		Steps: script("s", "join - $MILLRACE_INPUTS/right; cat $MILLRACE_INPUTS/none"),
	})).To(Equal("a 2 4\nb 1 3\n"))
}

func TestABroadcastIsFetchedOnceAndFreedWithItsLastWork(t *testing.T) {
	p := newPod(t)
	inputs := []*wire.Input{
		as(wire.Input_ROLE_BROADCAST, p.stage(&wire.Work{Steps: script("text", "printf x")})),
		as(wire.Input_ROLE_BROADCAST, p.stage(&wire.Work{Steps: filesScript("tree", "mkdir d; echo x >d/f")})),
	}
	const use = "cd $MILLRACE_INPUTS; cmp text tree/d/f; rm -rf tree text"
	first := p.define(&wire.Work{Inputs: inputs, Steps: script("s", use)})
	second := p.define(&wire.Work{Inputs: inputs, Steps: script("s", use)})
	p.Expect(p.succeed(first, &wire.Task{}).GetProgress().GetLocalBytes()).NotTo(BeZero())
	p.forget(&wire.Forget{Works: []string{first.GetId()}})
	p.Expect(p.succeed(p.define(second), &wire.Task{}).GetProgress().GetLocalBytes()).To(BeZero())
	p.forget(&wire.Forget{Works: []string{second.GetId()}})
	p.Eventually(p.leftovers).Should(BeEmpty())
}

func TestABroadcastsFoldersGoToTheNextTaskOnlyAsTheyWereMade(t *testing.T) {
	p := newPod(t)
	inputs := []*wire.Input{as(wire.Input_ROLE_BROADCAST, p.stage(&wire.Work{Steps: filesScript("tree", "mkdir d; echo x >d/f")}))}
	work := p.define(&wire.Work{Inputs: inputs, Steps: script("s", `cd $MILLRACE_INPUTS
test "$(find tree | xargs)$(cat tree/d/f)" = "tree tree/d tree/d/fx"
test ! -k tree/d
ls -di tree/d | tr -d " " >>`+p.path("folders")+`
eval "$MILLRACE_ITEM"`)})
	for _, change := range []string{
		":", ":", "touch tree/d/g", "rm tree/d/f", "echo y >y; mv y tree/d/f", "mv tree/d tree/e", "chmod +t tree/d", "rm -r tree",
		"cp -a tree copy; chmod u+w copy/d/f; echo y >copy/d/f; rm -r tree; mv copy tree", ":",
	} {
		p.succeed(work, &wire.Task{Item: &change})
	}
	folders := p.lines("folders")
	p.Expect(folders[1:3]).To(HaveEach(folders[0]))
	p.forget(&wire.Forget{Works: []string{work.GetId()}})
	p.Eventually(p.leftovers).Should(BeEmpty())
}

func TestNoTaskSucceedsOnABroadcastThatAnotherChanged(t *testing.T) {
	p := newPod(t)
	inputs := []*wire.Input{as(wire.Input_ROLE_BROADCAST, p.stage(&wire.Work{Steps: script("b", "echo x")}))}
	const spoil = "cd $MILLRACE_INPUTS; cat b; chmod u+w b; echo y >b"
	p.Expect(p.output(&wire.Work{Inputs: inputs, Steps: script("s", spoil)}, &wire.Task{}, &wire.Task{})).To(Equal("x\nx\n"))

	p.launch(p.define(&wire.Work{Inputs: inputs, Steps: script("reader", gated)}), &wire.Task{})
	p.Eventually(p.path("starts")).Should(BeAnExistingFile())
	p.Expect(p.fail(p.define(&wire.Work{Inputs: inputs, Steps: script("s", spoil)}), &wire.Task{}).GetMessage()).To(ContainSubstring("copy a broadcast"))
	p.write("go", "")
	p.Expect(p.result().GetFailure()).To(failedWith(wire.Failure_CLASS_FAILED, "reader", "copy a broadcast"))
}

func TestFilesArriveAsAFolderAndPassThrough(t *testing.T) {
	p := newPod(t)
	single := shuffleBy(wire.Shuffle_BY_SINGLE, 0)
	parent := func(name, text string) *wire.Input {
		return p.stage(&wire.Work{Steps: filesScript(name, text), Layouts: []*wire.Shuffle{single}})
	}
	a, b, clash := parent("a", "mkdir k; echo 1 >'k/x y'; echo progress"), parent("b", "echo 2 >z"), parent("clash", "echo 3 >k")
	p.Eventually(p.console.String).Should(ContainSubstring("[a 0] progress\n"))

	list := script("s", `cd /; while read -r path; do echo "${path#$MILLRACE_INPUTS/}=$(cat "$path")"; done`)
	p.Expect(p.output(&wire.Work{Shuffle: single, Inputs: []*wire.Input{a, b}, Steps: list})).To(Equal("a/k/x y=1\nb/z=2\n"))

	relay := func(inputs ...*wire.Input) *wire.Work {
		return &wire.Work{Shuffle: single, Inputs: inputs, Steps: []*wire.Step{{Name: "relay", Files: true}}}
	}
	p.publish(relay(a, b), "out", &wire.Task{})
	p.Expect(os.ReadFile(p.path("out/k/x y"))).To(BeEquivalentTo("1\n"))
	p.Expect(os.ReadFile(p.path("out/z"))).To(BeEquivalentTo("2\n"))
	p.Expect(p.fail(p.define(relay(a, clash)), &wire.Task{})).To(failedWith(wire.Failure_CLASS_FATAL, "relay", `"k"`))
	p.Expect(p.fail(p.define(relay()), &wire.Task{Item: new("x")})).To(failedWith(wire.Failure_CLASS_FATAL, "relay", "not files"))
	p.Expect(p.leftovers()).To(BeEmpty())
}

func TestCollectRefusesWhatAStatusCannotHold(t *testing.T) {
	p := newPod(t)
	p.Expect(p.output(&wire.Work{Steps: script("s", "head -c 262143 /dev/zero | tr '\\0' x")})).To(HaveLen(wire.MaxCollectedBytes))
	for text, want := range map[string]string{
		"head -c 262144 /dev/zero | tr '\\0' x": "256 KiB",
		`printf 'a\n\377'`:                      "line 2",
		`printf 'a\0'`:                          "line 1",
	} {
		collect := p.collecting(p.stage(&wire.Work{Steps: script("s", text)}))
		p.Expect(p.fail(collect, &wire.Task{})).To(failedWith(wire.Failure_CLASS_FATAL, "s", want))
	}
}

func TestAnyErrorBecomesAFailureThatCanBeSent(t *testing.T) {
	g := NewWithT(t)
	_, err := os.Open("\xff" + strings.Repeat("é", 10_000))
	failure := toFailure("s", err)
	g.Expect(proto.Marshal(failure)).To(WithTransform(func(b []byte) int { return len(b) }, BeNumerically("<", 2*maxMessageBytes)))
	g.Expect(failure.GetReason()).To(Equal(wire.ReasonIOError))
}

func TestDebugReplaysOneStepOnItsExactInput(t *testing.T) {
	p := newPod(t)
	parent := p.stage(&wire.Work{}, &wire.Task{Item: new("it")})
	side := as(wire.Input_ROLE_BROADCAST, p.stage(&wire.Work{Steps: script("side", "echo beside")}))
	task := childOf(parent)
	work := &wire.Work{JobUid: jobUID, Inputs: []*wire.Input{parent, side}, Steps: []*wire.Step{
		{Name: "upper", Script: "tr a-z A-Z"},
		{Name: "mark", Command: []string{"sed", "s/$/'$(MILLRACE_ITEM)/"}},
		{Name: "missing", Command: []string{"nonesuch"}},
	}}
	debug := func(step, typed string, args ...string) (string, error) {
		return p.debug(&wire.Replay{Work: work, Task: task, Step: step}, typed, args...)
	}
	p.Expect(debug("upper", "cat $MILLRACE_STDIN $MILLRACE_INPUTS/side")).To(Equal("it\nbeside\n"))
	p.Expect(debug("mark", "sh $MILLRACE_REPLAY")).To(Equal("IT'it\n"))
	p.Expect(debug("missing", "", "--", "printenv", "MILLRACE_STEP")).To(Equal("missing\n"))
	p.Expect(debug("upper", "pwd; ls -A")).To(MatchRegexp(`/debug-\d+/tmp\d+\n$`))
	_, err := debug("other", "")
	p.Expect(err).To(HaveField("Stderr", ContainSubstring("no such step")))
}
