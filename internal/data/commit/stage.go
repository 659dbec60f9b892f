package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/internal/data/folder"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	partPrefix     = "part-"
	manifestSuffix = ".manifest"
	// discardTimeout bounds the removal of an attempt's files. Publish or Clean removes what is left.
	discardTimeout = 5 * time.Second
	// transfersAtOnce is below storage.RequestsAtOnce, since each transfer holds buffers.
	transfersAtOnce = 4
)

// manifest lists the output of one complete attempt.
type manifest struct {
	Index     uint32       `json:"index"`
	Signature uint64       `json:"signature,omitempty"`
	Files     []stagedFile `json:"files"`
	// OwnNames is set if the command has named the files, so that none is taken for a part.
	OwnNames bool `json:"ownNames,omitempty"`
	// InputName, in short, and InputKey explain a clash of file names.
	InputName string `json:"inputName,omitempty"`
	InputKey  uint64 `json:"inputKey,omitempty"`
}

// stagedFile is a file of the output, under its name in the staging area.
type stagedFile struct {
	Staged string `json:"staged"`
	// Name is the path in the output folder. It is bytes because a JSON string cannot hold a path that is not UTF-8.
	Name []byte `json:"name"`
	Size int64  `json:"size"`
	// Repeats is how many bytes at the start of an appended _FAILED are those of the file that it replaces.
	Repeats int64 `json:"repeats,omitempty"`
}

// attempt stages files under names that no other attempt uses.
type attempt struct {
	*Destination
	manifest
	name string
}

func (d *Destination) begin(ctx context.Context, index uint32, attemptID uint64) (*attempt, error) {
	m := manifest{Index: index, Signature: d.Input.Signature, InputName: wire.ShortInput(d.Input.Name), InputKey: d.Input.Key}
	a := &attempt{Destination: d, manifest: m, name: fmt.Sprintf("%s.%d.%016x", d.inputs, index, attemptID)}
	return a, d.explain(d.target.checkStaging(ctx))
}

func (a *attempt) add(name string) {
	a.Files = append(a.Files, stagedFile{Staged: a.name + "." + strconv.Itoa(len(a.Files)), Name: []byte(name)})
}

// commit writes the manifest. From then on Seal may choose this attempt, even if the write seems to
// have failed. So the attempt's files are removed only if the staging area has gone.
func (a *attempt) commit(ctx context.Context) error {
	content, err := json.Marshal(a.manifest)
	if err != nil {
		return err
	}
	err = a.target.putManifest(ctx, a.name+manifestSuffix, content)
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if gone := a.target.checkStaging(ctx); errors.Is(gone, ErrNoStaging) {
		a.discard(ctx)
		return a.explain(gone)
	}
	return a.explain(err)
}

func (a *attempt) discard(ctx context.Context) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	_ = a.target.remove(ctx, a.name+manifestSuffix)
	_ = storage.InParallel(ctx, storage.RequestsAtOnce, len(a.Files), func(ctx context.Context, i int) error {
		return a.target.remove(ctx, a.Files[i].Staged)
	})
}

// cleanupContext returns a context that outlives a killed task by discardTimeout.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
}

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
	err = storage.InParallel(ctx, transfersAtOnce, len(a.Files), func(ctx context.Context, i int) error {
		return a.copyFile(ctx, root, &a.Files[i])
	})
	if err != nil {
		a.discard(ctx)
		return 0, d.explain(err)
	}
	var size int64
	for _, f := range a.Files {
		size += f.Size
	}
	return size, a.commit(ctx)
}

func (a *attempt) addEntry(e folder.Entry) error {
	if e.Type().IsRegular() {
		a.add(e.Path)
	} else if !e.IsDir() {
		return wire.Fatalf(wire.ReasonBadOutput, "%q in $MILLRACE_OUTPUT is a link or a special file; leave only files and folders there", e.Path)
	}
	return nil
}

func (a *attempt) copyFile(ctx context.Context, root *os.Root, f *stagedFile) error {
	from, err := root.Open(string(f.Name))
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := a.target.create(ctx, f.Staged, info.Mode()&0o100 != 0)
	if err != nil {
		return err
	}
	if f.Size, err = io.Copy(to, from); err == nil {
		err = to.Commit()
	}
	if err != nil {
		to.Abort()
	}
	return err
}
