package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
)

// input is all that a RUN task reads.
type input struct {
	// TaskInput is set as soon as it is known, so that a failure to open the input can name it.
	wire.TaskInput
	// source is the first step's standard input, or nil if that is empty.
	source pipeline.Source
	// rows, if set, has the same input as source, in batches of one width.
	rows table.Reader
	item *string
	size int64
	// dir is $MILLRACE_INPUTS, or "" if nothing arrives there.
	dir string
	// files are the paths of what `from` put in dir, if isFiles.
	files   []string
	isFiles bool
	closers []func() error
}

// close reports input that changed while it was in use, so it must succeed before output is committed.
func (in *input) close() error {
	closers := in.closers
	in.closers = nil
	var first error
	for _, closer := range closers {
		first = cmp.Or(first, closer())
	}
	return first
}

// openInput fills the inputs folder and opens the source. The caller closes in, whatever the error.
func (a *attempt) openInput(ctx context.Context, in *input) (err error) {
	a.nameEarly()
	parents := a.work.GetInputs()
	if slices.ContainsFunc(parents, func(p *wire.Input) bool { return p.GetFiles() || p.GetRole() != wire.Input_ROLE_FROM }) {
		if in.dir, err = a.folders.make("inputs"); err != nil {
			return err
		}
	}
	// The source is opened last, so that its connections do not idle while joins and broadcasts are fetched.
	for _, parent := range parents {
		switch parent.GetRole() {
		case wire.Input_ROLE_JOIN:
			err = a.fetchJoin(ctx, in, parent)
		case wire.Input_ROLE_BROADCAST:
			err = a.lendBroadcast(ctx, in, parent)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case a.task.Item != nil:
		in.TaskInput = identifyItem(a.work, a.task.GetIndex(), a.task.Item)
		in.item, in.source = a.task.Item, lines(a.task.GetItem())
		in.size += int64(len(a.task.GetItem())) + 1
	case a.work.GetRead() != nil:
		err = a.openSplit(ctx, in)
	case a.work.GetKafka() != nil:
		err = a.openOffsets(ctx, in)
	case slices.ContainsFunc(parents, func(p *wire.Input) bool { return p.GetRole() == wire.Input_ROLE_FROM }):
		err = a.openFrom(ctx, in)
	default:
		in.TaskInput = identifyItem(a.work, a.task.GetIndex(), nil)
	}
	a.blocks.Input = &in.TaskInput
	a.inputBytes.Store(in.size)
	return err
}

func (a *attempt) fetchJoin(ctx context.Context, in *input, parent *wire.Input) error {
	blocks, err := a.blocks.OpenJoin(ctx, parent)
	if err != nil {
		return err
	}
	in.size += blocks.Size
	return save(blocks, in.dir, parent.GetStep())
}

func (a *attempt) lendBroadcast(ctx context.Context, in *input, parent *wire.Input) error {
	giveBack, err := a.broadcasts.lend(ctx, parent, &a.folders, in.dir, func(dir string) error {
		blocks, err := a.blocks.OpenWhole(ctx, parent)
		if err != nil {
			return err
		}
		return save(blocks, dir, parent.GetStep())
	})
	if err == nil {
		in.closers = append(in.closers, giveBack)
	}
	return err
}

// save writes a parent's output to dir/step, as a file or a folder, and closes blocks.
func save(blocks *blockio.Input, dir, step string) error {
	defer blocks.Close()
	if blocks.Files {
		_, err := blocks.Unpack(dir)
		return err
	}
	file, err := os.Create(filepath.Join(dir, step))
	if err != nil {
		return err
	}
	return errors.Join(blocks.CopyTo(file), file.Close())
}

func (a *attempt) openSplit(ctx context.Context, in *input) error {
	entry, err := a.blocks.SurveyEntry(ctx)
	if err != nil {
		return err
	}
	parsed, err := formats.ParseEntry(entry)
	if err != nil {
		return err
	}
	in.TaskInput = identifySplit(a.work, a.task.GetIndex(), parsed)
	a.name.set(in.Name)
	downloads, err := a.folders.make("read")
	if err != nil {
		return err
	}
	split, err := formats.Open(ctx, a.storage, a.work.GetRead(), entry, downloads, a.badRecords())
	if err != nil {
		return err
	}
	in.closers = append(in.closers, split.Close)
	in.size += split.Size
	if in.item = split.Item; split.SameWidth {
		in.rows = split.Rows
	}
	in.source = func(_ context.Context, w io.Writer) error {
		_, err := writers.Copy(a.countRecords(w), split)
		return err
	}
	return nil
}

func (a *attempt) openFrom(ctx context.Context, in *input) error {
	ctx, cancel := context.WithCancel(ctx)
	blocks, err := a.blocks.OpenFrom(ctx)
	if err != nil {
		cancel()
		return err
	}
	in.closers = append(in.closers, func() error {
		cancel()
		blocks.Close()
		return nil
	})
	in.size += blocks.Size
	in.item, in.isFiles = blocks.Item, blocks.Files
	if in.TaskInput, err = a.identifyFrom(ctx, blocks); err != nil {
		return err
	}
	a.name.set(in.Name)
	if blocks.Files {
		in.files, err = blocks.Unpack(in.dir)
		in.source = lines(in.files...)
		return err
	}
	in.source = func(ctx context.Context, w io.Writer) error {
		// A command that ends early should not wait for the rest of a long sort.
		defer context.AfterFunc(ctx, cancel)()
		if a.work.GetBadRecords() != nil {
			return a.gatherBadRecords(blocks, w)
		}
		return blocks.CopyTo(w)
	}
	return nil
}

func (a *attempt) identifyFrom(ctx context.Context, blocks *blockio.Input) (in wire.TaskInput, err error) {
	if parent := a.task.GetParent(); parent != nil {
		return identifyChild(a.work, a.task.GetIndex(), a.work.GetInputs()[parent.GetInput()], blocks.Parent), nil
	}
	var entry []byte
	if a.work.GetSurvey() != nil {
		entry, err = a.blocks.SurveyEntry(ctx)
	}
	return identifyPartition(a.work, a.task.GetIndex(), entry, blocks.Item), err
}

// lines is a source of these lines.
func lines(texts ...string) pipeline.Source {
	if len(texts) == 0 {
		return nil
	}
	return func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(texts, "\n")+"\n")
		return err
	}
}
