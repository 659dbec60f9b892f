package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/data/folder"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// In a payload, a file is its kind, the lengths of its name and contents, its name and its contents.
const (
	fileHeaderBytes = 11
	maxNameBytes    = 4096

	kindFile       = 0
	kindExecutable = 1
	// kindFolder is an empty folder. Other folders are implied by what is in them.
	kindFolder = 2
)

type file struct {
	name string
	kind byte
	size int64
	// label and hash are set when the file is written.
	label []byte
	hash  uint64
}

// fileKey returns the first part of a file's path.
func fileKey(name string) []byte {
	key, _, _ := strings.Cut(name, "/")
	return []byte(key)
}

// A Folder lays out the files that a task left as a block.
type Folder struct {
	producer Producer
	root     *os.Root
	files    []file
	size     int64
}

// OpenFolder lists a task's output. A link to a file in the folder counts as a copy of that file;
// any other link is refused, as are devices, pipes and sockets. The result must be closed.
func OpenFolder(p Producer, dir string) (*Folder, error) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil, wire.Fatalf(wire.ReasonBadOutput, "the command removed or replaced the folder $MILLRACE_OUTPUT")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{producer: p, root: root}
	if err := folder.Walk(folder.In(root), f.add); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Folder) add(e folder.Entry) error {
	switch {
	case strings.ContainsAny(e.Path, "\r\n"):
		return wire.Fatalf(wire.ReasonBadOutput, "the output file %q has a line break in its name, and readers get one name a line", e.Path)
	case len(e.Path) > maxNameBytes:
		return wire.Fatalf(wire.ReasonBadOutput, "the path of the output file %.100q is longer than %d bytes", e.Path, maxNameBytes)
	case !e.IsDir():
		return f.addFile(e.Path)
	case e.Empty:
		f.files = append(f.files, file{name: e.Path, kind: kindFolder})
	}
	return nil
}

func (f *Folder) addFile(name string) error {
	info, err := f.root.Stat(name)
	if err != nil {
		return wire.Fatalf(wire.ReasonBadOutput, "the output %q does not lead to a file inside $MILLRACE_OUTPUT: %v", name, err)
	}
	if !info.Mode().IsRegular() {
		return wire.Fatalf(wire.ReasonBadOutput, "the output %q is not a regular file, a folder, or a link to a regular file", name)
	}
	added := file{name: name, kind: kindFile, size: info.Size()}
	if info.Mode()&0o111 != 0 {
		added.kind = kindExecutable
	}
	f.files, f.size = append(f.files, added), f.size+added.size
	return nil
}

// Size returns the total size of the files.
func (f *Folder) Size() int64 { return f.size }

// WriteBlock writes the block.
func (f *Folder) WriteBlock(to io.Writer) error {
	return writeBlock(to, f.producer.Budget.Scratch, f.producer.Item, func(w *blockWriter) (Summary, error) {
		for _, how := range f.producer.Layouts {
			if how.GetBadRecords() {
				if err := f.producer.BadRecords.writeSection(w); err != nil {
					return Summary{}, err
				}
				continue
			}
			if err := f.writeSection(w, how); err != nil {
				return Summary{}, err
			}
			if err := w.writeNotes(how, f.census(how)); err != nil {
				return Summary{}, err
			}
		}
		var sum uint64
		for _, each := range f.files {
			sum += each.hash
		}
		return Summary{Digest: f.producer.digest(sum), Bytes: f.size, Records: int64(len(f.files))}, w.writeInput(f.producer.Input)
	})
}

func (f *Folder) writeSection(w *blockWriter, how *wire.Shuffle) error {
	slices.SortFunc(f.files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	label, width := fileLabeller(how), 0
	for i := range f.files {
		f.files[i].label = bytes.Clone(label(i, fileKey(f.files[i].name)))
		width = max(width, len(f.files[i].label))
	}
	slices.SortStableFunc(f.files, func(a, b file) int { return bytes.Compare(a.label, b.label) })

	return w.section(width, false, func() error {
		group := grouper{block: w}
		var hash xxh3.Hasher
		both := io.MultiWriter(w, &hash)
		for i, each := range f.files {
			if err := group.next(each.label); err != nil {
				return err
			}
			hash.Reset()
			if err := f.writeFile(both, each); err != nil {
				return err
			}
			f.files[i].hash = hash.Sum64()
		}
		return group.end()
	})
}

func (f *Folder) census(how *wire.Shuffle) *Census {
	taker := newCensusTaker(how, true, f.producer.Index)
	for _, each := range f.files {
		taker.add(fileKey(each.name), false)
	}
	return taker.result()
}

// fileLabeller returns what labels the nth file, which has this key.
func fileLabeller(how *wire.Shuffle) func(n int, key []byte) []byte {
	var k keyer
	switch how.GetBy() {
	case wire.Shuffle_BY_HASH:
		k = bucketKeyer(how, true)
	case wire.Shuffle_BY_RANGE:
		k, _ = orderKeyer(how, true)
	case wire.Shuffle_BY_EACH:
		return func(_ int, key []byte) []byte { return key }
	case wire.Shuffle_BY_ROUND_ROBIN:
		return func(n int, _ []byte) []byte { return OrdinalLabel(int64(n)) }
	default:
		return func(int, []byte) []byte { return nil }
	}
	return func(_ int, key []byte) []byte {
		label, _ := k.key(key)
		return capped(label)
	}
}

func (f *Folder) writeFile(to io.Writer, each file) error {
	header := binary.LittleEndian.AppendUint16([]byte{each.kind}, uint16(len(each.name)))
	header = binary.LittleEndian.AppendUint64(header, uint64(each.size))
	if _, err := to.Write(append(header, each.name...)); err != nil || each.size == 0 {
		return err
	}
	contents, err := f.root.Open(each.name)
	if errors.Is(err, fs.ErrPermission) {
		return wire.Fatalf(wire.ReasonBadOutput, "the command left the output file %q unreadable", each.name)
	} else if err != nil {
		return err
	}
	defer func() { _ = contents.Close() }() // It was only read.
	n, err := copyUpTo(to, contents, each.size)
	if err == nil && n < each.size {
		return fmt.Errorf("the output file %q shrank while it was being stored", each.name)
	}
	return err
}

func copyUpTo(to io.Writer, from io.Reader, limit int64) (int64, error) {
	buffer := newChunk()
	defer chunks.Put(buffer)
	// Hiding ReadFrom keeps a file from allocating a buffer of its own.
	return io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(from, limit), buffer[:])
}

// Close releases the folder.
func (f *Folder) Close() { _ = f.root.Close() }
