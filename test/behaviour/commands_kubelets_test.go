//go:build e2e

package behaviour

import (
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestAProcessKilledForMemoryFailsAScriptThatExitsZero(t *testing.T) {
	// tail holds the whole line in memory, and the shell sees only how wc ends.
	const hungry = `
resources: {limits: {memory: 64Mi}}
slotsPerPod: 2
steps:
- name: eat
  items: ["1", "100"]
  command: [sh, -c, 'head -c "${MILLRACE_ITEM}M" /dev/zero | tail -n 1 | wc -c']
  collect: true`
	ns := harness.New(t)
	grown := ns.Apply(harness.Manifest("grown", "retry: {maxAttempts: 1, maxMemory: 256Mi}"+hungry))
	starved := ns.Apply(harness.Manifest("starved", "retry: {maxAttempts: 1}"+hungry))
	ns.Same(grown.Succeeds().Result("eat"), "1048576\n104857600\n")
	starved.Fails(wire.ReasonOutOfMemory, "step eat, task 1")
}

func TestWorkingDirectoryIsWritableUnlessTheTemplateChoosesAnother(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
steps:
- name: own
  count: 1
  podTemplate: {spec: {containers: [{name: task, securityContext: {runAsUser: 4321, readOnlyRootFilesystem: true}}]}}
  command: [bin/sh, -c, "touch file; ls -A"]
  collect: true
- name: root
  count: 1
  podTemplate: {spec: {containers: [{name: task, workingDir: /}]}}
  command: [pwd]
  collect: true
`).Succeeds()
	ns.Same(job.Result("own"), "file\n")
	ns.Same(job.Result("root"), "/\n")
}

func TestBusyboxLeavesASleepAndWaitsForWork(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
steps: [{name: late, image: "` + harness.Busybox + `", count: 1, script: "sleep 1000 & (sleep 1; echo late) &", collect: true}]
`).Succeeds()
	ns.Same(job.Result("late"), "late\n")
}

func TestBusyboxSeesAFailureInASubstitution(t *testing.T) {
	ns := harness.New(t)
	ns.Start(`
retry: {maxAttempts: 1}
steps: [{name: lax, image: "`+harness.Busybox+`", count: 1, script: "sleep 9 & kill $(jobs -p); x=$(sh -c 'exit 7'; echo went on)"}]
`).Fails("CommandFailed", "exit code 7")
}

func TestAResidentCommandThatLeaksCostsNoAttempt(t *testing.T) {
	// Small leaks are seen coming. Large ones end in a kill.
	for megabytes, tasks := range map[string]string{"4": "60", "45": "4"} {
		t.Run(megabytes, func(t *testing.T) {
			harness.New(t).Start(`
image: ` + harness.Python + `
resources: {limits: {memory: 128Mi}}
retry: {maxAttempts: 1}
parallelism: 1
steps:
- name: leak
  count: ` + tasks + `
  resident: true
  script: |
    #!/usr/bin/env python3
    import os, sys, time
    kept = []
    for task in sys.stdin:
        kept.append(os.urandom(` + megabytes + ` << 20))
        time.sleep(0.06)
        os.write(3, b"ok\n")
`).Succeeds()
		})
	}
}

func TestBusyboxRunsAFileAsAnyUser(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
podTemplate: {spec: {securityContext: {runAsUser: 65534, runAsNonRoot: true}}}
files: {run.sh: "#!/bin/sh\nid -u; echo more >>lib/note; cat lib/note", lib/note: ""}
steps: [{name: a, image: "` + harness.Busybox + `", count: 2, command: [./run.sh], collect: true}]
`).Succeeds()
	ns.Same(job.Result("a"), "65534\nmore\n65534\nmore\n")
}
