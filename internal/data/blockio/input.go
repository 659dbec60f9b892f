package blockio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// An Input is one input of a task. It can be read once, and must be closed.
// Cancelling the context that it was opened with ends a read.
type Input struct {
	// Size is about how many bytes it has. It may count a few records of neighbouring partitions.
	Size int64
	// Item is the item that the task inherits, or that Each gives it.
	Item *string
	// Parent describes the block of a one-to-one parent.
	Parent blockquery.Description
	// Files says whether to read it with Unpack rather than CopyTo.
	Files bool

	ctx     context.Context
	task    *Task
	steps   []string
	sources []source
	// how is nil for an input that is not shuffled.
	how  *wire.Shuffle
	span shuffle.Span
	form form
	read bool
}

// form says what CopyTo makes of an input.
type form int

const (
	asLines form = iota
	asStored
	asItem
)

// OpenFrom opens what the task gets from `from`: its parent's output, its partition, or its item.
func (t *Task) OpenFrom(ctx context.Context) (*Input, error) {
	if parent := t.Task.GetParent(); parent != nil {
		if int(parent.GetInput()) >= len(t.Work.GetInputs()) {
			return nil, fmt.Errorf("the task's parent is input %d of only %d", parent.GetInput(), len(t.Work.GetInputs()))
		}
		return t.openBlock(ctx, t.Work.GetInputs()[parent.GetInput()], parent.GetHolding(), blockquery.Query{Item: true})
	}
	from, err := t.fromInputs()
	if err != nil {
		return nil, err
	}
	each := t.Work.GetShuffle().GetBy() == wire.Shuffle_BY_EACH
	if each && !from[0].GetFiles() {
		entry, err := t.SurveyEntry(ctx)
		if err != nil {
			return nil, err
		}
		return &Input{Size: int64(len(entry)) + 1, Item: new(string(entry)), form: asItem}, nil
	}
	in, err := t.openPartition(ctx, from, t.Work.GetShuffle())
	if err == nil && each {
		in.Item = new(string(in.span.Low))
	}
	return in, err
}

// ItemOf returns the item that an Each shuffle gives the task with this entry in its survey, or nil for another shuffle.
func ItemOf(work *wire.Work, entry []byte) (*string, error) {
	if work.GetShuffle().GetBy() != wire.Shuffle_BY_EACH {
		return nil, nil
	}
	if !work.GetInputs()[0].GetFiles() {
		return new(string(entry)), nil
	}
	var partition shuffle.Partition
	err := json.Unmarshal(entry, &partition)
	return new(string(partition.Span.Low)), err
}

// OpenJoin opens the task's partition of one input that it joins.
func (t *Task) OpenJoin(ctx context.Context, input *wire.Input) (*Input, error) {
	how := proto.CloneOf(t.Work.GetShuffle())
	if key, own := how.GetJoinKeys()[input.GetStep()]; own {
		how.Key = key.GetFields()
	}
	how.Aggregate = nil
	return t.openPartition(ctx, []*wire.Input{input}, how)
}

// OpenWhole opens all of a step's output, in task order.
func (t *Task) OpenWhole(ctx context.Context, input *wire.Input) (*Input, error) {
	return t.open(ctx, []*wire.Input{input}, nil, shuffle.Partition{})
}

// CopyStored writes all of a step's output in task order, byte for byte as its tasks gave it.
func CopyStored(ctx context.Context, to io.Writer, client *storeapi.Client, input *wire.Input) error {
	in, err := (&Task{Client: client}).OpenWhole(ctx, input)
	if err != nil {
		return err
	}
	defer in.Close()
	in.form = asStored
	return in.CopyTo(to)
}

func (t *Task) inputsWithRole(role wire.Input_Role) []*wire.Input {
	return slices.DeleteFunc(slices.Clone(t.Work.GetInputs()), func(in *wire.Input) bool { return in.GetRole() != role })
}

func (t *Task) fromInputs() ([]*wire.Input, error) {
	from := t.inputsWithRole(wire.Input_ROLE_FROM)
	if len(from) == 0 {
		return nil, errors.New("the task has no `from` input")
	}
	for _, other := range from {
		if other.GetFiles() != from[0].GetFiles() {
			return nil, wire.Fatalf(wire.ReasonBadInput, "steps %q and %q cannot be shuffled together: one outputs Lines and the other Files",
				from[0].GetStep(), other.GetStep())
		}
	}
	return from, nil
}

func (t *Task) openPartition(ctx context.Context, inputs []*wire.Input, how *wire.Shuffle) (*Input, error) {
	var partition shuffle.Partition
	switch {
	case how.GetBy() == wire.Shuffle_BY_NONE:
		first := func(task uint32) uint32 {
			return uint32(uint64(task) * uint64(inputs[0].GetTasks()) / uint64(t.Work.GetTasks()))
		}
		partition.Blocks, how = &[2]uint32{first(t.Task.GetIndex()), first(t.Task.GetIndex()+1) - 1}, nil
	case how.GetBy() == wire.Shuffle_BY_SINGLE:
	case how.GetBy() == wire.Shuffle_BY_HASH && how.GetPartitions() > 0:
		partition.Span = shuffle.BucketSpan(t.Task.GetIndex())
	default:
		entry, err := t.SurveyEntry(ctx)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(entry, &partition); err != nil {
			return nil, fmt.Errorf("reading the task's partition: %w", err)
		}
	}
	if inputs[0].GetRole() == wire.Input_ROLE_JOIN {
		partition.Share = nil // Every task of a hot key gets all that it joins.
	}
	return t.open(ctx, inputs, how, partition)
}

func (t *Task) open(ctx context.Context, inputs []*wire.Input, how *wire.Shuffle, partition shuffle.Partition) (*Input, error) {
	in := &Input{Files: inputs[0].GetFiles(), ctx: ctx, task: t, how: how, span: partition.Span}
	for position, input := range inputs {
		s, err := newSource(input, position, partition)
		if err != nil {
			return nil, err
		}
		for _, r := range s.replies {
			r.query.OrderVersion = how.GetOrderVersion()
		}
		in.steps, in.sources = append(in.steps, input.GetStep()), append(in.sources, s)
	}
	return in.fetch()
}

// openBlock opens some of one block, as it was stored.
func (t *Task) openBlock(ctx context.Context, input *wire.Input, holding *wire.Holding, query blockquery.Query) (*Input, error) {
	in := &Input{
		Files: input.GetFiles(), ctx: ctx, task: t, steps: []string{input.GetStep()}, form: asStored,
		sources: []source{{replies: []*reply{{input: input, holding: holding, query: query}}}},
	}
	return in.fetch()
}

func (in *Input) replies() (all []*reply) {
	for _, s := range in.sources {
		all = append(all, s.replies...)
	}
	return all
}

func (in *Input) fetch() (*Input, error) {
	replies := in.replies()
	err := in.task.ask(in.ctx, blockquery.Fetch, replies)
	if err == nil && in.how != nil {
		err = in.checkShuffled()
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	for _, r := range replies {
		in.Size += r.answer.Bytes
		in.Parent, _ = r.answer.Descriptions.Take()
		if r.answer.Item != nil {
			in.Item = new(string(r.answer.Item))
		}
	}
	return in, nil
}

// checkShuffled fails if the shuffle could not have grouped or ordered some parent's records as asked.
// The census covers all records and not only this task's, so every task fails here and none starts its command.
func (in *Input) checkShuffled() error {
	for _, s := range in.sources {
		var census *shuffle.Census
		var parent *wire.Input
		for _, r := range s.replies {
			if r.answer.OtherOrder {
				return wire.Fatalf(wire.ReasonBadInput,
					"the output of step %q was sorted by another version of Millrace, in another order; run the job again", r.input.GetStep())
			}
			census, parent = shuffle.SumCensuses(census, r.answer.Census), r.input
		}
		if err := census.Check(in.how, parent); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) parts(visit func(shuffle.Part) error) error {
	if in.read {
		return errors.New("an input can be read only once")
	}
	in.read = true
	payload := shuffle.NewFrameReader()
	defer payload.Close()
	for _, s := range in.sources {
		if err := s.visit(in.task, payload, visit); err != nil {
			return err
		}
	}
	return nil
}

// CopyTo writes the input, in order. After an error, what was written is incomplete.
func (in *Input) CopyTo(to io.Writer) error {
	if in.form == asItem {
		_, err := io.WriteString(to, *in.Item+"\n")
		return err
	}
	// Nothing else would stop a cancelled task's merge, which no longer reads from any store.
	to = writers.Cancellable(in.ctx, to)
	if in.form == asLines {
		return shuffle.WriteLines(to, in.task.Keys.Lines(in.how, in.span, in.Size), in.parts, in.how, in.span, in.task.Budget())
	}
	return in.parts(func(part shuffle.Part) error {
		_, err := part.Payload.WriteTo(to)
		return err
	})
}

// EachLine visits the lines of an input that is not shuffled, each with the index of the task that made it.
func (in *Input) EachLine(visit func(index uint32, line []byte) error) error {
	return shuffle.EachLine(in.parts, visit)
}

// Unpack makes the folder dir/STEP for each parent, and puts the task's files of that parent in it.
// It returns their absolute paths, in order.
func (in *Input) Unpack(dir string) ([]string, error) {
	return shuffle.Unpack(dir, in.steps, in.parts, in.how, &in.task.Keys)
}

// Close ends whatever has not been read.
func (in *Input) Close() { closeReplies(in.replies()) }
