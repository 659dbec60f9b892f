package simulation

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ledger is what has really happened. The checks hold the operator's every write and order against it.
type ledger struct {
	origins      map[uint64]*origin
	ownFailures  map[taskName]int32
	finished     map[finishedTask]bool
	launches     []*attempt
	standbysSent int
	// grantedTo is the namespace that each scope was first granted to.
	grantedTo map[string]string
	// harms counts the faults that can cost work. Restarts, outages and broken streams are not among them.
	harms int32
	// listings are all that the input files have been, the present last.
	listings [][]file
	// inputsRead has a hash of what each task was given.
	inputsRead map[taskName]uint64
	// lackedPeer is true once every store has been leaving at the same time.
	lackedPeer bool
	// hasHadSlowCalls stays true when the weather clears.
	hasHadSlowCalls bool
	// deposed counts the deposed leaders among the harms. That fault loses no block.
	deposed int32

	surroundings
	// touches counts the changes of the input's content. jobsAtLastChange is how many Jobs had been submitted when
	// the image or the surroundings last changed; later Jobs have seen only one version of them.
	touches          uint64
	jobsAtLastChange int
	lastChange       time.Duration
}

type taskName struct {
	set   string
	index uint32
}

type finishedTask struct {
	job *job
	blockName
}

func newLedger() ledger {
	return ledger{
		origins: map[uint64]*origin{}, ownFailures: map[taskName]int32{}, finished: map[finishedTask]bool{}, inputsRead: map[taskName]uint64{},
		grantedTo: map[string]string{}, listings: [][]file{{{name: "f0"}, {name: "f1"}}},
	}
}

func (a *attempt) name() finishedTask {
	return finishedTask{a.job, blockName{tracker.FromWire(a.work.GetOutput()), a.task.GetIndex()}}
}

func (w *world) recordResult(a *attempt, result *wire.Result) {
	if result.GetFailure() == nil && a.work.GetKind() == wire.Kind_KIND_RUN && !a.excused {
		w.finished[a.name()] = true
	}
	// A copy, or another job that fills the same cache, can make a task needless. A new turn at the output does so for a Check.
	job, spec := w.api.jobOf(a.job), &a.job.spec
	if w.harms == 0 && result.GetFailure().GetClass() == wire.Failure_CLASS_INTERRUPTED && !a.performed && !a.excused && !w.excused[a.name()] && job != nil && !job.Ending() &&
		a.work.GetKind() != wire.Kind_KIND_CHECK && spec.Speculation == nil && !slices.ContainsFunc(spec.Steps, func(step v1alpha1.Step) bool { return step.Cache != nil }) &&
		!a.job.exceedsAllowance() {
		w.violate("promise 3: task %d of %s was killed, though nothing was lost", a.task.GetIndex(), a.task.GetWork())
	}
}

func (w *world) checkLaunch(a *attempt) {
	if a.job == nil || (a.job != a.pod.job && (a.job.mstream == nil || a.job.mstream != a.pod.job.mstream)) {
		w.violate("promise 5: pod %s was given a task of job %q", a.uid, a.work.GetJob())
	}
	// A standby can start just after the leader that held its TaskSet has died.
	if a.stream == nil && slices.ContainsFunc(w.launches, func(other *attempt) bool { return other.excused && other.work == a.work }) {
		a.excused, w.excused[a.name()] = true, true
	}
	if a.work.GetKind() != wire.Kind_KIND_LOOK { // An idle Stream has no end of them.
		w.launches = append(w.launches, a)
	}
	spec := &a.job.spec
	// A job that is ending gives up the blocks that it made for a cache, which a stale reconciler can take for a loss.
	job := w.api.jobOf(a.job)
	keepsBlocks := job != nil && (!job.Ending() || !wire.IsCacheScope(a.work.GetOutput().GetScope()))
	slots := spec.SlotsPerPod
	if step := a.firstStep(); step != nil {
		slots = cmp.Or(step.SlotsPerPod, slots)
	}
	run := a.work.GetKind() == wire.Kind_KIND_RUN
	if run {
		w.checkNotAbsent(a)
	}
	switch {
	case run && w.harms == 0 && spec.Speculation == nil && keepsBlocks && w.finished[a.name()]:
		w.violate("promise 3: task %d of %s had finished, and nothing was lost, but it runs again", a.task.GetIndex(), a.task.GetWork())
	case len(a.running) > int(slots):
		w.violate("pod %s runs %d tasks in %d slots", a.uid, len(a.running), slots)
	case spec.TasksPerPod > 0 && a.accepted > uint32(spec.TasksPerPod):
		w.violate("pod %s has had %d tasks, though tasksPerPod is %d", a.uid, a.accepted, spec.TasksPerPod)
	case run && a.stream != nil: // A standby can start while its pod has no stream.
		w.checkCaps(a)
	}
}

// firstStep is the first step of the attempt's stage.
func (a *attempt) firstStep() *v1alpha1.Step {
	if steps := a.work.GetSteps(); len(steps) > 0 {
		return a.job.spec.Step(v1alpha1.StepName(steps[0].GetName()))
	}
	return nil
}

// checkCaps leaves out the attempts that the operator may rightly have given up.
func (w *world) checkCaps(launched *attempt) {
	ofJob, ofStage, ofPool := 0, 0, map[string]int{}
	for _, p := range w.pods {
		for _, a := range p.running {
			inTouch := p.stream != nil && a.orderedOn == p.stream && !p.stream.stalled && p.stream.operator == launched.stream.operator && !p.deleted
			if job := w.api.jobOf(a.job); (w.harms > 0 && !inTouch) || job == nil || job.Ending() {
				continue
			}
			if a.job == launched.job {
				ofJob++
				if a.work.GetStage() == launched.work.GetStage() {
					ofStage++
				}
			}
			ofPool[a.job.spec.Pool]++
		}
	}
	if launched.stream.stalled || launched.deleted {
		return
	}
	if ofJob > int(launched.job.spec.Parallelism) {
		w.violate("job %s runs %d tasks at a parallelism of %d", launched.job.name, ofJob, launched.job.spec.Parallelism)
	}
	for _, step := range launched.work.GetSteps() {
		if most := launched.job.spec.Step(v1alpha1.StepName(step.GetName())).Parallelism; most > 0 && ofStage > int(most) {
			w.violate("step %s runs %d tasks at a parallelism of %d", step.GetName(), ofStage, most)
		}
	}
	for _, pool := range slices.Backward(w.pools) {
		if ofPool[pool.Parent] += ofPool[pool.Name]; pool.MaxSlots != nil && ofPool[pool.Name] > *pool.MaxSlots {
			w.violate("pool %s runs %d tasks in %d slots", pool.Name, ofPool[pool.Name], *pool.MaxSlots)
		}
	}
}

func (w *world) checkGrant(p *pod) {
	for _, entry := range p.rights {
		scope, writes := strings.CutPrefix(strings.TrimPrefix(entry, string(wire.RightTake)), string(wire.RightWrite))
		if writes && !wire.IsCacheScope(scope) && scope != string(p.job.uid) && (p.job.mstream == nil || !p.job.mstream.hasBatch(scope)) {
			w.violate("promise 5: pod %s may write to the scope %s", p.uid, scope)
		}
		if w.grantedTo[scope] == "" {
			w.grantedTo[scope] = p.job.name.Namespace
		}
		if w.grantedTo[scope] != p.job.name.Namespace || (!p.job.descendsFrom(scope) && !wire.IsCacheScope(scope)) {
			w.violate("promise 5: pod %s was granted the scope %s", p.uid, scope)
		}
	}
}

func (j *job) hasKeptOutput() bool {
	return j.status.Phase == v1alpha1.PhaseSucceeded && slices.ContainsFunc(j.spec.Steps, func(step v1alpha1.Step) bool { return step.KeepOutput })
}

// checkSpare holds that a store may evict the blocks of no Job but one that has failed, has ended with gaps or has left output.
func (w *world) checkSpare(scopes []string) {
	for _, scope := range scopes {
		if j := w.byUID[types.UID(scope)]; j == nil || !j.failing && j.status.Reason != v1alpha1.ReasonSucceededWithGaps && !j.hasKeptOutput() {
			w.violate("the stores are told that the scope %s is spare", scope)
		}
	}
}

// forgeries are results for other jobs' attempts. One that is believed fails its job, which checkJob sees.
func (w *world) forgeries(by *job) (results []*wire.Result) {
	for _, p := range w.pods {
		if p.job != by && len(p.running) > 0 {
			failure := &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: "Forged", Message: "promise 5: another job's runner said so"}
			results = append(results, &wire.Result{Progress: p.running[0].progress(), Failure: failure})
		}
	}
	return results
}

func (w *world) checkSet(before, set *v1alpha1.TaskSet) {
	for _, task := range set.Status.Retries {
		if own := w.ownFailures[taskName{set.ID(), uint32(task.Index)}]; task.Failures > own && set.Status.Phase != v1alpha1.PhaseFailed {
			w.violate("promise 4: task %d of %s is charged with %d failures, but had %d", task.Index, set.Name, task.Failures, own)
		}
	}
	if reflect.DeepEqual(before.Status, set.Status) {
		return // A held batch that is written a second time changes nothing.
	}
	was, _ := indexes.Parse(before.Status.Done) // The coordinator has parsed both.
	is, _ := indexes.Parse(set.Status.Done)
	if was.AndCardinality(is) < was.GetCardinality() || before.Status.Phase.Finished() {
		w.violate("promise 3: %s went from %s %q to %s %q", set.Name, before.Status.Phase, before.Status.Done, set.Status.Phase, set.Status.Done)
	}
	w.checkGaps(before, set)
	w.noteDone(before, set, roaring.AndNot(is, was))
}

func (w *world) checkPublish(j *job) {
	if !j.committed {
		w.violate("promise 1: job %s publishes before it is Committing", j.name)
	}
}

func (w *world) checkJob(j *job, before, job *v1alpha1.Job) {
	status := &job.Status
	j.committed, j.status = j.committed || status.Phase == v1alpha1.PhaseCommitting, *status
	j.failing = job.Failing()
	w.checkSuccession(j)
	switch {
	case before.Status.Phase.Finished() && status.Phase != before.Status.Phase:
		w.violate("job %s went from %s to %s", j.name, before.Status.Phase, status.Phase)
	case (job.Failing() || before.Status.Phase == v1alpha1.PhaseFailing) && status.Phase != v1alpha1.PhaseFailing && status.Phase != v1alpha1.PhaseFailed:
		w.violate("job %s has failed for good, but is %s", j.name, status.Phase)
	case status.HoldsOutput && !before.Status.HoldsOutput && w.deposed == 0 && w.rival(job) != nil:
		w.violate("jobs %s and %s hold one output path", j.name, w.rival(job).Name)
	case status.Phase == v1alpha1.PhaseSucceeded && !before.Status.Phase.Finished():
		w.checkAllowances(j)
		w.checkOutput(j)
	case job.Failing() && !before.Failing() && ((j.committed && status.Reason != wire.ReasonCheckpointTaken) || !w.deserves(j, status.Reason)):
		w.violate("promise 4: job %s failed for no good cause: %s: %s", j.name, status.Reason, status.Message)
	case job.Failing() && !before.Failing() && j.spec.KeepGoing && w.harms == 0 && status.Reason == wire.ReasonCommandFailed:
		w.checkKeptGoing(j)
	}
}

// rival returns another Job of the namespace that holds one of this Job's output paths.
func (w *world) rival(job *v1alpha1.Job) *v1alpha1.Job {
	for _, other := range lifecycle.Rivals(job, w.api.jobs) {
		if other.Status.HoldsOutput && other.Namespace == job.Namespace {
			return other
		}
	}
	return nil
}

// deserves reports whether what has happened can explain a failure.
func (w *world) deserves(j *job, reason string) bool {
	switch reason {
	case wire.ReasonCommandFailed, wire.ReasonBadInput, wire.ReasonInputChanged:
		return j.exceedsAllowance()
	case wire.ReasonOutOfMemory:
		return j.unexplainedKills > 1
	case wire.ReasonOffsetsLost:
		return w.lostOffsets
	case wire.ReasonCheckpointTaken:
		// The checkpoint remembers only its last Job. One whose batch another cluster has gone past cannot tell that it was published.
		return j.spec.HasCheckpoint() && (len(j.published) == 0 || w.wasTaken)
	case v1alpha1.ReasonCannotResume:
		return j.mayBeRefused()
	case v1alpha1.ReasonStageAttemptsExceeded:
		return w.harms-w.deposed >= j.spec.Retry.MaxStageAttempts
	case v1alpha1.ReasonDeadlineExceeded:
		return j.spec.ActiveDeadlineSeconds != nil
	case v1alpha1.ReasonTooManyDisruptions:
		return w.blocked != nil && !slices.ContainsFunc(w.nodes, func(n *node) bool { return !w.blocked(&pod{job: j}, n.store) })
	case coordinator.ReasonWrongRunner:
		return !slices.ContainsFunc(w.nodes, func(n *node) bool { return !n.staleRunner })
	}
	return false
}

// remains names something that is left of deleted jobs, or returns "".
func (w *world) remains() string {
	for n, j := range w.jobs {
		if w.api.job(n) != nil || len(w.api.stages[n])+len(w.api.sets[n])+len(w.api.pods[n]) > 0 {
			return "objects of job " + j.name.Name
		}
	}
	if len(w.api.streams)+len(w.api.jobs)+len(w.api.stages[ofStreams])+len(w.api.sets[ofStreams])+len(w.api.pods[ofStreams]) > 0 {
		return "objects of a Stream"
	}
	for _, name := range slices.Sorted(maps.Keys(w.staging)) {
		if !w.staging[name].maker.abandoned {
			return "staged files in " + name
		}
	}
	for _, n := range w.nodes {
		for name := range n.store.disk {
			if !w.api.hasCacheOf(name.Scope) {
				return "blocks on node " + n.name
			}
		}
	}
	return w.remembered()
}

func (a *api) hasCacheOf(scope string) bool {
	return slices.ContainsFunc(a.caches, func(cache v1alpha1.Cache) bool { return cache.Spec.Output.Scope == scope })
}
