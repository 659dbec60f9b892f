package runner

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// broadcasts keeps one copy of each broadcast for as long as a Work or an attempt needs it.
//
// Each task gets hard links to the copy's files, in folders of its own, so it may rename or remove
// them. The files are read-only; since that does not stop root, they are also checked for changes.
type broadcasts struct {
	scratch string

	mu      sync.Mutex
	entries map[broadcastKey]*broadcast
}

// broadcastKey identifies a broadcast's content, whichever stores hold its blocks.
type broadcastKey struct {
	step, scope    string
	inputs, digest uint64
}

type broadcast struct {
	holders int
	// lock is held while the copy is fetched, checked or linked. It is a channel so that a wait can be cancelled.
	lock chan struct{}
	copy *sharedCopy
}

// sharedCopy is one fetch of a broadcast.
type sharedCopy struct {
	dir string
	// entries lists its folders and files, parents first.
	entries []copyEntry
	// loans counts the tasks that have borrowed the copy, and returns counts how many of them have finished.
	loans, returns atomic.Int64
	// modified is set once a change is seen.
	modified atomic.Bool

	mu     sync.Mutex
	spares []*linkTree
}

type copyEntry struct {
	name string
	info fs.FileInfo
}

func newBroadcasts(scratch string) *broadcasts {
	return &broadcasts{scratch: scratch, entries: map[broadcastKey]*broadcast{}}
}

func keyOf(parent *wire.Input) broadcastKey {
	return broadcastKey{step: parent.GetStep(), scope: parent.GetDataset().GetScope(), inputs: parent.GetDataset().GetInputs(), digest: parent.Digest()}
}

// hold keeps the work's broadcasts, once they are fetched, until a matching release.
func (b *broadcasts) hold(work *wire.Work) { b.count(work, +1) }

func (b *broadcasts) release(work *wire.Work) { b.count(work, -1) }

func (b *broadcasts) count(work *wire.Work, change int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, parent := range work.GetInputs() {
		if parent.GetRole() != wire.Input_ROLE_BROADCAST {
			continue
		}
		key := keyOf(parent)
		entry := b.entries[key]
		if entry == nil {
			entry = &broadcast{lock: make(chan struct{}, 1)}
			b.entries[key] = entry
		}
		if entry.holders += change; entry.holders == 0 {
			delete(b.entries, key)
			go entry.discard()
		}
	}
}

// lend links a held broadcast into dir, which is one of folders. If the pod has no unmodified copy, lend first calls
// fetch to make one. The task must call giveBack when its processes are gone, and fail if that returns an error.
func (b *broadcasts) lend(ctx context.Context, parent *wire.Input, folders *workspace, dir string, fetch func(dir string) error) (giveBack func() error, err error) {
	b.mu.Lock()
	entry := b.entries[keyOf(parent)]
	b.mu.Unlock()
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if entry.copy == nil || !entry.copy.intact() {
		entry.discard()
		if entry.copy, err = fetchCopy(b.scratch, fetch); err != nil {
			return nil, err
		}
	}
	shared := entry.copy
	tree, err := shared.linkInto(dir)
	if err != nil {
		return nil, err
	}
	folders.salvage = append(folders.salvage, func() { shared.keepSpare(tree) })
	loan := shared.loans.Add(1)
	alone := shared.returns.Load() == loan-1
	return func() error {
		defer shared.returns.Add(1)
		// A task that had the copy to itself can have seen no changes but its own.
		if alone && shared.loans.Load() == loan || shared.intact() {
			return nil
		}
		return fmt.Errorf("a task changed $%s/%s while others in its pod were reading it: copy a broadcast before writing to it",
			envInputs, parent.GetStep())
	}, nil
}

func (b *broadcast) discard() {
	if b.copy != nil {
		_ = removeTree(b.copy.dir) // Anything that remains is deleted with the pod.
		b.copy = nil
	}
}

func fetchCopy(scratch string, fetch func(dir string) error) (*sharedCopy, error) {
	dir, err := os.MkdirTemp(scratch, "broadcast-")
	if err != nil {
		return nil, err
	}
	c := &sharedCopy{dir: dir}
	if err = fetch(dir); err == nil {
		err = filepath.WalkDir(dir, c.protect)
	}
	if err != nil {
		_ = removeTree(dir)
		return nil, err
	}
	return c, nil
}

// protect records one file or folder of the copy, and makes a file read-only.
func (c *sharedCopy) protect(path string, entry fs.DirEntry, err error) error {
	if err != nil || path == c.dir {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if !entry.IsDir() {
		if err := os.Chmod(path, info.Mode()&^0o222); err != nil {
			return err
		}
		if info, err = backdate(path, info); err != nil {
			return err
		}
	}
	c.entries = append(c.entries, copyEntry{name: path[len(c.dir)+1:], info: info})
	return nil
}

func (c *sharedCopy) intact() bool {
	for _, entry := range c.entries {
		if entry.info.IsDir() || c.modified.Load() {
			continue
		}
		now, err := os.Lstat(filepath.Join(c.dir, entry.name))
		// Other changes of mode are allowed: a task may need to make a broadcast program executable.
		if err != nil || now.Size() != entry.info.Size() || !now.ModTime().Equal(entry.info.ModTime()) || now.Mode()&0o400 == 0 {
			c.modified.Store(true)
		}
	}
	return !c.modified.Load()
}
