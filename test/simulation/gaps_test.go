package simulation

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// failedTask is a task of which some attempt has failed by its own fault.
type failedTask struct {
	input string
	// tasks has the task's name in each of its stage's steps, and size the number of the stage's tasks.
	tasks map[string]string
	size  int32
	// steps are those in which it has failed.
	steps []string
	times int32
	fatal bool
	// gapIn is the TaskSet whose status says that it is a gap, if any does.
	gapIn string
}

func (f *failedTask) isSpent(j *job) bool {
	return f != nil && (f.fatal || f.times >= j.spec.Retry.MaxAttempts)
}

// fail records a failure that is the task's own.
func (a *attempt) fail(in input, step string, failure *wire.Failure) *wire.Failure {
	name := partName{a.work.GetOutput().GetInputs(), a.task.GetIndex()}
	failed := a.job.failures[name]
	if failed == nil {
		failed = &failedTask{input: in.Name, tasks: map[string]string{}, size: int32(a.work.GetTasks())}
		task := ""
		for _, step := range a.work.GetSteps() {
			task = in.taskIn(step.GetName(), task)
			failed.tasks[step.GetName()] = task
		}
		a.job.failures[name] = failed
	}
	failed.steps, failed.times, failed.fatal = append(failed.steps, step), failed.times+1, failed.fatal || failure.GetClass() == wire.Failure_CLASS_FATAL
	a.world.ownFailures[taskName{a.task.GetWork(), a.task.GetIndex()}]++
	failure.Step = step
	return failure
}

// exceedsAllowance reports whether more tasks of some step have failed for good than it allows.
func (j *job) exceedsAllowance() bool {
	for name, failed := range j.failures {
		for _, step := range failed.steps {
			var spent int32
			for otherName, other := range j.failures {
				if otherName.inputs == name.inputs && other.isSpent(j) && slices.Contains(other.steps, step) {
					spent++
				}
			}
			if spent > j.spec.Step(v1alpha1.StepName(step)).Allowance(failed.size) {
				return true
			}
		}
	}
	return false
}

func tasksOfGaps(gaps []v1alpha1.Gap) *roaring.Bitmap {
	tasks := roaring.New()
	for _, gap := range gaps {
		tasks.Or(indexes.Of(gap.Indexes))
	}
	return tasks
}

// checkGaps holds that only a task's own failures make it a gap, and that it then stays one.
func (w *world) checkGaps(before, set *v1alpha1.TaskSet) {
	if len(before.Status.Gaps)+len(set.Status.Gaps) == 0 {
		return
	}
	j, gaps := w.parentOf(set), tasksOfGaps(set.Status.Gaps)
	if !roaring.AndNot(tasksOfGaps(before.Status.Gaps), gaps).IsEmpty() || gaps.Intersects(indexes.Of(set.Status.Done)) {
		w.violate("%s had the gaps %v, and now has %v, with %q done", set.Name, before.Status.Gaps, set.Status.Gaps, set.Status.Done)
	}
	for index := range roaring.Values(gaps) {
		failed := j.failures[partName{set.Spec.Output.Inputs.Uint64(), index}]
		if !failed.isSpent(j) {
			w.violate("promise 4: task %d of %s is a gap, but its own failures are %+v", index, set.Name, failed)
		}
		failed.gapIn = set.ID()
	}
}

// checkNotAbsent holds that neither a gap nor its child is launched. The order for a copy may have been on its way.
func (w *world) checkNotAbsent(a *attempt) {
	gapIn := func(dataset *wire.Dataset, index uint32) string {
		if failed := a.job.failures[partName{dataset.GetInputs(), index}]; failed != nil {
			return failed.gapIn
		}
		return ""
	}
	own := gapIn(a.work.GetOutput(), a.task.GetIndex())
	if own != "" && (own != a.task.GetWork() || (w.harms == 0 && a.job.spec.Speculation == nil)) {
		w.violate("task %d of %s runs, though it is a gap of %s", a.task.GetIndex(), a.task.GetWork(), own)
	}
	if parent := a.task.GetParent(); parent != nil && len(a.job.failures) > 0 {
		if set := gapIn(a.work.GetInputs()[parent.GetInput()].GetDataset(), w.unmarshal(parent.GetHolding().GetIndexes())[0]); set != "" {
			w.violate("task %d of %s runs, though its parent is a gap of %s", a.task.GetIndex(), a.task.GetWork(), set)
		}
	}
}

// gapsOnRecord names the tasks that a job's Stages say are gaps.
func (w *world) gapsOnRecord(j *job) (tasks []string) {
	for _, stage := range w.api.stagesOf(j) {
		for _, gap := range stage.Status.Gaps {
			for index := range roaring.Values(indexes.Of(gap.Indexes)) {
				tasks = append(tasks, j.failures[partName{stage.Status.Output.Inputs.Uint64(), index}].tasks[string(gap.Step)])
			}
		}
	}
	return tasks
}

// checkAllowances is for a job that has succeeded.
func (w *world) checkAllowances(j *job) {
	var total int32
	for _, stage := range w.api.stagesOf(j) {
		counts := map[v1alpha1.StepName]int32{}
		for _, gap := range stage.Status.Gaps {
			tasks := indexes.Count(gap.Indexes)
			if counts[gap.Step], total = counts[gap.Step]+tasks, total+tasks; counts[gap.Step] > j.spec.Step(gap.Step).Allowance(stage.Status.Output.Tasks) {
				w.violate("job %s succeeded with more gaps than step %s allows: %v", j.name, gap.Step, stage.Status.Gaps)
			}
		}
	}
	if j.status.FailedTasks != total || (j.status.Reason == v1alpha1.ReasonSucceededWithGaps) != (total > 0) {
		w.violate("job %s has %d gaps, but says %q and %d", j.name, total, j.status.Reason, j.status.FailedTasks)
	}
}

// checkKeptGoing holds, for a job with keepGoing that its tasks have failed, that each stage has run unless it needs
// the whole of something that has gaps.
func (w *world) checkKeptGoing(j *job) {
	stages := w.api.stagesOf(j)
	blocked, lacking := make([]bool, len(stages)), make([]bool, len(stages))
	for id, stage := range stages {
		oneToOne := (stage.Spec.Relay || j.spec.Step(stage.Spec.Steps[0]).Shuffle == nil) && !stage.Spec.Packs
		lacking[id] = len(stage.Status.Gaps) > 0
		for _, input := range stage.Spec.Inputs {
			lacking[id] = lacking[id] || lacking[input.Stage]
			blocked[id] = blocked[id] || blocked[input.Stage] || (lacking[input.Stage] && (!oneToOne || input.Role != v1alpha1.RoleFrom))
		}
		for _, earlier := range stage.Spec.After {
			lacking[id], blocked[id] = lacking[id] || lacking[earlier], blocked[id] || blocked[earlier] || lacking[earlier]
		}
		if output := stage.Status.Output; !blocked[id] && !j.spec.Caches() && (output == nil || output.Digest == "") {
			w.violate("job %s has keepGoing, but fails with stage %d %s: %s", j.name, id, stage.Status.Phase, stage.Status.Message)
		}
	}
}

// addTrouble makes some of a job's tasks fail every time, and may let the job go on without them.
func (w *world) addTrouble(spec *v1alpha1.JobSpec) {
	spec.KeepGoing, spec.Retry.MaxAttempts = w.chance(0.35), min(spec.Retry.MaxAttempts, 2)
	// mustBeWhole are the steps that feed a join or a broadcast.
	tolerant, mustBeWhole, sure := w.chance(0.5), []v1alpha1.StepName{}, w.random.IntN(len(spec.Steps))
	for i, step := range slices.Backward(spec.Steps) {
		if mustBeWhole = slices.Concat(mustBeWhole, step.Join, step.Broadcast); slices.Contains(mustBeWhole, step.Name) {
			mustBeWhole = append(mustBeWhole, step.From...)
		} else if tolerant && w.chance(0.7) {
			spec.Steps[i].MaxFailedTasks = new(pick(w, intstr.FromInt32(1), intstr.FromInt32(2), intstr.FromString("50%"), intstr.FromString("100%")))
		}
		if behaviour := w.commands[string(step.Name)]; i == sure || w.chance(0.2) {
			behaviour.fatal, behaviour.rejects = w.chance(0.5), pick(w,
				[]string{"0", "z", "f0", partition(0)}, []string{"1", "y", "f1", partition(1)}, []string{"1", "2", "z", "x", "f1", "f2", partition(1), partition(2)})
			w.commands[string(step.Name)] = behaviour
		}
	}
	if w.chance(0.2) {
		w.putFile("f1", true)
	}
}

func tolerant(s step, tasks int32) step {
	s.MaxFailedTasks = new(intstr.FromInt32(tasks))
	return s
}

func TestGaps(t *testing.T) {
	play(t, "a gap stays one when its stage is resubmitted, and when its command would now succeed", func(s *scenario) {
		s.rejects("map", "f1")
		s.hold("reduce")
		j := s.start(jobOf(tolerant(read("map"), 1), written(shuffled("reduce", 2, "map"))))
		s.running("reduce", 0)
		clear(s.commands)
		s.lose(j, 0, 0)
		s.restartOperator(time.Second)
		s.release("reduce")
		s.ends(j, v1alpha1.PhaseSucceeded, v1alpha1.ReasonSucceededWithGaps)
		s.ran(j, "map", 2, 0)
		s.equal("the input in _FAILED", j.published["reduce"].failed[0].input, "f1")
	})
	play(t, "_FAILED lists more gaps than have a record each, after a restart", func(s *scenario) {
		var all []string
		for index := range 70 {
			all = append(all, strconv.Itoa(index))
		}
		s.rejects("work", all...)
		s.hold("work", 70)
		j := s.start(jobOf(written(tolerant(count("work", 71), 70))))
		s.running("work", 70)
		s.restartOperator(time.Second)
		s.release("work")
		s.ends(j, v1alpha1.PhaseSucceeded, v1alpha1.ReasonSucceededWithGaps)
		s.equal("lines", len(j.published["work"].failed), 70)
	})
}
