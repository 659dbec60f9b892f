package commit

import (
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

// This file finds the names that a volume cannot take, during Seal, while the job can still fail with its output untouched.

// checkName accepts every name, since only tryNames can tell what a volume takes.
func (*volumeTarget) checkName(string) error { return nil }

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
	all := append(plan{{Name: []byte(SuccessName)}}, p...)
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
