package commit

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"

	"github.com/millrace-dev/millrace/internal/data/parts"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/data/writers"
)

// Part stages one attempt's byte stream: as one file, or with partitionBy as one in each partition.
type Part struct {
	ctx     context.Context
	attempt *attempt
	content *parts.Writer
	// upload is the file that is open, if one is, and buffer leads to it.
	upload storage.Upload
	buffer *bufio.Writer
	ended  bool
}

// StageStream starts the part of task `index`. It ends with Commit or Abort.
func (d *Destination) StageStream(ctx context.Context, index uint32, attemptID uint64, budget shuffle.Budget) (*Part, error) {
	a, err := d.begin(ctx, index, attemptID)
	if err != nil {
		return nil, err
	}
	p := &Part{ctx: ctx, attempt: a, buffer: bufio.NewWriterSize(nil, 64<<10)}
	if p.content, err = parts.NewWriter(d.write, budget, p.create); err != nil {
		return nil, d.explain(err)
	}
	return p, nil
}

// partName pads all of a stage's numbers alike, so that names sort in task order.
func partName(index, tasks uint32) string {
	return fmt.Sprintf("%s%0*d", partPrefix, max(5, len(strconv.Itoa(int(tasks)-1))), index)
}

// create is a parts.Create.
func (p *Part) create(folder, extension string) (io.WriteCloser, error) {
	a, i := p.attempt, len(p.attempt.Files)
	a.add(path.Join(folder, partName(a.Index, a.tasks)+extension))
	upload, err := a.target.create(p.ctx, a.Files[i].Staged, false)
	if err != nil {
		return nil, err
	}
	p.upload = upload
	p.buffer.Reset(writers.Cancellable(p.ctx, writers.Func(func(b []byte) (int, error) {
		a.Files[i].Size += int64(len(b))
		return upload.Write(b)
	})))
	return openFile{p}, nil
}

// openFile is the file that a Part has open.
type openFile struct{ part *Part }

func (f openFile) Write(b []byte) (int, error) { return f.part.buffer.Write(b) }

func (f openFile) Close() error {
	err := f.part.buffer.Flush()
	if err == nil {
		err = f.part.upload.Commit()
	}
	if err == nil {
		f.part.upload = nil
	}
	return err
}

// Write adds to the part.
func (p *Part) Write(b []byte) (int, error) {
	n, err := p.content.Write(b)
	return n, p.attempt.explain(err)
}

// TakesRows reports whether the output may come through WriteBatch, in place of Write.
func (p *Part) TakesRows() bool { return p.content.TakesRows() }

// WriteBatch implements table.Writer.
func (p *Part) WriteBatch(b *table.Batch) error { return p.attempt.explain(p.content.WriteBatch(b)) }

// Commit makes the part durable, so that Seal may choose it. The commands must have succeeded and exited.
func (p *Part) Commit() error {
	if p.ended {
		return fs.ErrClosed
	}
	if err := p.content.Close(); err != nil {
		p.Abort()
		return p.attempt.explain(err)
	}
	p.ended = true
	return p.attempt.commit(p.ctx)
}

// Size returns the size of the part's files so far.
func (p *Part) Size() int64 { return p.attempt.size() }

// Abort removes the part. After Commit it does nothing.
func (p *Part) Abort() {
	if p.ended {
		return
	}
	if p.ended = true; p.upload != nil {
		p.upload.Abort()
	}
	p.content.Abort()
	p.attempt.discard(p.ctx)
}
