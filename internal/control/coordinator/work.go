package coordinator

import (
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner"
)

var (
	wireKinds = map[v1alpha1.TaskKind]wire.Kind{
		v1alpha1.KindRun: wire.Kind_KIND_RUN, v1alpha1.KindProbe: wire.Kind_KIND_PROBE, v1alpha1.KindCheck: wire.Kind_KIND_CHECK,
		v1alpha1.KindSurvey: wire.Kind_KIND_SURVEY, v1alpha1.KindReuse: wire.Kind_KIND_REUSE,
		v1alpha1.KindCollect: wire.Kind_KIND_COLLECT, v1alpha1.KindSeal: wire.Kind_KIND_SEAL,
		v1alpha1.KindPublish: wire.Kind_KIND_PUBLISH, v1alpha1.KindClean: wire.Kind_KIND_CLEAN,
		v1alpha1.KindRecord: wire.Kind_KIND_RECORD, v1alpha1.KindLook: wire.Kind_KIND_LOOK,
	}
	wireRoles = map[v1alpha1.InputRole]wire.Input_Role{
		v1alpha1.RoleFrom: wire.Input_ROLE_FROM, v1alpha1.RoleJoin: wire.Input_ROLE_JOIN, v1alpha1.RoleBroadcast: wire.Input_ROLE_BROADCAST,
	}
)

// Replay describes a task as a runner would get it now, for `millrace debug`. The Job may have failed already.
func (c *Coordinator) Replay(job *v1alpha1.Job, stages []v1alpha1.Stage, set *v1alpha1.TaskSet, index uint32) (*wire.Replay, error) {
	errGone := errors.New("the task's input is no longer in the stores")
	var rights wire.Rights
	for _, input := range reads(&set.Spec) {
		if rights = rights.With(wire.RightRead, input.Scope); !c.blocks.Has(input) {
			return nil, errGone
		}
	}
	work, located := c.buildWork(job, stages, set)
	if !located {
		return nil, errGone
	}
	work.Configuration, work.Probed = nil, nil // A replay stores nothing.
	task := c.buildTask(job, &stages[set.Spec.Stage].Spec, work, index)
	task.Attempt = 1
	return &wire.Replay{Work: work, Task: task, Files: wireFiles(job, work), Grant: c.Grant(rights, c.now.Add(c.GrantLifetime))}, nil
}

// KeptOutput says where a stage's whole output is now, and reports whether the stores still have all of it.
func (c *Coordinator) KeptOutput(stage *v1alpha1.Stage) (in *wire.Input, whole bool) {
	in, located := c.locate(*stage.Status.Output, true)
	in.Step, in.Layout = string(stage.Spec.LastStep()), uint32(wholeLayout(&stage.Spec))
	return in, located && c.blocks.Has(*stage.Status.Output)
}

// buildWork describes a TaskSet's tasks to runners, and reports whether the address of every store that they read
// from is known.
func (c *Coordinator) buildWork(job *v1alpha1.Job, stages []v1alpha1.Stage, set *v1alpha1.TaskSet) (work *wire.Work, located bool) {
	spec, stage := &set.Spec, &stages[set.Spec.Stage].Spec
	work = &wire.Work{
		Id: set.ID(), Kind: wireKinds[spec.Kind], Job: job.Name, JobUid: string(job.UID), Stage: stage.ID,
		Tasks: uint32(spec.Output.Tasks), Parallelism: uint32(job.Spec.PlannedParallelism(stage)), Output: tracker.Of(spec.Output).Wire(),
	}
	describeSteps(work, job, stages, stage)
	describeBatch(work, job, stages, stage)
	c.describeProbe(work, job, &stages[set.Spec.Stage])
	if spec.PodOnly {
		work.Read = nil
	}

	located = true
	input := func(output v1alpha1.Output, withHoldings bool) *wire.Input {
		in, ready := c.locate(output, withHoldings)
		located = located && ready
		return in
	}
	for i, parent := range spec.Inputs {
		edge := v1alpha1.StageInput{Role: v1alpha1.RoleBroadcast, Layout: wholeLayout(stage)}
		if spec.Kind != v1alpha1.KindCollect {
			edge = stage.Inputs[i]
		}
		// A task that reads one block is told where that is. A built-in task may look at them all.
		inBulk := edge.Role != v1alpha1.RoleFrom || work.GetShuffle() != nil || spec.Kind != v1alpha1.KindRun
		in, from := input(parent.Output, inBulk), &stages[parent.Stage].Spec
		in.Step, in.Files, in.Role, in.Layout = string(from.LastStep()), from.Files, wireRoles[edge.Role], uint32(edge.Layout)
		in.Files = in.GetFiles() && !stage.ListsBadRecords
		work.Inputs = append(work.Inputs, in)
	}
	if spec.Survey != nil {
		work.Survey = input(*spec.Survey, true)
	}
	for _, list := range spec.BadRecords {
		work.BadRecordLists = append(work.BadRecordLists, input(list, true))
	}
	return work, located
}

// locate describes an output to its readers, and reports whether the address of every store that has part of it is known.
func (c *Coordinator) locate(output v1alpha1.Output, withHoldings bool) (in *wire.Input, located bool) {
	in, located = &wire.Input{Dataset: tracker.Of(output).Wire(), Tasks: uint32(output.Tasks), Absent: uint32(indexes.Count(output.Absent))}, true
	for _, holding := range c.blocks.HoldingsOf(output) {
		store := c.stores[holding.Store]
		if located = located && store.ready; withHoldings {
			in.Holdings = append(in.Holdings, &wire.Holding{Store: store.Store, Indexes: indexes.Marshal(holding.Indexes), Digest: holding.Digest})
		}
	}
	return in, located
}

func wholeLayout(stage *v1alpha1.StageSpec) int32 {
	return int32(slices.IndexFunc(stage.Layouts, func(layout v1alpha1.Layout) bool { return layout == v1alpha1.Layout{} }))
}

func describeSteps(work *wire.Work, job *v1alpha1.Job, stages []v1alpha1.Stage, stage *v1alpha1.StageSpec) {
	for _, name := range stage.Steps {
		if stage.Relay {
			work.Steps = append(work.Steps, wireStep(&v1alpha1.Step{Name: name}, nil))
		} else {
			work.Steps = append(work.Steps, wireStep(job.Spec.Step(name), planner.VariablesOf(&job.Spec, job.Spec.Step(name))))
		}
	}
	work.Steps[len(work.Steps)-1].Files = stage.Files
	hasCommand := func(name v1alpha1.StepName) bool { return !job.Spec.Step(name).PassesThrough() }
	if work.GetKind() == wire.Kind_KIND_RUN && !stage.Relay && slices.ContainsFunc(stage.Steps, hasCommand) {
		work.FilesDigest = planner.FilesDigest(&job.Spec)
	}
	work.ByInput = !stage.Relay && job.Spec.Step(stage.LastStep()).CachedPerInput()
	switch first := job.Spec.Step(stage.Steps[0]); {
	case stage.Packs:
		work.Shuffle = wireShuffle(nil)
	case stage.Relay:
	case first.Read != nil:
		work.Read = wireRead(first, job, stage.Earlier)
	case first.Kafka != nil:
		work.Kafka = wireKafka(first, job)
	case first.Previous != "":
		work.Previous, work.Read = string(first.Previous), &wire.Read{Format: wire.Read_FORMAT_STATE, SplitSize: stateSplitBytes}
	case first.Shuffle != nil:
		work.Shuffle = wireShuffle(first.Shuffle)
		work.Shuffle.CheckSeparator = joinsByDefaultSeparator(job, stage)
	}
	if kind := work.GetKind(); !stage.Relay && (kind == wire.Kind_KIND_REUSE || kind == wire.Kind_KIND_SEAL) {
		work.Items = job.Spec.Step(stage.Steps[0]).Items
	}
	if !stage.Relay || stage.ListsBadRecords {
		work.BadRecords = wireBadRecords(job, job.Spec.Step(stage.Steps[0]))
	}
	work.Layouts = wireLayouts(job, stages, stage)
	if stage.Writes {
		work.Write = wireWrite(job, stage)
	}
}

// buildTask adds to a Work what is particular to one task.
func (c *Coordinator) buildTask(job *v1alpha1.Job, stage *v1alpha1.StageSpec, work *wire.Work, index uint32) *wire.Task {
	task := &wire.Task{Work: work.GetId(), Index: index}
	if work.GetKind() != wire.Kind_KIND_RUN || work.GetShuffle() != nil {
		return task
	}
	if items := job.Spec.Step(stage.Steps[0]).Items; !stage.Relay && len(items) > 0 {
		task.Item = &items[index]
	}
	for i, input := range work.GetInputs() {
		if input.GetRole() != wire.Input_ROLE_FROM {
			continue
		}
		if index < input.GetTasks() {
			store, digest, _ := c.blocks.Locate(tracker.FromWire(input.GetDataset()), index) // A TaskSet is paused while any block of its input is missing.
			task.Parent = &wire.Parent{Input: uint32(i), Holding: &wire.Holding{
				Store: c.stores[store].Store, Indexes: indexes.Marshal(roaring.BitmapOf(index)), Digest: wire.DigestTerm(index, digest),
			}}
			break
		}
		index -= input.GetTasks()
	}
	return task
}

func wireFiles(job *v1alpha1.Job, work *wire.Work) *wire.Files {
	return &wire.Files{Digest: work.GetFilesDigest(), Texts: job.Spec.Files}
}

func wireStep(step *v1alpha1.Step, variables map[string]string) *wire.Step {
	out := &wire.Step{
		Name: string(step.Name), Command: step.Command, Script: step.Script, Resident: step.Resident, Variables: variables,
		SuccessExitCodes: convert[int32](step.SuccessCodes()), FatalExitCodes: convert[int32](step.FatalExitCodes),
	}
	if step.Timeout != nil {
		out.TimeoutMillis = step.Timeout.Milliseconds()
	}
	return out
}

func convert[To ~int32 | ~uint32, From ~int32](values []From) (converted []To) {
	for _, value := range values {
		converted = append(converted, To(value))
	}
	return converted
}
