package behaviour

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

const (
	quickly = "every: 200ms\ncheckpoint: pvc://data/checkpoint"
	onePod  = "parallelism: 2\nslotsPerPod: 2\n"

	relay = onePod + `steps: [{name: new, read: {paths: ["pvc://data/in"], onlyNew: true}, write: {path: "pvc://data/out", append: true}}]`

	// picky is a relay that fails on the line "bad".
	picky = onePod + `
steps:
- name: new
  read: {paths: ["pvc://data/in"], onlyNew: true}
  command: [awk, '/bad/ { exit 3 } { print }']
  fatalExitCodes: [3]
  write: {path: "pvc://data/out", append: true}`

	totals = onePod + `
steps:
- {name: new, read: {paths: ["pvc://data/in"], onlyNew: true}, command: [awk, '/bad/ { exit 3 } { print $1 "\t" 1 }'], fatalExitCodes: [3]}
- {name: before, previous: totals}
- name: totals
  from: [before, new]
  shuffle: {}
  command: [awk, '{ n[$1] += $2 } END { for (k in n) print k "\t" n[k] }']
  write: {path: "pvc://data/out", overwrite: true}`
)

func ignored(status v1alpha1.StreamStatus) string {
	if condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionInputIgnored); condition != nil {
		return condition.Message
	}
	return ""
}

func TestEachFileIsReadOnceWhateverBecomesOfIt(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/b", "b\n")
	stream := ns.StartStream(quickly, relay)
	status := stream.Publishes(1)
	ns.Expect(status.Recent).To(ConsistOf(And(HaveField("Records", BeEquivalentTo(1)), HaveField("Bytes", BeEquivalentTo(2)), HaveField("Job", "stream-0"))))
	pod := stream.Pods()[0].UID

	// One arrives late with an old time, one is still being copied, one is made empty and filled later, and one that was read changes.
	ns.Put("in/.a", "a\n")
	ns.Must(os.Chtimes(filepath.Join(ns.Dir, "in/.a"), time.Time{}, time.Now().AddDate(-1, 0, 0)))
	ns.Put("in/c.tmp", "c\n")
	ns.Put("in/d", "")
	ns.Drop("in/b", "b\nmore\n")
	ns.Must(os.Rename(filepath.Join(ns.Dir, "in/.a"), filepath.Join(ns.Dir, "in/a")))
	stream.Publishes(2)
	ns.Expect(ignored(stream.Get().Status)).To(And(ContainSubstring("in/b changed after it was read"), ContainSubstring("in/c.tmp has a temporary name")))

	ns.Must(os.Rename(filepath.Join(ns.Dir, "in/c.tmp"), filepath.Join(ns.Dir, "in/c")))
	stream.Publishes(3)
	ns.Must(os.Remove(filepath.Join(ns.Dir, "in/b")))
	ns.Drop("in/d", "d\n")
	status = stream.Publishes(4)
	ns.Expect(ignored(status)).To(BeEmpty())
	ns.Expect(status.Lag).To(HaveValue(BeZero()))
	ns.Same(ns.Output("out"), "b\na\nc\nd\n")
	ns.Expect(stream.Pods()).To(ContainElement(HaveField("UID", pod)), "the pod outlasts its batch")

	stream.Delete()
	ns.Expect(stream.Jobs()).To(BeEmpty())
	ns.Expect(stream.Pods()).To(BeEmpty())
	ns.Expect(ns.Files()).NotTo(ContainElement(ContainSubstring(wire.StagingPrefix)))
}

func TestARotatedLogIsNotReadAgain(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/log", "first\n")
	log := filepath.Join(ns.Dir, "in/log")
	if born, err := exec.CommandContext(t.Context(), "stat", "--format=%W", log).Output(); err != nil || string(born) == "0\n" {
		t.Skip("this file system does not say when a file was made")
	}
	stream := ns.StartStream(quickly, relay)
	stream.Publishes(1)

	ns.Must(os.Rename(log, log+".1"))
	ns.Drop("in/log", "second\n")
	ns.Expect(ignored(stream.Publishes(2))).To(BeEmpty())
	ns.Same(ns.Output("out"), "first\nsecond\n")
}

func TestANewStreamGoesOnFromTheCheckpoint(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/0", "x\ny\n")
	first := ns.StartStream(quickly, totals)
	first.Publishes(1)

	ns.Apply(harness.StreamManifest("second", quickly, totals))
	second := ns.Stream("second")
	second.Stalls("CheckpointInUse", "Stream stream uses the checkpoint")
	first.Delete()
	ns.Drop("in/1", "x\n")
	ns.Expect(second.Publishes(2).Recent).To(ConsistOf(HaveField("Job", "second-1")))
	ns.SameLines(ns.Output("out"), "x\t2\ny\t1\n")
	ns.Eventually(filepath.Glob).WithArguments(filepath.Join(ns.Dir, "checkpoint/state/*")).Should(HaveLen(1))

	ns.Must(os.RemoveAll(filepath.Join(ns.Dir, "checkpoint")))
	second.Stalls(wire.ReasonBadCheckpoint, "removed or replaced")
}

func TestAStreamDeletedInMidBatchLosesAndDoublesNothing(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/0", "a\n")
	ns.Put("closed", "")
	job := onePod + `
steps:
- name: new
  read: {paths: ["pvc://data/in"], onlyNew: true, format: Paths}
  script: read file; cat "$file"; touch "${file%/in/*}/started"; while [ -e "${file%/in/*}/closed" ]; do sleep 0.1; done
  write: {path: "pvc://data/out/$(MILLRACE_BATCH)"}`
	stream := ns.StartStream(quickly, job)
	ns.Eventually(ns.Files).Should(ContainElement("started"))
	stream.Delete()
	ns.Expect(ns.Files()).NotTo(ContainElement(ContainSubstring(wire.StagingPrefix)))

	ns.Drop("in/1", "b\n")
	ns.Must(os.Remove(filepath.Join(ns.Dir, "closed")))
	ns.StartStream(quickly, job).Publishes(2)
	ns.Same(ns.Output("out/00000000"), "a\n")
	ns.Same(ns.Output("out/00000001"), "b\n")
}

func TestHeadersAreComparedWithThoseOfEarlierBatches(t *testing.T) {
	ns := harness.New(t)
	stream := ns.StartStream(quickly, strings.Replace(relay, "onlyNew: true", "onlyNew: true, format: CSV, skipHeader: true", 1))
	stream.Await("said that nothing matches", func(status v1alpha1.StreamStatus) bool { return ignored(status) == "no file matches pvc://data/in yet" })
	ns.Drop("in/1", "id,name\n1,a\n")
	stream.Publishes(1)
	ns.Drop("in/2", "\ufeffID,\"Name\"\r\n2,b")
	ns.Expect(ignored(stream.Publishes(2))).To(BeEmpty())
	ns.Drop("in/3", "name,id\nc,3\n")
	stream.Stalls(wire.ReasonBadInput, `in/3 has the header "name,id", but the stream's input has "id,name"`)

	ns.Must(stream.Edit(func(spec *v1alpha1.StreamSpec) {
		spec.Job.Steps[0].Command = []string{"awk", `{ print $2 "\t" $1 }`}
	}))
	stream.Publishes(3)
	ns.Same(ns.Output("out"), "1\ta\n2\tb\n3\tc\n")
}

func TestAFailedBatchStallsTheStream(t *testing.T) {
	t.Parallel()
	stalled := func(t *testing.T) (*harness.Namespace, *harness.Stream) {
		ns := harness.New(t)
		ns.Drop("in/a", "a\n")
		ns.Drop("in/b", "bad\n")
		stream := ns.StartStream(quickly+"\nhistory: 0", picky)
		stream.Stalls(wire.ReasonFatalExitCode, "Job stream-0 has failed", "exit code 3", "millrace resume mstream/stream")
		ns.Drop("in/c", "c\n")
		stream.Await("counted three files as lag", func(status v1alpha1.StreamStatus) bool { return *status.Lag == 3 })
		ns.Expect(stream.Jobs()).To(ConsistOf(HaveField("Status.Phase", v1alpha1.PhaseFailed)))
		return ns, stream
	}
	t.Run("until the file is mended", func(t *testing.T) {
		ns, stream := stalled(t)
		ns.Drop("in/b", "b\n")
		stream.Request(v1alpha1.RequestResume)
		ns.Expect(stream.Publishes(2).Recent).To(HaveExactElements(HaveField("Job", "stream-0-r1"), HaveField("Job", "stream-1")))
		ns.Same(ns.Output("out"), "a\nb\nc\n")
		ns.Eventually(stream.Jobs).Should(BeEmpty())
		ns.Eventually(ns.Events).Should(ContainElements(ContainSubstring("stream: FatalExitCode"), ContainSubstring("stream: Resumed")))
	})
	t.Run("until the job is edited", func(t *testing.T) {
		ns, stream := stalled(t)
		ns.Must(stream.Edit(func(spec *v1alpha1.StreamSpec) {
			spec.Job.Steps[0].Name, spec.Job.Steps[0].Command = "renamed", []string{"cat"}
		}))
		stream.Publishes(2)
		ns.Same(ns.Output("out"), "a\nbad\nc\n")
	})
	t.Run("until the file is skipped, which is read once it is mended", func(t *testing.T) {
		ns, stream := stalled(t)
		stream.Request(v1alpha1.RequestSkip)
		stream.Publishes(2)
		ns.Same(ns.Parts("out"), "a\nc\n")
		ns.Drop("in/b", "b\n")
		stream.Publishes(3)
		ns.Same(ns.Parts("out"), "a\nc\nb\n")
		ns.Expect(ns.Get("out/_FAILED")).To(MatchRegexp(`^{"batch":0,"step":"new","index":1,"input":"pvc://data/in/b",[^\n]*\n$`))
	})
}

func TestStateKeepsItsGapsAndMustNotGoMissing(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/0", "x\n")
	ns.Drop("in/1", "bad\n")
	stream := ns.StartStream(quickly, strings.Replace(totals, "fatalExitCodes: [3]", "fatalExitCodes: [3], maxFailedTasks: 1", 1))
	stream.Publishes(1)
	ns.Drop("in/2", "x\n")
	stream.Publishes(2)
	ns.Same(ns.Parts("out"), "x\t2\n")
	ns.Expect(ns.Get("out/_FAILED")).To(ContainSubstring("in/1"))

	ns.Shell(`rm checkpoint/state/00000001-*/part-*; echo done`)
	ns.Drop("in/3", "x\n")
	stream.Stalls(wire.ReasonStateMissing, "the state of step totals", "--skip")
	stream.Request(v1alpha1.RequestSkip)
	stream.Publishes(3)
	ns.Same(ns.Parts("out"), "x\t1\n")
	ns.Expect(ns.Get("out/_FAILED")).To(ContainSubstring("the state of step totals"))
}

func TestStateIsPassedOnUntouched(t *testing.T) {
	ns := harness.New(t)
	ns.StartStream("every: 0s\ncheckpoint: pvc://data/checkpoint", onePod+`
steps:
- {name: before, previous: all}
- {name: line, count: 1, script: 'printf "\357\273\277%s\r" $MILLRACE_BATCH'}
- {name: all, from: [before, line], write: {path: "pvc://data/out/$(MILLRACE_BATCH)"}}`)
	ns.Eventually(ns.Files).Should(ContainElement("out/00000003/_SUCCESS"))
	ns.Same(ns.Output("out/00000003"), "\ufeff00000000\r\n\ufeff00000001\r\n\ufeff00000002\r\n\ufeff00000003\r")
	ns.Expect(harness.Tree(filepath.Join(ns.Dir, "out/00000003"))).To(HaveLen(3), "the state's parts are packed into one task")
}

func TestABacklogIsWorkedOffOldestFirst(t *testing.T) {
	ns := harness.New(t)
	var want strings.Builder
	for i := range 6 {
		name := fmt.Sprint("in/", 99-i)
		ns.Put(name, fmt.Sprintln(i))
		ns.Must(os.Chtimes(filepath.Join(ns.Dir, name), time.Time{}, time.Now().Add(time.Duration(i-100)*time.Hour)))
		fmt.Fprintln(&want, i)
	}
	stream := ns.StartStream("every: 0s\nhistory: 2\ncheckpoint: pvc://data/checkpoint", strings.Replace(relay, "onlyNew: true", "onlyNew: true, maxFilesPerBatch: 1", 1))
	status := stream.Publishes(6)
	ns.Same(ns.Output("out"), want.String())
	ns.Expect(status.Recent).To(HaveLen(6))
	for _, batch := range status.Recent {
		ns.Expect(batch.Millis).To(Equal(batch.ListingMillis + batch.WaitingMillis + batch.RunningMillis + batch.PublishingMillis))
	}
	ns.Eventually(stream.Jobs).Should(ConsistOf(HaveField("Name", "stream-4"), HaveField("Name", "stream-5")))
	last := ns.Job(&stream.Jobs()[0])
	ns.Eventually(func() v1alpha1.StageStatus { return last.Stage("new") }).Should(And(HaveField("Phase", v1alpha1.PhaseSucceeded), HaveField("Launched", BeEquivalentTo(1))))
}

func TestAResidentCommandOutlastsBatchesButNotItsSecret(t *testing.T) {
	ns := harness.New(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "token"}, StringData: map[string]string{"token": "old"}}
	ns.Create(secret)
	ns.Drop("in/0", "a\n")
	stream := ns.StartStream(quickly, `
image: `+harness.Python+`
parallelism: 1
env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: token}}}]
steps:
- name: model
  read: {paths: ["pvc://data/in"], onlyNew: true}
  resident: true
  script: |
    #!/usr/bin/env python3
    import json, os, sys
    with open(3, "w", buffering=1) as done:
        for served, task in enumerate(map(json.loads, sys.stdin)):
            with open(task["output"], "w") as out:
                print(task["batch"], served, os.environ["TOKEN"], file=out)
            print("ok", file=done)
- {name: keep, from: [model], shuffle: {by: Single}, command: [cat], write: {path: "pvc://data/out", append: true}}`)
	stream.Publishes(1)
	ns.Drop("in/1", "b\n")
	stream.Publishes(2)

	old := stream.Pods()[0]
	ns.Patch(secret, `{"stringData": {"token": "new"}}`)
	ns.HurryKubelets()
	ns.AwaitGone(&old)
	ns.Drop("in/2", "c\n")
	stream.Publishes(3)
	ns.Same(ns.Output("out"), "00000000 0 old\n00000001 1 old\n00000002 0 new\n")
}

func TestAStreamWhoseBatchesAreRareHasNoPods(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/0", "a\n")
	stream := ns.StartStream("every: 1h\ncheckpoint: pvc://data/checkpoint", relay)
	stream.Await("confirmed its batch", func(status v1alpha1.StreamStatus) bool { return status.Latest != nil && status.Latest.Confirmed })
	ns.Eventually(stream.Pods).Should(BeEmpty())

	ns.Drop("in/1", "b\n")
	stream.Patch(`{"spec": {"every": "1s", "suspend": true}}`)
	stream.Await("was suspended", func(status v1alpha1.StreamStatus) bool { return status.Phase == v1alpha1.PhaseSuspended })
	ns.Same(ns.Output("out"), "a\n")
	stream.Patch(`{"spec": {"suspend": false}}`)
	stream.Publishes(2)
	stream.Patch(`{"spec": {"suspend": true}}`)
	ns.Eventually(stream.Pods).Should(BeEmpty())
}

func TestAScheduleBackfillsAndGoesOnAfterAFailure(t *testing.T) {
	ns := harness.New(t)
	year := time.Now().In(time.FixedZone("", 9*3600)).Year()
	for _, ago := range []int{3, 1} {
		ns.Put(fmt.Sprintf("in/%d-12-31", year-ago), "x\n")
	}
	stream := ns.StartStream(fmt.Sprintf("schedule: 0 0 1 1 *\ntimeZone: Asia/Tokyo\nstartTime: %d-01-01T00:00:00+09:00", year-2), `
env: [{name: DAY, value: "day-$(MILLRACE_DATE)"}, {name: PLAIN, value: "$$(MILLRACE_DATE)"}]
steps:
- name: report
  read: {paths: ["pvc://data/in/$(MILLRACE_YESTERDAY)"]}
  command: [echo, $(MILLRACE_BATCH), $(MILLRACE_TIME), $(DAY), $(PLAIN)]
  write: {path: "pvc://data/out/$(DAY)"}`)
	missed := fmt.Sprintf("%d-01-01T00:00:00+09:00", year-1)
	status := stream.Publishes(2)
	ns.Expect(status.FailedTimes).To(Equal([]string{missed}))
	ns.Expect(status.NextTime.UTC().Format(time.RFC3339)).To(Equal(fmt.Sprintf("%d-12-31T15:00:00Z", year)))
	ns.Same(ns.Output(fmt.Sprintf("out/day-%d-01-01", year)), fmt.Sprintf("00000002 %d-01-01T00:00:00+09:00 day-%[1]d-01-01 $(MILLRACE_DATE)\n", year))

	ns.Put(fmt.Sprintf("in/%d-12-31", year-2), "x\n")
	stream.Request(v1alpha1.RequestRun + " " + missed)
	status = stream.Publishes(3)
	ns.Expect(status.FailedTimes).To(BeEmpty())
	ns.Expect(status.Latest.Name).To(Equal("stream-1-r1"))
	ns.Eventually(stream.Pods).Should(BeEmpty())
}

func TestACachedStepIsReusedByLaterBatchesUnlessItUsesTheirVariables(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/0", "a\n")
	stream := ns.StartStream(quickly, onePod+`
steps:
- {name: fixed, count: 1, script: 'echo $RANDOM$RANDOM', cache: {}}
- {name: dated, count: 1, script: 'echo $MILLRACE_BATCH', cache: {}}
- name: new
  read: {paths: ["pvc://data/in"], onlyNew: true}
  broadcast: [fixed, dated]
  script: cat "$MILLRACE_INPUTS"/fixed "$MILLRACE_INPUTS"/dated
  write: {path: "pvc://data/out", append: true}`)
	stream.Publishes(1)
	ns.Drop("in/1", "b\n")
	stream.Publishes(2)
	lines := strings.Fields(ns.Output("out"))
	ns.Expect(lines).To(Equal([]string{lines[0], "00000000", lines[0], "00000001"}))
}

func TestAnInvalidStreamSaysWhyAndCanBeMended(t *testing.T) {
	ns := harness.New(t)
	ns.Drop("in/0", "a\n")
	stream := ns.StartStream(quickly, strings.Replace(relay, "append: true", "overwrite: true", 1))
	stream.Stalls(v1alpha1.ReasonInvalidSpec, "step new", "write.append")
	ns.Must(stream.Edit(func(spec *v1alpha1.StreamSpec) {
		spec.Job.Steps[0].Write = &v1alpha1.Write{Path: "pvc://data/out", Append: true}
	}))
	stream.Publishes(1)

	ns.Expect(stream.Edit(func(spec *v1alpha1.StreamSpec) { spec.Checkpoint = "pvc://data/other" })).To(MatchError(ContainSubstring("checkpoint is immutable")))
	_, err := ns.TryApply(harness.StreamManifest("both", "every: 1s\nschedule: '@daily'", relay))
	ns.Expect(err).To(MatchError(ContainSubstring("exactly one of every and schedule")))
}

func TestPlainJobsAppendToOneFolder(t *testing.T) {
	ns := harness.New(t)
	for _, word := range []string{"one", "two"} {
		ns.Apply(harness.Manifest(word, `steps: [{name: say, items: [`+word+`], write: {path: "pvc://data/out", append: true}}]`)).Succeeds()
	}
	ns.SameLines(ns.Output("out"), "one\ntwo\n")
}

// The survey of the input and the check of the output start together, in the pod's two slots.
func TestAWaitForAPodCountsHoweverManyTasksThenStart(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in/a", "a\n")
	stream := ns.StartStream("every: 1h", harness.NoImage+`
parallelism: 2
slotsPerPod: 2
steps:
- {name: lines, read: {paths: ["pvc://data/in"]}}
- {name: sorted, from: [lines], shuffle: {}, write: {path: "pvc://data/out", overwrite: true}}`)
	ns.Expect(stream.Publishes(1).Recent[0].WaitingMillis).To(BeNumerically(">", 0))
}
