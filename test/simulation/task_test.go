package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// command is how a step behaves. Its output is one number, a hash of all that it read.
type command struct {
	// unrepeatable output differs with every run.
	unrepeatable bool
	// brief tasks mostly take a few milliseconds.
	brief bool
	// failure is the chance that an attempt fails, and tier the least in which it has enough memory.
	failure float64
	tier    int
}

// staging is one stage's staging area on the volume.
type staging struct {
	// path is the output's, which is one folder for all namespaces.
	path  string
	parts map[[2]uint64]uint64
	plans map[uint64][]uint64
}

// begin reads the attempt's input. Its effects come at its end, and may never be reported.
func (a *attempt) begin() {
	w := a.world
	if w.gate != nil && w.gate(a) {
		a.loading = slices.ContainsFunc(a.work.GetSteps(), (*wire.Step).GetResident)
		a.then(100*ms, a.begin)
		return
	}
	if a.loading {
		a.loading, a.since = false, w.clock
	}
	in, failure := a.readInput()
	span := w.between(5*ms, 60*ms)
	switch {
	case failure.GetClass() == wire.Failure_CLASS_STORE_UNREACHABLE && w.chance(0.5):
		span = wire.StallTimeout
	case failure != nil || a.work.GetKind() != wire.Kind_KIND_RUN:
	case w.commands[a.step()].brief && !w.chance(w.straggler/4):
		span = ms
	case w.chance(w.straggler):
		span = w.between(2*time.Second, 8*time.Second)
	default:
		span = w.between(20*ms, 700*ms)
	}
	a.then(span, func() {
		result := &wire.Result{Failure: failure}
		if failure == nil {
			result.Failure, a.performed = a.perform(in, result), true
		}
		a.then(w.between(0, 10*ms), func() { a.finish(a, result) })
	})
}

// input is the values that a task has read: those of its source, the rest, and its survey's.
type input struct {
	from, beside, survey []uint64
}

func (a *attempt) readInput() (in input, failure *wire.Failure) {
	for i, parent := range a.work.GetInputs() {
		holdings, whole := parent.GetHoldings(), true
		if parent.GetRole() == wire.Input_ROLE_FROM && a.work.GetShuffle() == nil {
			if int(a.task.GetParent().GetInput()) != i {
				continue
			}
			holdings, whole = []*wire.Holding{a.task.GetParent().GetHolding()}, false
		}
		values, failure := a.fetch(parent, holdings, whole)
		if failure != nil {
			return in, failure
		} else if parent.GetRole() == wire.Input_ROLE_FROM {
			in.from = append(in.from, values...)
		} else {
			in.beside = append(in.beside, values...)
		}
	}
	if survey := a.work.GetSurvey(); survey != nil {
		in.survey, failure = a.fetch(survey, survey.GetHoldings(), true)
	}
	return in, failure
}

func (a *attempt) fetch(parent *wire.Input, holdings []*wire.Holding, whole bool) (values []uint64, failure *wire.Failure) {
	var blocks []*wire.Block
	for _, holding := range holdings {
		s, failure := a.reach(holding.GetStore(), parent.GetDataset())
		if failure != nil {
			return nil, failure
		}
		fetched, failure := s.fetch(parent.GetDataset(), holding)
		if failure != nil {
			return nil, failure
		}
		blocks = append(blocks, fetched...)
	}
	slices.SortFunc(blocks, func(a, b *wire.Block) int { return cmp.Compare(a.GetIndex(), b.GetIndex()) })
	for _, b := range blocks {
		values = append(values, b.GetDigest())
	}
	if whole && len(values) != int(parent.GetTasks()) {
		a.world.violate("promise 1: a task of %s was given %d of its parent's %d blocks", a.task.GetWork(), len(values), parent.GetTasks())
	}
	return values, nil
}

func (a *attempt) reach(named *wire.Store, dataset *wire.Dataset) (*store, *wire.Failure) {
	granted := slices.Contains(a.scopes, dataset.GetScope()) && a.world.now().Before(a.grantExpires)
	for _, n := range a.world.nodes {
		if granted && n.store.id == named.GetId() && n.name == named.GetAddress() && (n == a.node || (!n.cut && !a.node.cut)) &&
			(a.world.blocked == nil || !a.world.blocked(a.pod, n.store)) {
			return n.store, nil
		}
	}
	return nil, &wire.Failure{
		Class: wire.Failure_CLASS_STORE_UNREACHABLE, Reason: wire.ReasonStoreUnreachable, Message: "cannot reach store " + named.GetId(), Store: named.GetId(),
	}
}

func (a *attempt) perform(in input, result *wire.Result) *wire.Failure {
	if failure := a.checkProbe(); failure != nil {
		return failure
	}
	switch a.work.GetKind() {
	case wire.Kind_KIND_RUN:
		return a.run(in, result)
	case wire.Kind_KIND_SURVEY:
		return a.survey(in, result)
	case wire.Kind_KIND_PROBE:
		a.probe(result)
	case wire.Kind_KIND_COLLECT:
		for _, value := range in.beside {
			result.Collected += strconv.FormatUint(value, 10) + "\n"
		}
	case wire.Kind_KIND_CHECK:
		result.Rivals = a.check()
	default:
		return a.commit()
	}
	return nil
}

func (a *attempt) survey(in input, result *wire.Result) *wire.Failure {
	found := &origin{step: a.work.GetSteps()[0].GetName(), survey: true, tasks: 1, inputs: slices.Concat(in.from, in.beside)}
	if a.work.GetRead() != nil {
		found.inputs, found.files = nil, a.world.files
	}
	value := a.world.record(found, 0)
	tasks := cmp.Or(uint64(a.work.GetShuffle().GetPartitions()), [...]uint64{0, 1, 1, 2, 2, 2, 3, 4}[value%8])
	return a.keep(&wire.Block{Digest: value, Records: int64(tasks)}, result)
}

func (a *attempt) run(in input, result *wire.Result) *wire.Failure {
	w, inputs := a.world, slices.Concat(in.from, in.beside, in.survey)
	if a.work.GetRead() != nil && w.origins[in.survey[0]].files != w.files {
		return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonInputChanged, Message: "a file has changed"}
	}
	for _, step := range a.work.GetSteps() {
		if len(step.GetCommand()) == 0 {
			continue
		}
		behaviour, nonce := w.commands[step.GetName()], uint64(0)
		if behaviour.tier > max(1, a.tier) {
			a.runOutOfMemory()
			return nil
		} else if w.chance(behaviour.failure) {
			w.ownFailures[taskName{a.task.GetWork(), a.task.GetIndex()}]++
			return &wire.Failure{Reason: wire.ReasonCommandFailed, Message: "the command failed", Step: step.GetName()}
		} else if behaviour.unrepeatable {
			nonce = w.next()
		}
		made := &origin{step: step.GetName(), index: a.task.GetIndex(), tasks: a.work.GetTasks(), inputs: inputs, command: step.GetCommand()[0], image: a.image}
		inputs = []uint64{w.record(made, nonce)}
	}
	if len(a.work.GetLayouts()) > 0 {
		return a.keep(&wire.Block{Index: a.task.GetIndex(), Digest: inputs[0], Bytes: 1 << 28, Records: 1}, result)
	} else if a.work.GetWrite() == nil {
		return nil
	}
	area := a.job.staging[a.work.GetStage()]
	if area == nil {
		return badOutput("the staging area is not there")
	}
	area.parts[[2]uint64{a.work.GetOutput().GetInputs(), uint64(a.task.GetIndex())}] = inputs[0]
	return nil
}

func (a *attempt) runOutOfMemory() {
	a.world.harms++
	a.die(&wire.Failure{Class: wire.Failure_CLASS_OUT_OF_MEMORY, Reason: wire.ReasonOutOfMemory, Message: "the pod ran out of memory"})
}

func (a *attempt) keep(made *wire.Block, result *wire.Result) *wire.Failure {
	s, failure := a.reach(a.task.GetStore(), a.work.GetOutput())
	if failure != nil {
		return failure
	} else if s.full {
		return &wire.Failure{Class: wire.Failure_CLASS_STORE_FULL, Reason: wire.ReasonStoreFull, Message: "the store is full", Store: s.id}
	}
	result.Block, result.Store = s.put(a.work.GetOutput(), made), s.id
	return nil
}

// commit does the built-in tasks of a write.
func (a *attempt) commit() *wire.Failure {
	j, stage, inputs := a.job, a.work.GetStage(), a.work.GetOutput().GetInputs()
	switch area := j.staging[stage]; {
	case a.work.GetKind() == wire.Kind_KIND_CLEAN:
		delete(j.staging, stage)
	case a.work.GetKind() == wire.Kind_KIND_SEAL && area == nil:
		return badOutput("the staging area is not there")
	case a.work.GetKind() == wire.Kind_KIND_SEAL && area.plans[inputs] == nil:
		plan := []uint64{}
		for index := range uint64(a.work.GetTasks()) {
			value, staged := area.parts[[2]uint64{inputs, index}]
			if plan = append(plan, value); !staged {
				return badOutput("a task's output is missing")
			}
		}
		area.plans[inputs] = plan
	case a.work.GetKind() == wire.Kind_KIND_PUBLISH && area != nil:
		if area.plans[inputs] == nil {
			return badOutput("nothing is sealed")
		}
		if a.world.publishRefused {
			a.world.ownFailures[taskName{a.task.GetWork(), 0}]++
			return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonAccessDenied, Message: "the server answered AccessDenied"}
		}
		a.world.checkPublish(j)
		a.world.checkSoleWriter(j, area.path)
		j.published[v1alpha1.StepName(a.step())] = area.plans[inputs]
		delete(j.staging, stage)
	}
	return nil
}

func badOutput(message string) *wire.Failure {
	return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonBadOutput, Message: message}
}
