//go:build e2e

package upgrade

import (
	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

// startOnCache starts a Job that has skipped a step for the release's Cache, and is at the gate before it reads that.
// Its Stage is stored with `reused: true`. The Job is left suspended, or it might remake the Cache while a store restarts.
func startOnCache(ns *harness.Namespace) *harness.Job {
	job := ns.Apply(harness.Manifest("on-cache", cachedSpec+`
- {name: gate, count: 1, script: 'until [ -e /ledger/open ]; do sleep 0.2; done', podTemplate: `+ledgerPod+`}
- {name: late, from: [stamps], after: [gate], shuffle: {by: Single}, collect: true}`))
	ns.Eventually(func() v1alpha1.Phase { return job.Stage("stamps").Phase }).Should(Equal(v1alpha1.PhaseSkipped))
	job.AwaitLaunches("gate", 1)
	ns.Must(job.Patch(`{"spec": {"suspend": true}}`))
	return job
}

// ledgerPod mounts the ledger for one step. For the whole Job, it would change the cached step's key.
const ledgerPod = `{spec: {volumes: [{name: ledger, persistentVolumeClaim: {claimName: data}}],` +
	` containers: [{name: task, volumeMounts: [{name: ledger, mountPath: /ledger}]}]}}`

// finishesOnCache goes by the rows and the launches. status.cached ends if the blocks were missed for a moment.
func finishesOnCache(ns *harness.Namespace, job, maker *harness.Job) {
	ns.Must(job.Patch(`{"spec": {"suspend": false}}`))
	ns.Same(job.Succeeds().Result("late"), maker.Result("all"))
	ns.Expect(job.Stage("stamps").Launched).To(BeZero())
}

// This Job fails once it has stored blocks, staged files, and run tasks that only log.
const halfDoneSpec = harness.Ledger + `
retry: {maxAttempts: 1}
steps:
- {name: stored, count: 2, script: 'echo "row $MILLRACE_INDEX"', collect: true}
- {name: staged, count: 2, script: 'echo "part $MILLRACE_INDEX"', write: {path: "pvc://data/half-done"}}
- {name: logged, count: 2, script: 'echo done'}
- {name: last, count: 1, after: [stored, staged, logged], script: 'test -e /ledger/open'}`

func failHalfway(ns *harness.Namespace) *harness.Job {
	job := ns.Apply(harness.Manifest("half-done", halfDoneSpec))
	job.Fails(wire.ReasonCommandFailed)
	ns.Eventually(job.Pods).Should(BeEmpty())
	return job
}

// resumeHalfDone can reuse only the tasks that logged. The release recorded no inputs, and kept no staged files.
func resumeHalfDone(ns *harness.Namespace, failed *harness.Job) *harness.Job {
	job := ns.Apply(harness.Manifest("resumed", "resume: {job: "+failed.Name+"}\n"+halfDoneSpec)).Succeeds()
	ns.Same(job.Result("stored")+ns.Output("half-done"), "row 0\nrow 1\npart 0\npart 1\n")
	ns.Expect(job.Stage("logged")).To(And(HaveField("Reused", BeEquivalentTo(2)), HaveField("Launched", BeZero())))
	for step, why := range map[v1alpha1.StepName]string{"stored": "release", "staged": "staged files"} {
		ns.Expect(job.Stage(step)).To(And(HaveField("Reused", BeZero()), HaveField("NotReused", ContainSubstring(why))))
	}
	return job
}
