package v1alpha1

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Step returns the step of this name, or nil.
func (s *JobSpec) Step(name StepName) *Step {
	for i := range s.Steps { // slices.IndexFunc would copy each step.
		if s.Steps[i].Name == name {
			return &s.Steps[i]
		}
	}
	return nil
}

// Caches reports whether any step has a cache.
func (s *JobSpec) Caches() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Cache != nil })
}

// WithInputOf returns a step and its one-to-one descendants, whose tasks all have the inputs of its own.
func (s *JobSpec) WithInputOf(step *Step) []*Step {
	return s.follow(step, func(child *Step) []StepName {
		if child.Shuffle != nil {
			return nil
		}
		return child.From
	})
}

// OwnParallelism returns the least parallelism that a stage's steps set, or 0 if none sets one. A relay has its
// step's, since it runs in that step's kind of pod.
func (s *JobSpec) OwnParallelism(stage *StageSpec) (least int32) {
	for _, name := range stage.Steps {
		if own := s.Step(name).Parallelism; own > 0 && (least == 0 || own < least) {
			least = own
		}
	}
	return least
}

// PlannedParallelism returns how many of a stage's tasks could run at once when the Job was planned. A resumed
// stage keeps the failed Job's, so that its input is divided as before.
func (s *JobSpec) PlannedParallelism(stage *StageSpec) int32 {
	if stage.Earlier.Usable() && stage.Earlier.Parallelism > 0 {
		return stage.Earlier.Parallelism
	}
	return min(stage.Parallelism, cmp.Or(s.OwnParallelism(stage), stage.Parallelism))
}

// SlotsFor returns how many tasks one pod of a stage runs at once.
func (s *JobSpec) SlotsFor(stage *StageSpec) int32 {
	slots := int32(math.MaxInt32)
	for _, name := range stage.Steps {
		slots = min(slots, cmp.Or(s.Step(name).SlotsPerPod, s.SlotsPerPod))
	}
	return slots
}

// CachedPerInput reports whether each task's output is cached under its own input.
func (s *Step) CachedPerInput() bool { return s.Cache != nil && s.Cache.Per == PerInput }

// AllowsGaps reports whether the step has a maxFailedTasks that can be above 0.
func (s *Step) AllowsGaps() bool { return s.Allowance(math.MaxInt32) > 0 }

// Allowance returns how many of the step's tasks may fail for good, out of so many.
func (s *Step) Allowance(tasks int32) int32 {
	switch limit := s.MaxFailedTasks; {
	case limit == nil:
		return 0
	case limit.Type == intstr.Int:
		return limit.IntVal
	default:
		percent, _ := strconv.ParseFloat(strings.TrimSuffix(limit.StrVal, "%"), 64) // The schema admits only percentages.
		// Whole millionths keep the arithmetic exact: in floating point, 29% of 100 is less than 29.
		return int32(int64(math.Round(percent*10_000)) * int64(tasks) / 1_000_000)
	}
}

// PassesThrough reports whether the step has nothing to run.
func (s *Step) PassesThrough() bool { return len(s.Command) == 0 && s.Script == "" }

// SuccessCodes returns the exit codes that count as success.
func (s *Step) SuccessCodes() []ExitCode {
	if len(s.SuccessExitCodes) == 0 {
		return []ExitCode{0}
	}
	return s.SuccessExitCodes
}

// LastStep names the step whose output is the stage's.
func (s *StageSpec) LastStep() StepName { return s.Steps[len(s.Steps)-1] }

// Name returns the name of the Stage with this spec.
func (s *StageSpec) Name() string { return fmt.Sprintf("%s-%d", s.Job, s.ID) }

// Name returns the name of the TaskSet with this spec.
func (s *TaskSetSpec) Name() string {
	if s.Kind == KindRun {
		return fmt.Sprintf("%s-%d-%d", s.Job, s.Stage, s.Attempt)
	}
	return fmt.Sprintf("%s-%d-%s-%d", s.Job, s.Stage, strings.ToLower(string(s.Kind)), s.Attempt)
}

// Failing reports whether the Job has failed, or will fail once it is cleaned up.
func (j *Job) Failing() bool {
	return meta.IsStatusConditionTrue(j.Status.Conditions, ConditionFailureTarget)
}

// Committing reports whether the Job's output is being published. Deleting the Job does not stop that.
func (j *Job) Committing() bool {
	return j.Status.Phase == PhaseCommitting && j.Status.HoldsOutput && !j.Failing()
}

// Ending reports whether the Job's stages will never run again.
func (j *Job) Ending() bool {
	return j.DeletionTimestamp != nil || j.Failing() || j.Status.Phase == PhaseCommitting || j.Status.Phase.Finished()
}

// Active reports whether the Job's stages may run now.
func (j *Job) Active() bool { return j.Status.StartTime != nil && !j.Spec.Suspend && !j.Ending() }

// Over reports whether the Job is done with pods. Only deleting a Job that keeps staged files changes that, until
// they are removed.
func (j *Job) Over() bool {
	return j.Ending() && !j.Status.HoldsOutput && (j.DeletionTimestamp == nil || len(j.Status.Staging) == 0)
}

// AtRest reports whether the TaskSet's status says that none of its tasks runs.
func (s *TaskSet) AtRest() bool { return s.Status.Phase.Finished() || s.Status.Phase == PhaseStopped }

// Finished reports whether the Stage has succeeded or is skipped.
func (s *Stage) Finished() bool {
	return s.Status.Phase == PhaseSucceeded || s.Status.Phase == PhaseSkipped
}

// SortStages puts a Job's Stages in order of id.
func SortStages(stages []Stage) {
	sortLarge(stages, func(a, b *Stage) int { return cmp.Compare(a.Spec.ID, b.Spec.ID) })
}

// SortTaskSets puts TaskSets in order of name.
func SortTaskSets(sets []TaskSet) {
	sortLarge(sets, func(a, b *TaskSet) int { return cmp.Compare(a.Name, b.Name) })
}

// sortLarge sorts positions, and then the objects in one pass. slices.SortFunc would copy two for each comparison, which a Job of many stages feels.
func sortLarge[T Stage | TaskSet](objects []T, compare func(a, b *T) int) {
	from := make([]int, len(objects))
	for i := range from {
		from[i] = i
	}
	slices.SortFunc(from, func(a, b int) int { return compare(&objects[a], &objects[b]) })
	for start := range from {
		// Each swap puts one object in its place, and hands on the one that the cycle began with.
		at := start
		for from[at] != start {
			next := from[at]
			objects[at], objects[next] = objects[next], objects[at]
			from[at], at = at, next
		}
		from[at] = at
	}
}

// LatestTaskSet returns a stage's last TaskSet of a kind, or nil.
func LatestTaskSet(all []TaskSet, stage int32, kind TaskKind) (latest *TaskSet) {
	for i := range all {
		if set := &all[i]; set.Spec.Stage == stage && set.Spec.Kind == kind && (latest == nil || set.Spec.Attempt > latest.Spec.Attempt) {
			latest = set
		}
	}
	return latest
}

// ReadsNew reports whether the step's source gives a Stream only what no batch has read.
func (s *Step) ReadsNew() bool { return s.Kafka != nil || (s.Read != nil && s.Read.OnlyNew) }

// MaxBadRecords returns how many records the step's source may leave out.
func (s *Step) MaxBadRecords() int32 {
	switch {
	case s.Read != nil:
		return s.Read.MaxBadRecords
	case s.Kafka != nil:
		return s.Kafka.MaxBadRecords
	}
	return 0
}

// ReadsOutside reports whether the step's source is files, Kafka or a checkpoint, which a Survey must divide into tasks.
func (s *Step) ReadsOutside() bool { return s.Read != nil || s.Kafka != nil || s.Previous != "" }

// ID is what the scheduler and runners know the TaskSet by.
func (s *TaskSet) ID() string { return cmp.Or(s.Annotations[IDAnnotation], string(s.UID)) }

// WithDescendants returns a step and all that read its output, directly or through others.
func (s *JobSpec) WithDescendants(step *Step) []*Step {
	return s.follow(step, func(child *Step) []StepName { return slices.Concat(child.From, child.Join, child.Broadcast) })
}

func (s *JobSpec) follow(step *Step, parents func(child *Step) []StepName) []*Step {
	found := []*Step{step}
	for next := 0; next < len(found); next++ {
		for i := range s.Steps {
			if child := &s.Steps[i]; slices.Contains(parents(child), found[next].Name) && !slices.Contains(found, child) {
				found = append(found, child)
			}
		}
	}
	return found
}

// Specs returns the specs of Stages.
func Specs(stages []Stage) (specs []StageSpec) {
	for i := range stages {
		specs = append(specs, stages[i].Spec)
	}
	return specs
}

// ReadsNew reports whether any step does.
func (s *JobSpec) ReadsNew() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.ReadsNew() })
}

// EndTime returns when a Job that has a completionTime ended. That of a batch is known to the millisecond.
func (j *Job) EndTime() time.Time {
	if report := j.Status.Batch; report != nil && j.Status.Phase == PhaseSucceeded {
		return report.Started.Add(time.Duration(report.Millis) * time.Millisecond)
	}
	return j.Status.CompletionTime.Time
}

// OwnedBy leaves out blockOwnerDeletion, because the owner's finalizer decides when its children are deleted.
func OwnedBy(kind string, owner metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}
}

// PodOwner tells apart the owners of task pods: Jobs, and Streams, whose batches share pods. A batch names its Stream itself, so
// the namespace is part of it. A Job could otherwise have the pods of another namespace's Stream.
func (j *Job) PodOwner() types.UID {
	if batch := j.Spec.Batch; batch != nil {
		return streamAsOwner(j.Namespace, batch.StreamUID)
	}
	return j.UID
}

// PodOwner is that of the Stream's Jobs.
func (s *Stream) PodOwner() types.UID { return streamAsOwner(s.Namespace, s.UID) }

func streamAsOwner(namespace string, uid types.UID) types.UID {
	return uid + "/" + types.UID(namespace)
}
