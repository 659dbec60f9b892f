package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Unpack puts the files of each part in the folder dir/STEP, which it makes for all the given steps.
// It returns the files' absolute paths in the order of the shuffle, where a file's key is its record.
// Ties are in task order, and then in the order of their names.
func Unpack(dir string, steps []string, parts Parts, how *wire.Shuffle, keys *KeySample) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		if err := os.MkdirAll(filepath.Join(dir, step), 0o755); err != nil {
			return nil, err
		}
	}

	type listed struct {
		path string
		key  []byte
	}
	var all []listed
	order, sorted := orderKeyer(how, true)
	err = parts(func(part Part) error {
		names, err := unpackPart(filepath.Join(dir, part.Step), part)
		slices.Sort(names)
		for _, name := range names {
			entry := listed{path: filepath.Join(dir, part.Step, name)}
			if sorted {
				key, _ := order.key(fileKey(name))
				entry.key = bytes.Clone(key)
			}
			if dividingFields(how) != nil {
				if info, err := os.Lstat(entry.path); err == nil {
					keys.add(fileKey(name), max(info.Size(), 1))
				}
			}
			all = append(all, entry)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b listed) int { return bytes.Compare(a.key, b.key) })
	paths := make([]string, len(all))
	for i, entry := range all {
		paths[i] = entry.path
	}
	return paths, nil
}

func unpackPart(dir string, part Part) (names []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }() // Each file has been closed and checked.
	for {
		if err := part.Payload.fill(); errors.Is(err, io.EOF) {
			return names, nil
		} else if err != nil {
			return nil, err
		}
		next, err := readFileHeader(part.Payload)
		if err != nil {
			return nil, err
		}
		err = createFile(root, next, part.Payload)
		if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil, wire.Fatalf(wire.ReasonBadOutput,
				"task %d of step %q left %q, a name that another of its tasks has also used; make the names differ, for example with $MILLRACE_KEY",
				part.Index, part.Step, next.name)
		} else if err != nil {
			return nil, err
		}
		if next.kind != kindFolder {
			names = append(names, next.name)
		}
	}
}

func readFileHeader(from io.Reader) (file, error) {
	var header [fileHeaderBytes]byte
	if err := readFull(from, header[:]); err != nil {
		return file{}, err
	}
	name := make([]byte, binary.LittleEndian.Uint16(header[1:]))
	if err := readFull(from, name); err != nil {
		return file{}, err
	}
	f := file{kind: header[0], name: string(name), size: int64At(header[:], 3)}
	if f.kind > kindFolder || f.size < 0 || !filepath.IsLocal(f.name) || path.Clean(f.name) != f.name {
		return file{}, damaged("it holds a file that no task could have left")
	}
	return f, nil
}

func createFile(root *os.Root, f file, contents io.Reader) error {
	if f.kind == kindFolder {
		return root.MkdirAll(f.name, 0o755)
	}
	if parent := path.Dir(f.name); parent != "." {
		if err := root.MkdirAll(parent, 0o755); err != nil {
			return err
		}
	}
	mode := fs.FileMode(0o644)
	if f.kind == kindExecutable {
		mode = 0o755
	}
	created, err := root.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	n, err := copyUpTo(created, contents, f.size)
	if err == nil && n < f.size {
		err = damaged("a file is cut short")
	}
	return cmp.Or(err, created.Close())
}
