package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A volume may be a network share or a mounted bucket, which cannot do all that a local disk can. This file tries
// each operation that publishing needs, while the job can still fail with its output untouched.

func (t *volumeTarget) prepare(ctx context.Context) error {
	staging, err := t.staging()
	if errors.Is(err, ErrNoStaging) {
		var deepest int
		deepest, err = t.deepestExisting()
		staging = filepath.Join(t.ancestors[deepest], t.stagingName)
	}
	if err == nil {
		err = makeFolder(staging)
	}
	if err != nil {
		return t.fatalIfRefused(err)
	}
	err = inTrialFolder(staging, func(trial string) error { return t.recordFolder(ctx, staging, trial) })
	if err != nil {
		_ = os.Remove(staging) // This fails, as it should, if an earlier Check has put anything there.
		return t.fatalIfRefused(err)
	}
	return syncFolders(staging, filepath.Dir(staging))
}

// recordFolder writes folderName in the staging area. On the way the file is synced, and renamed both with its
// folder and by itself, to prove that the volume can do the same to published files.
func (t *volumeTarget) recordFolder(ctx context.Context, staging, trial string) error {
	below, err := filepath.Rel(filepath.Dir(staging), t.dir)
	if err != nil {
		return err
	}
	first, second := filepath.Join(trial, "first"), filepath.Join(trial, "second")
	if err := makeFolder(first); err != nil {
		return err
	}
	if err := writeSynced(filepath.Join(first, folderName), []byte(below)); err != nil {
		return err
	}
	if err = move(ctx, first, second); err == nil {
		err = move(ctx, filepath.Join(second, folderName), filepath.Join(staging, folderName))
	}
	if isAny(err, errors.ErrUnsupported, syscall.EXDEV, syscall.EPERM) {
		return t.notWritable("its volume cannot rename files and folders (%v); use another volume, or s3:// for a bucket", errors.Unwrap(err))
	}
	return err
}

// checkName accepts every name, since only tryNames can tell what a volume takes.
func (*volumeTarget) checkName(string) error { return nil }

func inTrialFolder(staging string, try func(trial string) error) error {
	trial := filepath.Join(staging, trialName+rand.Text())
	if err := makeFolder(trial); err != nil {
		return err
	}
	return errors.Join(try(trial), os.RemoveAll(trial))
}

// tryNames fails if this volume refuses a name, or takes two names for the same, as it may if it ignores case.
// create makes an empty file or folder, and fails if the name exists.
func (o output) tryNames(p plan, create func(name string, folder bool) error) error {
	risky := p.risky()
	folders := risky.folders()
	for i, name := range slices.Concat(folders, risky.names()) {
		switch err := create(name, i < len(folders)); {
		case errors.Is(err, fs.ErrExist):
			return wire.Fatalf(wire.ReasonBadOutput,
				"the volume of %s cannot tell %q from another name in the output, as happens where case is ignored; give them names that differ more", o.folder, name)
		case isAny(err, syscall.EINVAL, syscall.EILSEQ, syscall.ENAMETOOLONG):
			return wire.Fatalf(wire.ReasonBadOutput, "the volume of %s does not take the name %q: %v", o.folder, name, errors.Unwrap(err))
		case err != nil:
			return err
		}
	}
	return nil
}

// risky returns the files, _SUCCESS among them, whose names some volume might refuse or confuse.
// Trying every name would double the cost of publishing many small files.
func (p plan) risky() plan {
	all := append(plan{{Name: []byte(successName)}}, p...)
	spellings := map[string]int{}
	for _, name := range slices.Concat(all.folders(), all.names()) {
		spellings[looseName(name)]++
	}
	return slices.DeleteFunc(all, func(f stagedFile) bool {
		for name := string(f.Name); name != "."; name = filepath.Dir(name) {
			if spellings[looseName(name)] > 1 || strings.ContainsFunc(name, unportable) {
				return false
			}
		}
		return true
	})
}

// looseName is a name as Windows shares see it, without case or the dots and spaces at its end.
func looseName(name string) string { return strings.ToLower(strings.TrimRight(name, ". ")) }

func unportable(r rune) bool {
	return r > unicode.MaxASCII || unicode.IsControl(r) || strings.ContainsRune(`\:*?"<>|`, r)
}

func createIn(dir string) func(name string, folder bool) error {
	return func(name string, folder bool) error {
		if folder {
			return os.Mkdir(filepath.Join(dir, name), 0o777)
		}
		f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		return f.Close()
	}
}
