// Package behaviour tests what users see. It runs on a local cluster and, with the build tag e2e,
// on a real one, where -short leaves out the longer cases. Each test starts from [harness.New].
package behaviour

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// putBooks puts about 1 MB of real text under books/: the source of Go's parser and related packages.
func putBooks(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	root, err := exec.Command("go", "env", "GOROOT").Output()
	ns.Must(err)
	for _, pkg := range []string{"ast", "build", "doc", "parser", "printer", "scanner", "token"} {
		files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(root)), "src", "go", pkg, "*.go"))
		ns.Must(err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			ns.Must(err)
			ns.Put(fmt.Sprintf("books/%s-%s.txt", pkg, filepath.Base(file)), string(text))
		}
	}
}

// bookWords is a shell pipeline that lists the words of the books.
const bookWords = `cat books/*.txt | tr -s ' \t' '\n\n' | sed '/^$/d'`

func readExample(t *testing.T, name string) string {
	t.Helper()
	manifest, err := os.ReadFile(examplePath(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(manifest)
}

func examplePath(name string) string { return filepath.Join("..", "..", "examples", name+".yaml") }

// shortened returns the first n cases under -short, and otherwise all.
func shortened[T any](n int, cases []T) []T {
	if testing.Short() {
		return cases[:n]
	}
	return cases
}
