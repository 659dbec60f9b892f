package commit

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/millrace-dev/millrace/internal/data/folder"
	"github.com/millrace-dev/millrace/internal/data/storage"
)

// This file has the steps on a volume that only `append` takes, and an `overwrite` of partitions once the old ones are away.

// touchedEntries returns the entries of the output folder that an append would move or replace.
func (t *volumeTarget) touchedEntries() (entries []fs.DirEntry) {
	for _, name := range []string{SuccessName, FailedName} {
		if info, err := os.Lstat(filepath.Join(t.dir, name)); err == nil && !info.IsDir() {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}

// checkAddable fails if the plan's files could not be renamed into the folders that exist, which would stop Publish halfway.
func (t *volumeTarget) checkAddable(ctx context.Context, p plan) error {
	if err := t.checkRemovable(ctx, t.dir, t.touchedEntries()); err != nil {
		return err
	}
	for _, dir := range p.foldersIn(t.dir)[1:] {
		if err := t.checkSameVolume(dir); storage.IsAbsent(err) {
			continue
		} else if err != nil {
			return err
		}
		if err := t.checkRemovable(ctx, dir, nil); err != nil {
			return err
		}
	}
	return nil
}

// add moves the assembled files in beside those of the output folder. A file that has left the staging area was
// published, and is not looked for in the folder, since a consumer may have taken it.
func (t *volumeTarget) add(ctx context.Context, assembled string, p plan) error {
	for _, f := range p {
		name := t.outermostNew(string(f.Name))
		_, err := t.checkVacant(ctx, t, f)
		if err == nil {
			err = move(ctx, filepath.Join(assembled, name), filepath.Join(t.dir, name))
		}
		if err == nil {
			continue
		}
		if remains, statErr := exists(filepath.Join(assembled, string(f.Name))); remains || statErr != nil {
			return err
		}
	}
	return folder.Sync(p.foldersIn(t.dir)...)
}

// outermostNew returns the highest folder of a file's path that the output lacks, or else the file.
// Moving that leaves no empty folder behind if the task is killed.
func (t *volumeTarget) outermostNew(name string) string {
	for dir := path.Dir(name); dir != "."; name, dir = dir, path.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(t.dir, dir)); !storage.IsAbsent(err) {
			break
		}
	}
	return name
}
