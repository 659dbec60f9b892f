package simulation

import (
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// staging is one staging area on the volume.
type staging struct {
	// path is the output's, which is one folder for all namespaces.
	path string
	// writer is the last job that staged or sealed anything here.
	writer *job
	// reused are the parts that a Reuse has taken over.
	parts, reused map[partName]part
	plans         map[uint64]*plan
}

type partName struct {
	inputs uint64
	index  uint32
}

type part struct{ value, signature uint64 }

// plan is what a Seal has chosen. The part of an absent task is 0.
type plan struct {
	parts  []uint64
	failed []listedGap
}

// listedGap is a line of _FAILED.
type listedGap struct {
	partName
	step, input string
}

var errNoStaging = badOutput("the staging area is not there")

func badOutput(message string) *wire.Failure {
	return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonBadOutput, Message: message}
}

func (a *attempt) area() *staging { return a.world.staging[a.work.GetWrite().GetStaging()] }

func (s *staging) finished(inputs uint64, index uint32) (found part, ok bool) {
	if found, ok = s.parts[partName{inputs, index}]; !ok {
		found, ok = s.reused[partName{inputs, index}]
	}
	return found, ok
}

// check makes the stage's staging area, and names the others for its path.
func (a *attempt) check() (rivals []string) {
	areas, write := a.world.staging, a.work.GetWrite()
	if a.area() == nil {
		areas[write.GetStaging()] = &staging{path: write.GetPath(), parts: map[partName]part{}, reused: map[partName]part{}, plans: map[uint64]*plan{}}
	}
	for _, name := range slices.Sorted(maps.Keys(areas)) {
		if name != write.GetStaging() && areas[name].path == write.GetPath() {
			rivals = append(rivals, name)
		}
	}
	return rivals
}

func (a *attempt) stage(made part) *wire.Failure {
	area := a.area()
	if area == nil {
		return errNoStaging
	}
	area.writer, area.parts[partName{a.work.GetOutput().GetInputs(), a.task.GetIndex()}] = a.job, made
	return nil
}

func (a *attempt) seal() (failure *wire.Failure) {
	area, inputs, chosen := a.area(), a.work.GetOutput().GetInputs(), &plan{parts: make([]uint64, a.work.GetTasks())}
	if area == nil {
		return errNoStaging
	}
	absent := a.world.unmarshal(a.work.GetAbsent())
	for index := range a.work.GetTasks() {
		switch found, staged := area.finished(inputs, index); {
		case slices.Contains(absent, index):
		case !staged:
			return badOutput("a task's output is missing")
		default:
			chosen.parts[index] = found.value
		}
	}
	if chosen.failed, failure = a.listFailed(); failure == nil && area.plans[inputs] == nil {
		area.writer, area.plans[inputs] = a.job, chosen
	}
	return failure
}

func (a *attempt) listFailed() (listed []listedGap, failure *wire.Failure) {
	for _, stage := range a.work.GetGaps() {
		steps, names := map[uint32]string{}, map[uint32]string{}
		for _, gap := range stage.GetGaps() {
			for _, index := range a.world.unmarshal(gap.GetIndexes()) {
				steps[index] = gap.GetStep()
			}
		}
		entries, failure := a.entries(stage.GetWork().GetSurvey())
		if failure == nil {
			failure = a.identifyAll(stage.GetWork(), entries, func(index uint32, in wire.TaskInput) { names[index] = in.Name })
		}
		if failure != nil {
			return nil, failure
		}
		for _, index := range slices.Sorted(maps.Keys(steps)) {
			listed = append(listed, listedGap{partName{stage.GetWork().GetOutput().GetInputs(), index}, steps[index], names[index]})
		}
	}
	return listed, nil
}

func (a *attempt) publishPlan() *wire.Failure {
	w, area := a.world, a.area()
	if area == nil {
		return nil
	}
	sealed := area.plans[a.work.GetOutput().GetInputs()]
	if sealed == nil {
		return badOutput("nothing is sealed")
	} else if w.publishRefused {
		w.ownFailures[taskName{a.task.GetWork(), 0}]++
		return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonAccessDenied, Message: "the server answered AccessDenied"}
	}
	w.checkPublish(a.job)
	w.checkSoleWriter(a.job, area.path)
	a.job.published[v1alpha1.StepName(a.step())] = sealed
	delete(w.staging, a.work.GetWrite().GetStaging())
	return nil
}

// clean holds that no Job still counts on the area.
func (a *attempt) clean() {
	w, name := a.world, a.work.GetWrite().GetStaging()
	for _, owner := range w.api.jobs {
		givenUp := owner.UID == a.job.uid && (owner.DeletionTimestamp != nil || owner.Status.HoldsOutput)
		if slices.Contains(owner.Status.Staging, name) && !givenUp {
			w.violate("job %s removes the staging area %s, which job %s owns", a.job.name, name, owner.Name)
		}
	}
	delete(w.staging, name)
}

// checkSoleWriter holds that no other job that may yet publish to a path has run a command for it.
func (w *world) checkSoleWriter(j *job, path string) {
	for _, area := range w.staging {
		if other := area.writer; other != nil && other != j && other.status.HoldsOutput && area.path == path && w.deposed == 0 {
			w.violate("jobs %s and %s both write %s", j.name, other.name, path)
		}
	}
}
