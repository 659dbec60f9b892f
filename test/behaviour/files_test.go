package behaviour

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func checkScripts(t *testing.T, ns *harness.Namespace, manifest string) {
	skipWithoutPython(t)
	ns.Same(ns.Apply(manifest).Succeeds().Result("shout"), "HELLO, ADA\nHELLO, GRACE\n")
}

func TestEveryTaskGetsTheFilesAsTheJobHasThem(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 1
podTemplate:
  spec:
    containers: [{name: task, securityContext: {runAsUser: 1234, readOnlyRootFilesystem: true}}]
files:
  run.sh: "\uFEFF#!/bin/sh\r\necho ran $1\r\n"
  lib/data.csv: "a\r\n"
steps:
- {name: direct, count: 1, command: [./run.sh, direct], collect: true}
- {name: expanded, count: 1, command: [$(MILLRACE_FILES)/run.sh, expanded], collect: true}
- name: vandal
  count: 3
  script: ./run.sh $(ls) $(wc -c <lib/data.csv); echo bad >run.sh; rm -r lib; touch stray
  collect: true
- {name: leave, count: 1, output: Files, script: 'touch $MILLRACE_OUTPUT/mine', write: {path: "pvc://data/out"}}
- {name: sizes, from: [vandal], script: 'cat >/dev/null; echo $(ls) $(wc -c <lib/data.csv)', collect: true}`).Succeeds()
	ns.Same(job.Result("direct")+job.Result("expanded"), "ran direct\nran expanded\n")
	ns.Same(job.Result("vandal"), strings.Repeat("ran lib\n", 3))
	ns.Same(job.Result("sizes"), strings.Repeat("lib run.sh 3\n", 3))
	ns.Same(ns.Shell("ls -A out"), "_SUCCESS\nmine\n")
}

func TestAFailureNamesWhatIsWrongWithAFile(t *testing.T) {
	const elsewhere = "podTemplate: {spec: {containers: [{name: task, workingDir: /}]}}, "
	for step, want := range map[string]string{
		"command: [./plain]":               "does not start with a #! line",
		"command: [run.sh]":                "write $(MILLRACE_FILES)/run.sh",
		"command: [sh, plain]":             "plain has Windows line ends",
		elsewhere + "command: [sh, plain]": "for the Job's file plain write $(MILLRACE_FILES)/plain",
		elsewhere + "command: [./run.sh]":  "for the Job's file run.sh write $(MILLRACE_FILES)/run.sh",
	} {
		t.Run(want, func(t *testing.T) {
			ns := harness.New(t)
			status := ns.Start(`retry: {maxAttempts: 1}` + "\n" + `files: {plain: "true\r\n", run.sh: "#!/bin/sh"}` + "\nsteps: [{name: a, count: 1, " + step + "}]").Finishes()
			ns.Expect(status.Message).To(ContainSubstring(want))
		})
	}
}

func TestAChangedFileIsAChangedStep(t *testing.T) {
	ns := harness.New(t)
	cached := func(name, word string) *harness.Job {
		return ns.Apply(harness.Manifest(name, "files: {word: "+word+"}\nsteps: [{name: a, count: 1, command: [cat, word], cache: {}, collect: true}]")).Succeeds()
	}
	cached("first", "one")
	ns.Expect(cached("same", "one").Stage("a").Cached).To(BeTrue())
	ns.Same(cached("other", "two").Result("a"), "two\n")

	const spec = "parallelism: 1\nretry: {maxAttempts: 1}\nfiles: {run.sh: '%s'}\nsteps: [{name: a, items: [x, z], command: [sh, run.sh], collect: true}]"
	for keep, want := range map[string]string{"": "new\nnew\n", "a": "x\nnew\n"} {
		failed := ns.Apply(harness.Manifest("keep"+keep, fmt.Sprintf(spec, "grep x")))
		failed.Fails(wire.ReasonCommandFailed)
		ns.Same(resume(ns, failed, keep, fmt.Sprintf(spec, "echo new")).Succeeds().Result("a"), want)
	}
}

func TestAStreamTakesUpEditedFiles(t *testing.T) {
	ns := harness.New(t)
	stream := ns.StartStream("every: 0s\ncheckpoint: pvc://data/checkpoint", `
files: {word: old}
steps:
- name: load
  read: {paths: ["pvc://data/in"], onlyNew: true}
  resident: true
  script: |
    word=$(cat word)
    while read -r task; do [[ $task =~ \"output\":\"([^\"]*) ]]; echo $word >${BASH_REMATCH[1]}; echo ok >&3; done
- {name: add, from: [load], script: 'echo $(cat - word)', write: {path: "pvc://data/out", append: true}}`)
	ns.Drop("in/1", "a\n")
	stream.Publishes(1)
	ns.Must(stream.Edit(func(spec *v1alpha1.StreamSpec) { spec.Job.Files["word"] = "new" }))
	ns.Eventually(func() int64 { return stream.Get().Status.ObservedGeneration }).Should(BeEquivalentTo(2))
	ns.Drop("in/2", "b\n")
	stream.Publishes(2)
	ns.Same(ns.Parts("out"), "old old\nnew new\n")
}

func TestDebugHasTheFiles(t *testing.T) {
	ns := harness.New(t)
	ns.Start("files: {run.sh: \"#!/bin/sh\\necho choked; exit 7\"}\nsteps: [{name: a, count: 1, command: [./run.sh], fatalExitCodes: [7]}]").Fails(wire.ReasonFatalExitCode)
	ns.Same(millraceProgram(t, ns, "debug", "job", "a", "0", "--", "./run.sh").stdout, "choked\n")
}

func TestTasksThatShareAPodDoNotShareFiles(t *testing.T) {
	ns := harness.New(t)
	// Each task writes to its copy, and reads it only once the other has written too.
	job := ns.Start(`
parallelism: 2
slotsPerPod: 2
files:
  note: ""
  run.sh: |
    #!/bin/sh
    echo $MILLRACE_INDEX >>note; touch "$MILLRACE_FILES/../wrote-$MILLRACE_INDEX"
    until [ -e "$MILLRACE_FILES/../wrote-$((1 - MILLRACE_INDEX))" ]; do sleep 0.1; done
    cat note
steps: [{name: a, count: 2, command: [./run.sh], collect: true}]`)
	ns.Same(job.Succeeds().Result("a"), "0\n1\n")
}

func TestACommandWithAWorkingDirStartsThereAndHasTheFilesElsewhere(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in/here", "found\n")
	ns.Start(`
podTemplate: {spec: {containers: [{name: task, workingDir: /mnt/millrace/data/in}]}}
files: {run.sh: "#!/bin/sh\ncat here; exit 7"}
steps: [{name: a, read: {paths: ["pvc://data/in"]}, command: [$(MILLRACE_FILES)/run.sh], fatalExitCodes: [7]}]`).Fails(wire.ReasonFatalExitCode)
	ns.Eventually(func() string { return millrace(t, ns, "logs", "job").stdout }).Should(ContainSubstring("found"))
	ns.Same(millraceProgram(t, ns, "debug", "job", "a", "0", "--", "cat", "here").stdout, "found\n")
}

func TestFilesOfTheLargestSizeRunAndCanBeDebugged(t *testing.T) {
	ns := harness.New(t)
	manifest := func(name, text string) string {
		return harness.Manifest(name, "files: {big: "+text+"}\nsteps: [{name: a, count: 1, script: 'wc -c <big >&2; exit 7', fatalExitCodes: [7]}]")
	}
	full := strings.Repeat("é", v1alpha1.MaxFilesBytes/2)
	ns.Expect(millraceRun(t, ns, manifest("full", full)).stderr).To(ContainSubstring("524288"))
	ns.Same(millraceProgram(t, ns, "debug", "full", "a", "0", "--", "wc", "-c", "big").stdout, "524288 big\n")

	over := millraceRun(t, ns, manifest("over", full+"x"))
	ns.Expect(over.code).To(Equal(cli.ExitInvalid))
	ns.Expect(over.stderr).To(ContainSubstring("at most 512 KiB"))
	// The API server counts characters, so it is the operator that refuses this one.
	ns.Apply(manifest("applied", full+"x")).Fails(v1alpha1.ReasonInvalidSpec, "at most 512 KiB")
}
