package mapjob

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/protocol/references"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// asRun returns the arguments that the program of a request gets for an item, joined by " | ".
func asRun(r Request, item string) (string, error) {
	job, err := r.Job()
	if err != nil {
		return "", err
	}
	variables := map[string]string{"MILLRACE_ITEM": item, "MILLRACE_FILES": "/files", "HOME": "/home"}
	var arguments []string
	for _, argument := range job.Spec.Steps[0].Command {
		arguments = append(arguments, references.Expand(argument, func(name string) (string, bool) { return variables[name], variables[name] != "" }))
	}
	return strings.Join(arguments, " | "), nil
}

func TestTheCommandGetsItsArgumentsAsTheyWereTyped(t *testing.T) {
	for _, c := range []struct{ command, placeholder, want string }{
		{"echo", "", "echo | it $(HOME)"},
		{"echo | $(HOME) | $$ | $$(HOME) | a$", "", "echo | $(HOME) | $$ | $$(HOME) | a$ | it $(HOME)"},
		{"cp | {} | out/{}.bak", "", "cp | it $(HOME) | out/it $(HOME).bak"},
		{"echo | costs ${} now", "", "echo | costs $it $(HOME) now"},
		{"python3 | -c | print({})", "", "python3 | -c | print({}) | it $(HOME)"},
		{"env | /usr/bin/jq | .a // {} | {}", "", "env | /usr/bin/jq | .a // {} | it $(HOME)"},
		{`sh | -c | wc "$1" | sh | {}`, "", `sh | -c | wc "$1" | sh | it $(HOME)`},
		{"find | % | -exec | ls | {} | ;", "%", "find | it $(HOME) | -exec | ls | {} | ;"},
		{"python3 | up.py | bin/up.py | other/up.py", "", "python3 | /files/up.py | /files/up.py | other/up.py | it $(HOME)"},
		{"python3 | -u | up.py | my out/{}.txt | -c | {}.ini", "", "python3 | -u | /files/up.py | my out/it $(HOME).txt | -c | it $(HOME).ini"},
		{"python3 | -m | tool | a {}", "", "python3 | -m | tool | a it $(HOME)"},
		{"bash | run.sh | a {}", "", "bash | run.sh | a it $(HOME)"},
		{"awk | -v | x=a {} | -f | {}.awk | in/{}", "", "awk | -v | x=a it $(HOME) | -f | it $(HOME).awk | in/it $(HOME)"},
		{"sh | -c | {}", "", "sh | -c | it $(HOME)"},
		{"sh | -c | echo ${#} | sh", "", "sh | -c | echo ${#} | sh | it $(HOME)"},
		{"echo | {.} | @", "@", "echo | {.} | it $(HOME)"},
		{"./up.py", "", "/files/up.py | it $(HOME)"},
	} {
		got, err := asRun(Request{Command: strings.Split(c.command, " | "), Placeholder: c.placeholder, FilePaths: []string{"./bin/up.py"}}, "it $(HOME)")
		if got != c.want || err != nil {
			t.Errorf("%s ran as %s, %v; want %s", c.command, got, err, c.want)
		}
	}
}

func TestAnItemIsNeverPutIntoTheTextOfAProgram(t *testing.T) {
	for _, command := range []string{
		"sed | -n | /{}/p | file", "sed | -e | 1d | -e | s/a/{}/", "awk | -F | , | -v | x=1 | /{}/", "jq | -r | .{}", "perl | -pe | s/a/{}/",
		"sh | -c | ./{}", "bash | -o | pipefail | -ec | wc {}", "sh | -c | ./a.sh | wc {}", "python3 | up.py | sh | -c | wc {}",
	} {
		if got, err := asRun(Request{Command: strings.Split(command, " | ")}, "item"); err == nil || !strings.Contains(err.Error(), "could be run as code") {
			t.Errorf("%s ran as %s, %v", command, got, err)
		}
	}
}

func TestRequestsThatCannotWorkSayWhatToDo(t *testing.T) {
	size, bucket := resource.MustParse("1Mi"), []string{"s3://b/in"}
	for want, request := range map[string]Request{
		`sh -c 'wc -l "$MILLRACE_ITEM"'`: {Command: []string{"timeout", "5", "/bin/bash", "-c", "cat {} | wc"}},
		"could be run as code":           {Command: []string{"python3", "-c", "open('@')"}, Placeholder: "@"},
		"the command has no @":           {Command: []string{"echo"}, Placeholder: "@"},
		"put sh -c before it":            {Command: []string{"sort | uniq"}},
		"and not {/.}":                   {Command: []string{"convert", "{}", "out/{/.}.png"}},
		"pipe the items in":              {Command: []string{"echo", ":::", "a", "b"}},
		"not UTF-8":                      {Command: []string{"echo", "\xff"}},
		"add --local":                    {Command: []string{"cat"}, Read: []string{"in/*.txt"}},
		"--write /out is a path":         {Command: []string{"cat"}, Read: bucket, Write: "/out"},
		"one whole file":                 {Command: []string{"cat", "{}"}, Read: bucket, SplitSize: &size},
	} {
		if _, err := request.Job(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want an error with %q", request.Command, err, want)
		}
	}
}

func TestEachTaskGetsOneFileUnlessToldOtherwise(t *testing.T) {
	g := NewWithT(t)
	size := resource.MustParse("1Mi")
	for _, c := range []struct {
		request Request
		want    v1alpha1.Read
	}{
		{Request{Command: []string{"wc"}}, v1alpha1.Read{FilesPerTask: 1}},
		{Request{Command: []string{"wc", "{}"}}, v1alpha1.Read{Format: v1alpha1.FormatPaths}},
		{Request{Command: []string{"wc"}, Format: v1alpha1.FormatBytes}, v1alpha1.Read{Format: v1alpha1.FormatBytes}},
		{Request{Command: []string{"wc"}, SplitSize: &size}, v1alpha1.Read{SplitSize: &size}},
		{Request{Command: []string{"wc"}, FilesPerTask: 5}, v1alpha1.Read{FilesPerTask: 5}},
	} {
		c.request.Read = []string{"s3://b/in"}
		c.want.Paths = c.request.Read
		job, err := c.request.Job()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(*job.Spec.Steps[0].Read).To(Equal(c.want))
	}
}

func TestTheWorkingDirectoryIsPlainTextInLocalPaths(t *testing.T) {
	g := NewWithT(t)
	const folder = "/home/a [1] $(X)"
	request := Request{
		Image: "i", Command: []string{"cat"}, Read: []string{"in/*.txt", "../up/{a,b}", "/abs//x/", "s3://b/$(Y)"}, Write: "out/new/",
		Local: &Machine{Folder: folder, CPUs: 4, Exists: func(name string) bool { return name == folder }},
	}
	job := readBack(t, request)
	paths := planner.PathsOf(job, &job.Spec.Steps[0])
	g.Expect(paths.Read).To(Equal([]string{`/home/a \[1\] $(X)/in/*.txt`, "/home/up/{a,b}", "/abs/x", "s3://b/$(Y)"}))
	g.Expect(paths.Write).To(Equal(folder + "/out/new"))
	g.Expect(job.Spec.PodTemplate.Spec.Volumes[0].HostPath.Path).To(Equal(folder))
	g.Expect(job.Spec.SlotsPerPod).To(BeEquivalentTo(4))
}

// readBack returns the Job of a request's manifest, which must be fit to run.
func readBack(t *testing.T, request Request) *v1alpha1.Job {
	t.Helper()
	g := NewWithT(t)
	job, err := request.Job()
	g.Expect(err).NotTo(HaveOccurred())
	manifest, err := Manifest(job)
	g.Expect(err).NotTo(HaveOccurred())
	documents, err := jobfile.Read(t.Context(), bytes.NewReader(manifest))
	g.Expect(err).NotTo(HaveOccurred(), "%s", manifest)
	g.Expect(planner.Plan(documents[0].Job)).To(HaveLen(1))
	return documents[0].Job
}

func TestTheManifestKeepsAnyText(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	pieces := []string{"n", "012", "1e3", "~", " ", "\n", "\r", "\t", "---", "#", ": ", "'", `"`, "\x1b", "\x7f", "\u0085", "\u2028", "\ufeff", "é", "😀", "<<", "*a", "\\"}
	request := Request{Image: "i", Command: []string{"echo"}, Files: map[string]string{"empty": "", "name": "a\n---\nb\n"}}
	for i := range 2000 {
		text := ""
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		if request.Items = append(request.Items, text); i < 90 {
			request.Files[strings.Repeat("f", i+1)] = text + "\n" + text
		}
	}
	job := readBack(t, request)
	g.Expect(job.Spec.Steps[0].Items).To(Equal(request.Items))
	g.Expect(job.Spec.Files).To(Equal(request.Files))
}
