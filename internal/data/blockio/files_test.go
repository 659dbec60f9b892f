package blockio_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// contentsOf gives each file its own contents, some of them many frames long.
func contentsOf(name string) string {
	if strings.HasSuffix(name, ".bin") {
		return name + randomLines(1, 2000) + "\x00"
	}
	return name
}

// folderOf makes files. A name that ends with a slash is a folder, and one that ends with .sh is executable.
func folderOf(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		parent, base := filepath.Split(name)
		check(t, os.MkdirAll(filepath.Join(dir, parent), 0o755))
		mode := fs.FileMode(0o600)
		if strings.HasSuffix(name, ".sh") {
			mode = 0o700
		}
		if base != "" {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(contentsOf(name)), mode))
		}
	}
	return dir
}

func (r *rig) produceFiles(t *testing.T, how *wire.Shuffle, dirs ...string) *wire.Input {
	input := r.produceWith(t, how, len(dirs), func(task *blockio.Task) (*wire.Block, error) {
		return task.CommitFiles(t.Context(), dirs[task.Task.GetIndex()], nil)
	})
	input.Files = true
	return input
}

// unpack checks the files of an input, and returns their names in order.
func unpack(t *testing.T, in *blockio.Input, step string) (names []string) {
	t.Helper()
	defer in.Close()
	dir := t.TempDir()
	paths, err := in.Unpack(dir)
	check(t, err)
	folder := filepath.Join(dir, step)
	_, err = os.Stat(folder)
	check(t, err)
	for _, path := range paths {
		name := strings.TrimPrefix(path, folder+"/")
		contents, err := os.ReadFile(path)
		check(t, err)
		info, err := os.Stat(path)
		check(t, err)
		if string(contents) != contentsOf(name) || (info.Mode()&0o100 != 0) != strings.HasSuffix(name, ".sh") {
			t.Errorf("%s has the mode %v and the contents %.40q", name, info.Mode(), contents)
		}
		names = append(names, name)
	}
	return names
}

func TestFilesGoByTheFirstPartOfTheirPath(t *testing.T) {
	r := newRig(t, 2)
	dirs := []string{folderOf(t, "2/z.bin", "10/run.sh", "caf\xe9 1"), folderOf(t), folderOf(t, "2/a/deep", "1")}
	for name, c := range map[string]struct {
		how   *wire.Shuffle
		want  []string
		items []string
	}{
		"Hash":       {how: by(wire.Shuffle_BY_HASH, 0), want: []string{"1,10/run.sh,2/z.bin,2/a/deep,caf\xe9 1"}},
		"Single":     {how: by(wire.Shuffle_BY_SINGLE, 0), want: []string{"10/run.sh,2/z.bin,caf\xe9 1,1,2/a/deep"}},
		"RoundRobin": {how: by(wire.Shuffle_BY_ROUND_ROBIN, 3), want: []string{"10/run.sh,2/z.bin", "caf\xe9 1,1", "2/a/deep"}},
		"Range": {
			how:  by(wire.Shuffle_BY_RANGE, 0, &wire.SortField{Field: 1, Numeric: true}),
			want: []string{"1,2/z.bin,2/a/deep,10/run.sh,caf\xe9 1"},
		},
		"Each": {
			how:  by(wire.Shuffle_BY_EACH, 0),
			want: []string{"1", "10/run.sh", "2/z.bin,2/a/deep", "caf\xe9 1"}, items: []string{"1", "10", "2", "caf\xe9 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, items := r.shuffleFiles(t, c.how, dirs)
			if diff := cmp.Diff(c.want, got) + cmp.Diff(c.items, items); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func (r *rig) shuffleFiles(t *testing.T, how *wire.Shuffle, dirs []string) (listings, items []string) {
	input := r.produceFiles(t, how, dirs...)
	work, err := r.plan(how, input)
	check(t, err)
	for i := range int(work.GetTasks()) {
		in, err := r.task(work, i).OpenFrom(t.Context())
		check(t, err)
		names := unpack(t, in, input.GetStep())
		listings = append(listings, strings.Join(names, ","))
		if in.Item != nil {
			items = append(items, *in.Item)
		}
	}
	return listings, items
}

func TestFixedPartitionsKeepEachKeysFilesTogether(t *testing.T) {
	r := newRig(t, 2)
	var first, second, want []string
	for _, key := range strings.Split("abcdefghijkl", "") {
		first, second, want = append(first, key+"/0.bin"), append(second, key+"/1"), append(want, key+"/0.bin,"+key+"/1")
	}
	dirs := []string{folderOf(t, first...), folderOf(t, second...)}
	for _, kind := range []wire.Shuffle_By{wire.Shuffle_BY_HASH, wire.Shuffle_BY_RANGE} {
		listings, _ := r.shuffleFiles(t, by(kind, 3), dirs)
		all := strings.Join(listings, ",")
		if len(all) != len(strings.Join(want, ",")) || kind == wire.Shuffle_BY_RANGE && all != strings.Join(want, ",") {
			t.Errorf("%v gave %q", kind, listings)
		}
		for _, pair := range want {
			if !slices.ContainsFunc(listings, func(listing string) bool { return strings.Contains(listing, pair) }) {
				t.Errorf("%v parted %s: %q", kind, pair, listings)
			}
		}
	}
}

func TestEmptyFoldersAndLinksToFilesArrive(t *testing.T) {
	r, dir := newRig(t, 1), folderOf(t, "empty/inside/", "link")
	check(t, os.Rename(filepath.Join(dir, "link"), filepath.Join(dir, "target")))
	check(t, os.Symlink("target", filepath.Join(dir, "link")))
	input := r.produceFiles(t, &wire.Shuffle{}, dir)
	in, err := r.task(nil, 0).OpenWhole(t.Context(), input)
	check(t, err)
	defer in.Close()
	inputs := t.TempDir()
	paths, err := in.Unpack(inputs)
	check(t, err)
	if contents, err := os.ReadFile(paths[0]); len(paths) != 2 || string(contents) != "link" {
		t.Errorf("got %q, the first with %q, %v", paths, contents, err)
	}
	if info, err := os.Stat(filepath.Join(inputs, input.GetStep(), "empty/inside")); err != nil || !info.IsDir() {
		t.Errorf("the empty folder did not arrive: %v", err)
	}
}

func TestOutputThatIsNotPlainFilesIsRefused(t *testing.T) {
	r, outside := newRig(t, 1), folderOf(t, "secret")
	relative := filepath.Join("..", filepath.Base(outside), "secret")
	for name, c := range map[string]struct {
		make func(dir string) error
		want string
	}{
		"absolute link":   {func(dir string) error { return os.Symlink(outside+"/secret", dir+"/x") }, `"x" does not lead to a file inside`},
		"relative link":   {func(dir string) error { return os.Symlink(relative, dir+"/x") }, `"x" does not lead to a file inside`},
		"link to itself":  {func(dir string) error { return os.Symlink(".", dir+"/x") }, `"x" is not a regular file`},
		"pipe":            {func(dir string) error { return syscall.Mkfifo(dir+"/x", 0o600) }, `"x" is not a regular file`},
		"newline":         {func(dir string) error { return os.WriteFile(dir+"/a\nb", nil, 0o600) }, "has a line break"},
		"carriage return": {func(dir string) error { return os.WriteFile(dir+"/a\rb", nil, 0o600) }, "has a line break"},
		"replaced folder": {func(dir string) error {
			check(t, os.Remove(dir))
			return os.Symlink(outside, dir)
		}, "removed or replaced"},
	} {
		dir := t.TempDir()
		check(t, c.make(dir))
		work := r.newWork()
		work.Layouts = []*wire.Shuffle{{}}
		_, err := r.task(work, 0).CommitFiles(t.Context(), dir, nil)
		if failure := asFailure(t, err, wire.Failure_CLASS_FATAL, c.want); failure.GetReason() != wire.ReasonBadOutput {
			t.Errorf("%s: the reason is %s", name, failure.GetReason())
		}
	}
}

func TestTwoTasksMayNotLeaveOneName(t *testing.T) {
	r := newRig(t, 2)
	for _, names := range [][2]string{{"a/b", "a/b"}, {"a", "a/b"}, {"a/b", "a"}, {"a", "a/"}, {"a", "a/b/c"}} {
		in, err := r.task(nil, 0).OpenWhole(t.Context(), r.produceFiles(t, &wire.Shuffle{}, folderOf(t, names[0]), folderOf(t, names[1])))
		check(t, err)
		_, err = in.Unpack(t.TempDir())
		in.Close()
		wantFailure(t, err, wire.Failure_CLASS_FATAL, "task 1 of step")
	}
}

func TestTheDigestOfFilesFollowsNamesContentsAndModes(t *testing.T) {
	r := newRig(t, 1)
	digest := func(change func(file string) error) uint64 {
		dir := folderOf(t, "a", "b")
		check(t, change(dir+"/a"))
		return digestOf(r.produceFiles(t, by(wire.Shuffle_BY_HASH, 0), dir))
	}
	plain := digest(func(string) error { return nil })
	if digest(func(file string) error { return os.Chmod(file, 0o644) }) != plain {
		t.Error("the same files have two digests")
	}
	for i, change := range []func(string) error{
		func(file string) error { return os.Chmod(file, 0o700) },
		func(file string) error { return os.Rename(file, file+"2") },
		func(file string) error { return os.WriteFile(file, []byte("x"), 0o600) },
	} {
		if digest(change) == plain {
			t.Errorf("change %d left the digest as it was", i)
		}
	}
}
