package files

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

// A volume may be a network share or a bucket in disguise. What it cannot do is found here, by trying,
// while the job can still fail with its output untouched.

func (t *volumeTarget) prepare(ctx context.Context) error {
	staging, err := t.staging()
	if errors.Is(err, errNoStaging) {
		var deepest int
		deepest, err = t.deepestHome()
		staging = filepath.Join(t.homes[deepest], t.stagingName)
	}
	if err == nil {
		err = makeFolder(staging)
	}
	if err != nil {
		return t.refusal(err)
	}
	err = inTrialFolder(staging, func(trial string) error { return t.announce(ctx, staging, trial) })
	if err != nil {
		_ = os.Remove(staging) // It stays if an earlier Check has put anything in it.
		return t.refusal(err)
	}
	return syncFolders([]string{staging, filepath.Dir(staging)})
}

// announce says in the staging area which folder it is for. On its way there the file is synced, and
// renamed both by itself and with its folder, as published files will be.
func (t *volumeTarget) announce(ctx context.Context, staging, trial string) error {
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
	if slices.ContainsFunc([]error{errors.ErrUnsupported, syscall.EXDEV, syscall.EPERM}, func(e error) bool { return errors.Is(err, e) }) {
		return t.notWritable("its volume cannot rename files and folders (%v); use another volume, or s3:// for a bucket", errors.Unwrap(err))
	}
	return err
}

func inTrialFolder(staging string, try func(trial string) error) error {
	trial := filepath.Join(staging, trialName+rand.Text())
	if err := makeFolder(trial); err != nil {
		return err
	}
	return errors.Join(try(trial), os.RemoveAll(trial))
}

// tryNames finds names that this volume refuses, or takes for one and the same, as it may if it ignores case.
// create makes an empty file or folder, and fails if there is one.
func (o output) tryNames(p plan, create func(name string, folder bool) error) error {
	doubtful := p.doubtful()
	folders := doubtful.folders()
	for i, name := range slices.Concat(folders, doubtful.names()) {
		switch err := create(name, i < len(folders)); {
		case errors.Is(err, fs.ErrExist):
			return wire.Fatalf(wire.ReasonBadOutput,
				"the volume of %s cannot tell %q from another name in the output, as happens where case is ignored; give them names that differ more", o.folder, name)
		case errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.EILSEQ), errors.Is(err, syscall.ENAMETOOLONG):
			return wire.Fatalf(wire.ReasonBadOutput, "the volume of %s does not take the name %q: %v", o.folder, name, errors.Unwrap(err))
		case err != nil:
			return err
		}
	}
	return nil
}

// doubtful returns the files, _SUCCESS among them, whose names some volume might refuse or confuse.
// Trying them all would double the cost of publishing many small files.
func (p plan) doubtful() plan {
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
