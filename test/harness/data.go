package harness

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// Put writes a file on the claim.
func (ns *Namespace) Put(path, content string) {
	ns.t.Helper()
	path = filepath.Join(ns.Dir, path)
	ns.mkdir(filepath.Dir(path))
	ns.Must(os.WriteFile(path, []byte(content), 0o644))
}

// mkdir makes folders that a pod of any user can write to.
func (ns *Namespace) mkdir(dir string) {
	ns.t.Helper()
	ns.Must(os.MkdirAll(dir, 0o777))
	for ; strings.HasPrefix(dir, ns.Dir); dir = filepath.Dir(dir) {
		ns.Must(os.Chmod(dir, 0o777))
	}
}

// Get reads a file on the claim.
func (ns *Namespace) Get(path string) string {
	ns.t.Helper()
	content, err := os.ReadFile(filepath.Join(ns.Dir, path))
	ns.Must(err)
	return string(content)
}

// Files lists everything on the claim, in order. Folders end in a slash.
func (ns *Namespace) Files() []string { return Tree(ns.Dir) }

// Tree lists everything under a folder, in order. Folders end in a slash.
func Tree(dir string) []string {
	paths := []string{}
	// Files that vanish during the walk are left out.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != "." {
			if entry.IsDir() {
				path += "/"
			}
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// Output returns the parts of a published folder, concatenated. The folder must hold only parts and _SUCCESS.
func (ns *Namespace) Output(folder string) string {
	ns.t.Helper()
	names := Tree(filepath.Join(ns.Dir, folder))
	if len(names) == 0 || names[0] != "_SUCCESS" {
		ns.t.Fatalf("%s holds %q, want _SUCCESS and parts", folder, names)
	}
	var output strings.Builder
	for _, name := range names[1:] {
		if !strings.HasPrefix(name, "part-") {
			ns.t.Fatalf("%s holds %s, which is not a part", folder, name)
		}
		output.WriteString(ns.Get(filepath.Join(folder, name)))
	}
	return output.String()
}

// Shell runs a script on this machine, in the claim's folder and the C locale, usually to compute an expected
// result. It returns the script's output, which must not be empty.
func (ns *Namespace) Shell(script string) string {
	ns.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(ns.t.Context(), "sh", "-euc", script)
	cmd.Dir, cmd.Env, cmd.Stderr = ns.Dir, append(os.Environ(), "LC_ALL=C"), &stderr
	output, err := cmd.Output()
	if err != nil || stderr.Len() > 0 || len(output) == 0 {
		ns.t.Fatalf("the oracle printed %d bytes, with error %v and standard error %q", len(output), err, stderr.String())
	}
	return string(output)
}

// Same fails the test unless two texts are equal, and shows where they first differ.
func (ns *Namespace) Same(got, want string) {
	ns.t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	first := 0
	for first < min(len(gotLines), len(wantLines)) && gotLines[first] == wantLines[first] {
		first++
	}
	near := func(lines []string) []string { return lines[first:min(len(lines), first+10)] }
	ns.t.Fatalf("got %d lines, want %d; from line %d (-want +got):\n%s",
		len(gotLines)-1, len(wantLines)-1, first+1, cmp.Diff(near(wantLines), near(gotLines)))
}

// SameLines is Same, but ignores the order of the lines.
func (ns *Namespace) SameLines(got, want string) {
	ns.t.Helper()
	sorted := func(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
	ns.Same(sorted(got), sorted(want))
}
