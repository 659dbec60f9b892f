package files

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// On a volume, Seal makes a folder that Publish renames to commitName and then works through:
//
//	plan    the files to publish
//	new/    the output being assembled; it starts with its folders and _SUCCESS
//	gate/   the only way out for old output; removed before any new output goes in
//	old/    the replaced output
//
// Every change to the output is a rename from or into the staging area. So a publisher that has fallen
// behind, however far, finds its source or its target gone and can undo nothing.
const (
	commitName = "commit"
	planName   = "plan"
	newName    = "new"
	gateName   = "gate"
	oldName    = "old"
	// removedSuffix takes a staging area out of use in one step, before it is deleted.
	removedSuffix = ".removed"
)

func (o output) sealedName() string { return "sealed." + o.inputs }

func (t *volumeTarget) freeze(ctx context.Context, p plan) error {
	staging, err := t.staging()
	if err != nil {
		return err
	}
	if err := inTrialFolder(staging, func(trial string) error { return t.tryNames(p, createIn(trial)) }); err != nil {
		return err
	}
	content, err := json.Marshal(p)
	if err != nil {
		return err
	}
	success, err := successContent(t, p)
	if err != nil {
		return err
	}
	draft := filepath.Join(staging, "draft."+rand.Text())
	folders := []string{draft, filepath.Join(draft, gateName), filepath.Join(draft, oldName), filepath.Join(draft, newName)}
	for _, folder := range p.folders() {
		folders = append(folders, filepath.Join(draft, newName, folder))
	}
	for _, folder := range folders {
		if err := makeFolder(folder); err != nil {
			return err
		}
	}
	err = errors.Join(writeSynced(filepath.Join(draft, newName, successName), success), writeSynced(filepath.Join(draft, planName), content))
	if err != nil {
		return err
	}
	if err := syncFolders(folders); err != nil {
		return err
	}
	// A folder cannot be renamed over one that has entries, so the first plan stands.
	if err := ignore(move(ctx, draft, filepath.Join(staging, t.sealedName())), fs.ErrExist); err != nil {
		return err
	}
	return syncFolder(staging)
}

func (t *volumeTarget) publish(ctx context.Context) error {
	staging, err := t.staging()
	if err == nil {
		if err = t.begin(ctx, staging); err == nil {
			err = t.rollForward(ctx, staging)
		}
	}
	if err != nil {
		// Only a publisher that has finished takes the staging area away.
		if !errors.Is(t.present(ctx), errNoStaging) {
			return err
		}
		if _, err := os.Lstat(filepath.Join(t.dir, successName)); absent(err) {
			return t.lost("everything")
		} else if err != nil {
			return err
		}
	}
	return t.removeStaging(ctx)
}

// begin claims the commit for the sealed plan, which tells Clean to finish it.
func (t *volumeTarget) begin(ctx context.Context, staging string) error {
	commit := filepath.Join(staging, commitName)
	err := move(ctx, filepath.Join(staging, t.sealedName()), commit)
	if begun, _ := exists(filepath.Join(commit, planName)); begun {
		return syncFolder(staging)
	}
	if absent(err) {
		return t.lost("the plan")
	}
	return err
}

func (t *volumeTarget) rollForward(ctx context.Context, staging string) error {
	commit := filepath.Join(staging, commitName)
	content, err := os.ReadFile(filepath.Join(commit, planName))
	if err != nil {
		return err
	}
	var p plan
	if err := json.Unmarshal(content, &p); err != nil {
		return err
	}
	err = whileExists(filepath.Join(commit, gateName), func() error {
		if err := t.assemble(ctx, staging, p); err != nil {
			return err
		}
		return t.evict(ctx, commit, p)
	})
	if err != nil {
		return err
	}
	assembled := filepath.Join(commit, newName)
	if err := whileExists(filepath.Join(assembled, successName), func() error { return t.install(ctx, assembled, p) }); err != nil {
		return err
	}
	if err := ignore(move(ctx, filepath.Join(t.dir, unfinishedName), filepath.Join(commit, unfinishedName)), fs.ErrNotExist); err != nil {
		return err
	}
	// The markers also vanish if the staging area is deleted.
	if _, err := os.Lstat(commit); err != nil {
		return err
	}
	return syncFolders(t.homes[:slices.Index(t.homes, filepath.Dir(staging))+1])
}

// whileExists runs a phase that ends by removing marker. Once the marker is gone, someone has completed
// the phase, and errors only mean that they were quicker.
func whileExists(marker string, phase func() error) error {
	if pending, err := exists(marker); !pending {
		return err
	}
	err := phase()
	if pending, statErr := exists(marker); !pending && statErr == nil {
		return nil
	}
	return err
}

func (t *volumeTarget) assemble(ctx context.Context, staging string, p plan) error {
	assembled := filepath.Join(staging, commitName, newName)
	for _, f := range p {
		err := ensureMoved(ctx, filepath.Join(staging, f.Staged), filepath.Join(assembled, string(f.Name)))
		if absent(err) {
			return t.lost(string(f.Name))
		}
		if err != nil {
			return err
		}
	}
	folders := []string{assembled}
	for _, folder := range p.folders() {
		folders = append(folders, filepath.Join(assembled, folder))
	}
	return syncFolders(folders)
}

// evict moves the old output away, _SUCCESS first, and closes the gate.
func (t *volumeTarget) evict(ctx context.Context, commit string, p plan) error {
	gate := filepath.Join(commit, gateName)
	// The entries are read first, so that one that turns up after the folder was judged is not among them.
	old, err := t.oldEntries()
	if err != nil {
		return err
	}
	oldFiles, err := t.replaceable(ctx, t)
	if err != nil {
		return err
	}
	if err := t.markUnfinished(ctx, gate, unfinishedList(oldFiles, p)); err != nil {
		return err
	}
	if len(oldFiles) > 0 {
		if err := ignore(move(ctx, filepath.Join(t.dir, successName), filepath.Join(gate, successName)), fs.ErrNotExist); err != nil {
			return err
		}
		if err := syncFolder(t.dir); err != nil {
			return err
		}
		if err := moveEntries(ctx, old, t.dir, gate); err != nil {
			return err
		}
	}
	return closeGate(ctx, commit)
}

// closeGate empties and removes the gate rather than renaming it, which also stops a rename that has already looked it up.
func closeGate(ctx context.Context, commit string) error {
	gate := filepath.Join(commit, gateName)
	for {
		passed, err := os.ReadDir(gate)
		if err != nil {
			return err
		}
		if err := moveEntries(ctx, passed, gate, filepath.Join(commit, oldName)); err != nil {
			return err
		}
		// Another publisher may have put something in the gate since.
		if err := os.Remove(gate); !errors.Is(err, fs.ErrExist) {
			return errors.Join(err, syncFolder(commit))
		}
	}
}

// markUnfinished does nothing for a folder that does not exist, which will appear whole.
func (t *volumeTarget) markUnfinished(ctx context.Context, gate string, list []byte) error {
	if found, err := exists(t.dir); !found || len(list) == 0 {
		return err
	}
	draft := filepath.Join(gate, stagingPrefix+rand.Text())
	if err := writeSynced(draft, list); err != nil {
		return err
	}
	// The draft is gone if another publisher, which has marked the folder already, is closing the gate.
	if err := ignore(move(ctx, draft, filepath.Join(t.dir, unfinishedName)), fs.ErrNotExist); err != nil {
		return err
	}
	return syncFolder(t.dir)
}

func moveEntries(ctx context.Context, entries []fs.DirEntry, from, to string) error {
	for _, e := range entries {
		if err := ignore(move(ctx, filepath.Join(from, e.Name()), filepath.Join(to, e.Name())), fs.ErrNotExist); err != nil {
			return err
		}
	}
	return nil
}

// install renames the assembled folder into place. A folder that exists is filled instead: it may be a
// mount point, and it keeps its owner and permissions.
func (t *volumeTarget) install(ctx context.Context, assembled string, p plan) error {
	deepest, err := t.deepestHome()
	if err != nil {
		return err
	}
	if deepest > 0 {
		for _, parent := range slices.Backward(t.homes[1:deepest]) {
			if err := makeFolder(parent); err != nil {
				return err
			}
		}
		return move(ctx, assembled, t.dir)
	}
	for _, name := range p.topNames() {
		if err := ensureMoved(ctx, filepath.Join(assembled, name), filepath.Join(t.dir, name)); err != nil {
			return err
		}
	}
	if err := syncFolder(t.dir); err != nil {
		return err
	}
	return move(ctx, filepath.Join(assembled, successName), filepath.Join(t.dir, successName))
}

func (t *volumeTarget) clean(ctx context.Context) error {
	staging, err := t.staging()
	if err != nil && !errors.Is(err, errNoStaging) {
		// Check could not have created anything where the pod cannot even look.
		if isFatal(t.refusal(err)) {
			return nil
		}
		return err
	}
	if err == nil {
		// A file in the commit's place keeps any Publish from beginning. A full volume may refuse it,
		// and needs cleaning all the more.
		_ = writeSynced(filepath.Join(staging, commitName), nil)
		begun, err := exists(filepath.Join(staging, commitName, planName))
		if begun {
			return t.publish(ctx)
		} else if err != nil {
			return err
		}
	}
	return t.removeStaging(ctx)
}

func (t *volumeTarget) removeStaging(ctx context.Context) error {
	for _, home := range t.homes {
		staging := filepath.Join(home, t.stagingName)
		if err := removeTree(ctx, staging+removedSuffix); err != nil {
			return err
		}
		// Renaming nothing would still fail on a read-only file system above the volume.
		if found, err := exists(staging); err != nil {
			return err
		} else if !found {
			continue
		}
		if err := move(ctx, staging, staging+removedSuffix); err != nil && !absent(err) {
			return err
		}
		if err := removeTree(ctx, staging+removedSuffix); err != nil {
			return err
		}
	}
	return nil
}

func removeTree(ctx context.Context, dir string) error {
	if found, err := exists(dir); !found {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func syncFolders(dirs []string) error {
	for _, dir := range dirs {
		if err := syncFolder(dir); err != nil {
			return err
		}
	}
	return nil
}
