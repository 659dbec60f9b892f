package runner

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/storetest"
)

// runAll runs a stage as the operator would: its Survey if it has one, and then every task.
func (p *pod) runAll(work *wire.Work) *wire.Input {
	if how := work.GetShuffle(); work.GetTasks() == 0 && (how != nil || work.GetRead() != nil) {
		survey := proto.CloneOf(work)
		survey.Kind, survey.Parallelism = wire.Kind_KIND_SURVEY, 2
		block := p.succeed(p.define(survey), &wire.Task{}).GetBlock()
		work.Survey = &wire.Input{Dataset: survey.GetOutput(), Tasks: 1, Holdings: []*wire.Holding{storetest.Holding(p.store.Store, block)}}
		work.Tasks = uint32(block.GetRecords())
	}
	run, tasks := proto.CloneOf(work), make([]*wire.Task, work.GetTasks())
	for i := range tasks {
		if tasks[i] = (&wire.Task{}); work.GetItems() != nil {
			tasks[i].Item = &work.GetItems()[i]
		}
	}
	next := 0
	for position, parent := range run.GetInputs() {
		if run.ReadsOneToOne(parent) { // Such parents have one task in these tests.
			tasks[next], next = childOf(parent), next+1
			tasks[next-1].Parent.Input = uint32(position)
		}
	}
	run.Items = nil
	return p.stage(run, tasks...)
}

// reused returns the tasks of a stage to which a Reuse gives a block of an earlier output.
func (p *pod) reused(work *wire.Work, earlier *wire.Input) []uint32 {
	work = proto.CloneOf(work)
	work.Kind, work.Layouts = wire.Kind_KIND_REUSE, []*wire.Shuffle{{}}
	work.Reuse = &wire.Reuse{Sources: []*wire.Reuse_Source{{Input: earlier}}, Stores: []*wire.Store{p.store.Store}}
	tasks := roaring.New()
	p.Expect(tasks.UnmarshalBinary(p.succeed(p.define(work), &wire.Task{}).GetReused().GetTasks())).To(Succeed())
	return tasks.ToArray()
}

// Each stage is made twice, from two different texts. Its own output must serve every task, and the other none.
func TestReuseFindsTheSignaturesThatTasksGave(t *testing.T) {
	p := newPod(t)
	parent := func(name, text string, role wire.Input_Role, layout *wire.Shuffle) *wire.Input {
		work := &wire.Work{Steps: []*wire.Step{{Name: name}}, Layouts: []*wire.Shuffle{layout}}
		return as(role, p.stage(work, &wire.Task{Item: new(text + "1\n" + text + "2")}))
	}
	from := func(name, text string) *wire.Input { return parent(name, text, wire.Input_ROLE_FROM, &wire.Shuffle{}) }
	shuffled := func(by wire.Shuffle_By, partitions, tasks uint32) func(string) *wire.Work {
		return func(text string) *wire.Work {
			how := shuffleBy(by, partitions)
			return &wire.Work{Tasks: tasks, Shuffle: how, Inputs: []*wire.Input{parent("a", text, wire.Input_ROLE_FROM, how)}}
		}
	}
	reading := func(read *wire.Read) func(string) *wire.Work {
		return func(text string) *wire.Work {
			p.write("in/a", text+"\n"+text+"\n")
			read.Paths = []string{"pvc://data/in"}
			return &wire.Work{Read: read, ByInput: true}
		}
	}
	for name, stage := range map[string]func(text string) *wire.Work{
		"count":          func(text string) *wire.Work { return &wire.Work{Tasks: uint32(len(text))} },
		"items":          func(text string) *wire.Work { return &wire.Work{Tasks: 2, Items: []string{text, text + "\x00"}} },
		"items by input": func(text string) *wire.Work { return &wire.Work{Tasks: 2, Items: []string{text, text}, ByInput: true} },
		"splits":         reading(&wire.Read{SplitSize: 3}),
		"paths":          reading(&wire.Read{Format: wire.Read_FORMAT_PATHS}),
		"one to one":     func(text string) *wire.Work { return &wire.Work{Tasks: 1, Inputs: []*wire.Input{from("a", text)}} },
		"several parents": func(text string) *wire.Work {
			return &wire.Work{Tasks: 2, ByInput: true, Inputs: []*wire.Input{from("a", text), from("b", text)}}
		},
		"broadcast": func(text string) *wire.Work {
			return &wire.Work{Tasks: 1, ByInput: true, Inputs: []*wire.Input{from("a", "same"), parent("b", text, wire.Input_ROLE_BROADCAST, &wire.Shuffle{})}}
		},
		"join": func(text string) *wire.Work {
			work := shuffled(wire.Shuffle_BY_HASH, 2, 2)("same")
			work.Inputs = append(work.Inputs, parent("b", text, wire.Input_ROLE_JOIN, work.GetShuffle()))
			return work
		},
		"fixed Hash": shuffled(wire.Shuffle_BY_HASH, 2, 2),
		"Hash":       shuffled(wire.Shuffle_BY_HASH, 0, 0),
		"Range":      shuffled(wire.Shuffle_BY_RANGE, 3, 0),
		"RoundRobin": shuffled(wire.Shuffle_BY_ROUND_ROBIN, 2, 0),
		"Single":     shuffled(wire.Shuffle_BY_SINGLE, 0, 1),
		"Each":       shuffled(wire.Shuffle_BY_EACH, 0, 0),
		"Each of files": func(text string) *wire.Work {
			how := shuffleBy(wire.Shuffle_BY_EACH, 0)
			files := p.stage(&wire.Work{Steps: filesScript("a", "echo "+text+" | tee x >y"), Layouts: []*wire.Shuffle{how}})
			return &wire.Work{Shuffle: how, Inputs: []*wire.Input{files}}
		},
		"a relay that packs": shuffled(wire.Shuffle_BY_NONE, 0, 1),
		"a relay that packs more absent tasks": func(text string) *wire.Work {
			work := shuffled(wire.Shuffle_BY_NONE, 0, 2)("same")
			work.Inputs[0].Tasks, work.Inputs[0].Absent = uint32(len(text))+1, uint32(len(text))
			return work
		},
	} {
		other, work := p.runAll(stage("a")), stage("bb")
		own := p.runAll(work)
		p.Expect(p.reused(work, own)).To(And(Not(BeEmpty()), HaveLen(int(work.GetTasks()))), name)
		p.Expect(p.reused(work, other)).To(BeEmpty(), name)
	}
}
