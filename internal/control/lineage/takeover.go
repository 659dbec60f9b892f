package lineage

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// TakeOver tells each stage of a plan what a failed Job has left for it. The Stages then have all that they need of
// that Job. kept names the staging areas that the failed Job still has.
func TakeOver(job *v1alpha1.Job, plan []v1alpha1.StageSpec, failed Facts, kept []string) {
	old, changed := newGraph(failed), make([]bool, len(plan))
	for i := range plan {
		spec := &plan[i]
		before := firstStage(old.stages, func(s *stage) bool {
			return slices.Equal(s.spec.Steps, spec.Steps) && s.spec.Relay == spec.Relay && (!spec.Relay || s.spec.Pipeline == spec.Pipeline)
		})
		var work *v1alpha1.EarlierWork
		if before != nil {
			work = before.workLeft()
		}
		madeBy := hashSteps(&failed.Job.Spec, spec)
		if work != nil && work.MadeBy != nil {
			madeBy = work.MadeBy
		}
		edit, keeps := specChange(job, spec, madeBy)
		followsEdit := slices.ContainsFunc(spec.After, func(id int32) bool { return changed[id] })
		changed[i] = edit != "" || followsEdit

		var staging, why string
		if before != nil && spec.Writes && before.writesAs(job) && slices.Contains(kept, StagingName(failed.Job, before.spec)) &&
			v1alpha1.LatestTaskSet(before.sets, before.spec.ID, v1alpha1.KindClean) == nil {
			staging = StagingName(failed.Job, before.spec)
		}
		switch {
		case followsEdit:
			why = "a step that it runs after has changed"
		case before == nil && len(old.stages) > 0:
			why = "its steps were not one stage in Job " + failed.Job.Name
		case work == nil:
			why = v1alpha1.NothingHadFinished
		case spec.Writes != before.spec.Writes || !reflect.DeepEqual(spec.Layouts, before.spec.Layouts) || spec.Files != before.spec.Files:
			why = "its output is now needed in another form, such as for another shuffle or write"
		case spec.ListsBadRecords:
			why = "bad records are always counted again"
		case spec.Writes && !before.writesAs(job):
			why = "its write has changed"
		case spec.Writes && staging == "":
			why = "its staged files have been removed"
		}
		switch {
		case why != "":
			work = &v1alpha1.EarlierWork{Unusable: cmp.Or(edit, why)}
		case edit != "": // The edit may be a slip. If nothing comes of it, the next successor can still have the work.
			work.Unusable, work.MadeBy = edit, madeBy
		default:
			work.Unusable, work.MadeBy = "", nil
		}
		if work.Staging = staging; keeps {
			work.Pod, work.Cacheable = nil, false
		}
		spec.Earlier = work
	}
}

// specChange says how a stage's steps differ from those that made the earlier work, or returns "". keeps is true if
// resume.keep lists one of them.
func specChange(job *v1alpha1.Job, stage *v1alpha1.StageSpec, madeBy []v1alpha1.StepHashes) (why string, keeps bool) {
	for i, is := range hashSteps(&job.Spec, stage) {
		name, was := stage.Steps[i], madeBy[i]
		kept := slices.Contains(job.Spec.Resume.Keep, name)
		switch keeps = keeps || kept; {
		case was == v1alpha1.StepHashes{}:
			return fmt.Sprintf("step %s is new", name), false
		case was.Rest != is.Rest:
			return fmt.Sprintf("step %s has changed, in more than its command, script, files, image and env", name), false
		case was.Program != is.Program && !kept:
			return fmt.Sprintf("the command, script, files, image or env of step %s has changed; list it in resume.keep if its finished tasks are still good", name), false
		}
	}
	return "", keeps
}

// hashSteps identifies a stage's steps as a Job has them, with no hashes for one that it lacks. A relay runs no
// command, and so cannot change.
func hashSteps(job *v1alpha1.JobSpec, stage *v1alpha1.StageSpec) []v1alpha1.StepHashes {
	if stage.Relay {
		return nil
	}
	hashes := make([]v1alpha1.StepHashes, len(stage.Steps))
	for i, name := range stage.Steps {
		if step := job.Step(name); step != nil {
			essence := essenceOf(job, step)
			hashes[i] = v1alpha1.StepHashes{Program: hash([]byte(essence.Program)), Rest: hash([]byte(essence.Rest))}
		}
	}
	return hashes
}

// writesAs reports whether the stage staged the files that the same step of another Job would.
func (s *stage) writesAs(other *v1alpha1.Job) bool {
	step := other.Spec.Step(s.last.Name)
	form := func(w *v1alpha1.Write) v1alpha1.Write {
		return v1alpha1.Write{Compression: w.Compression, Format: w.Format, Columns: w.Columns, PartitionBy: w.PartitionBy}
	}
	return s.spec.Writes && planner.PathsOf(other, step).Write == planner.PathsOf(s.Job, s.last).Write &&
		reflect.DeepEqual(form(step.Write), form(s.last.Write))
}

// workLeft returns what a stage of a failed Job leaves to a successor, or nil. A stage that has finished
// nothing passes on what it was left itself.
func (s *stage) workLeft() *v1alpha1.EarlierWork {
	output, earlier := s.status.Output, s.spec.Earlier
	started := output != nil && (s.status.Cached || len(s.runsOfOutput()) > 0 || s.succeeded(v1alpha1.KindReuse, *output))
	if !started || (!s.status.Cached && s.finishedTasks().IsEmpty()) {
		if earlier == nil || earlier.Output == nil || s.followsOtherPod() {
			return nil
		}
		return earlier.DeepCopy()
	}
	work := &v1alpha1.EarlierWork{
		Output: new(*output), Survey: s.survey(), Parallelism: s.Job.Spec.PlannedParallelism(s.spec), Parents: s.parentDigests(), After: s.hashOfAfter(),
		Pod: s.podOfWork(), Cacheable: s.status.Probe != nil && (s.usesKey() || s.cachesByInput()),
	}
	if work.Output.Absent = ""; s.usesKey() {
		work.Key = s.status.Key
	}
	if s.reads() {
		work.Paths = planner.PathsOf(s.Job, s.first).Read
	}
	work.InCache = s.cachesByInput() || (s.cached() && isInCache(&s.status))
	if !s.storesOutput() && !s.spec.Writes {
		work.Done = indexes.Format(s.finishedTasks())
	}
	return work
}

// StagingName names the staging area of a stage that writes.
func StagingName(job *v1alpha1.Job, stage *v1alpha1.StageSpec) string {
	if stage.Earlier != nil && stage.Earlier.Staging != "" {
		return stage.Earlier.Staging
	}
	return wire.StagingName(string(job.UID), stage.ID)
}

// StagesWithWork returns the stages of a failed Job that have finished tasks for a successor to take over.
func StagesWithWork(failed Facts) (found []v1alpha1.StageSpec) {
	for _, s := range newGraph(failed).stages {
		if s.workLeft() != nil {
			found = append(found, *s.spec)
		}
	}
	return found
}

// Scopes returns the scopes, besides its own, in which an unfinished or failed Job needs a Stage's blocks to stay.
// A failed Job leaves a complete Cache to its ttl, and to whoever wants to delete it.
func Scopes(job *v1alpha1.Job, stage *v1alpha1.Stage) (scopes []string) {
	if job.Status.Phase == v1alpha1.PhaseSucceeded || job.Status.Phase == v1alpha1.PhaseCommitting {
		return nil
	}
	status := &stage.Status
	if output := status.Output; output != nil && wire.IsCacheScope(output.Scope) && (!job.Ending() || (job.Failing() && !isInCache(status))) {
		scopes = append(scopes, output.Scope)
	}
	if earlier := stage.Spec.Earlier; earlier != nil && earlier.Output != nil {
		if !wire.IsCacheScope(earlier.Output.Scope) || !job.Ending() || (job.Failing() && !earlier.InCache) {
			scopes = append(scopes, earlier.Output.Scope)
		}
		if earlier.Survey != nil {
			scopes = append(scopes, earlier.Survey.Scope)
		}
	}
	return scopes
}

// isInCache reports whether a stage that fills a Cache has left all of its output to it.
func isInCache(status *v1alpha1.StageStatus) bool {
	return status.Cached || (status.Phase == v1alpha1.PhaseSucceeded && status.Reason != reasonUncached)
}
