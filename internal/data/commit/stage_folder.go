package commit

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/folder"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// transfersAtOnce is for large files. It is below storage.RequestsAtOnce, since each transfer holds buffers.
	transfersAtOnce = 4
	// Small files are copied in lots, and committed only when their lot is written. A volume then flushes them together.
	smallFileBytes = 64 << 10
	maxLotFiles    = 16
)

// StageFolder stages the files under dir as the output of task `index`, and returns their size.
func (d *Destination) StageFolder(ctx context.Context, index uint32, attemptID uint64, dir string) (int64, error) {
	a, err := d.begin(ctx, index, attemptID)
	if err != nil {
		return 0, err
	}
	a.OwnNames = true
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return 0, wire.Fatalf(wire.ReasonBadOutput, "$MILLRACE_OUTPUT is no longer a folder")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer func() { _ = root.Close() }()
	if err := folder.Walk(folder.In(root), a.addEntry); err != nil {
		return 0, err
	}
	if err := a.copyFiles(ctx, root); err != nil {
		a.discard(ctx)
		return 0, d.explain(err)
	}
	return a.size(), a.commit(ctx)
}

func (a *attempt) addEntry(e folder.Entry) error {
	if e.IsDir() {
		return nil
	}
	if !e.Type().IsRegular() {
		return wire.Fatalf(wire.ReasonBadOutput, "%q in $MILLRACE_OUTPUT is a link or a special file; leave only files and folders there", e.Path)
	}
	info, err := e.Info()
	if err == nil {
		a.add(e.Path)
		a.Files[len(a.Files)-1].Size = info.Size()
	}
	return err
}

func (a *attempt) copyFiles(ctx context.Context, root *os.Root) error {
	var small, large []*stagedFile
	for i := range a.Files {
		if f := &a.Files[i]; f.Size <= smallFileBytes {
			small = append(small, f)
		} else {
			large = append(large, f)
		}
	}
	inLots := func(files []*stagedFile, lotFiles, atOnce int) error {
		lots := slices.Collect(slices.Chunk(files, lotFiles))
		return storage.InParallel(ctx, atOnce, len(lots), func(ctx context.Context, i int) error { return a.copyLot(ctx, root, lots[i]) })
	}
	if err := inLots(small, min(1+len(small)/storage.RequestsAtOnce, maxLotFiles), storage.RequestsAtOnce); err != nil {
		return err
	}
	return inLots(large, 1, transfersAtOnce)
}

func (a *attempt) copyLot(ctx context.Context, root *os.Root, lot []*stagedFile) error {
	var uploads []storage.Upload
	defer func() {
		for _, uncommitted := range uploads {
			uncommitted.Abort()
		}
	}()
	for _, f := range lot {
		upload, err := a.copyFile(ctx, root, f)
		if err != nil {
			return err
		}
		uploads = append(uploads, upload)
	}
	for ; len(uploads) > 0; uploads = uploads[1:] {
		if err := uploads[0].Commit(); err != nil {
			return err
		}
	}
	return nil
}

// copyFile leaves it to the caller to commit the copy.
func (a *attempt) copyFile(ctx context.Context, root *os.Root, f *stagedFile) (storage.Upload, error) {
	from, err := root.Open(string(f.Name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }()
	info, err := from.Stat()
	if err != nil {
		return nil, err
	}
	to, err := a.target.create(ctx, f.Staged, info.Mode()&0o100 != 0)
	if err != nil {
		return nil, err
	}
	if f.Size, err = io.Copy(to, io.LimitReader(from, info.Size())); err != nil {
		to.Abort()
		return nil, err
	}
	return to, nil
}
