package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	partPrefix     = "part-"
	manifestSuffix = ".manifest"
	// discardTimeout bounds the removal of an attempt's files. Publish or Clean removes what is left.
	discardTimeout = 5 * time.Second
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

func (a *attempt) size() (total int64) {
	for _, f := range a.Files {
		total += f.Size
	}
	return total
}
