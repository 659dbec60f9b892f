package jobfile

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

const clean = `apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: job}
spec:
  steps:
  - name: a
    read: {paths: [/in]}
    script: |
      echo größe
      cat
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	g := NewWithT(t)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	g.Expect(err).NotTo(HaveOccurred())
	for name, text := range map[string]string{
		"clean":           clean,
		"Notepad":         "\ufeff" + crlf,
		"PowerShell":      utf16,
		"empty documents": "---\r\n# Nothing.\r\n---\r\n\ufeff" + crlf + "---\r\n",
		"saved from a server": strings.Replace(clean, "{name: job}", `{name: job, uid: u, resourceVersion: "7"}`, 1) +
			"status: {phase: Failed}\n",
		"JSON list": `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "millrace.dev/v1alpha1", "kind": "Job", "metadata": {"name": "job"},
	"spec": {"steps": [{"name": "a", "read": {"paths": ["/in"]}, "script": "echo größe\ncat\n"}]}}]}`,
	} {
		documents, err := Read(t.Context(), strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred(), name)
		g.Expect(documents).To(HaveLen(1), name)
		job := documents[0].Job
		g.Expect(job.Spec.Steps[0].Script).To(Equal("echo größe\ncat\n"), name)
		g.Expect(job.Spec.Steps[0].Read.Format).To(Equal(v1alpha1.FormatLines), name)
		g.Expect(job.Spec.Parallelism).To(BeEquivalentTo(8), name)
		g.Expect(job.Status.Phase).To(BeEmpty(), name)
		g.Expect(documents[0].Object.GetResourceVersion()).To(BeEmpty(), name)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
	for _, c := range []struct{ text, want string }{
		{"", "no Job"},
		{edit("millrace.dev/v1alpha1", "batch/v1"), "no Job or Stream of apiVersion millrace.dev/v1alpha1"},
		{edit("v1alpha1", "v1"), "apiVersion must be millrace.dev/v1alpha1"},
		{edit("Job", "job"), "no such kind"},
		{"just words", "document 1: not a manifest"},
		{clean + "---\n" + edit("  steps", "\tsteps"), "document 2: yaml: line 5"},
		{clean + "---\n" + clean, `two Jobs are named "job"`},
		{clean + "    script: again\n", `key "script" already set`},
		{edit("paths", "Paths"), `unknown field "spec.steps[0].read.Paths"`},
		{edit("{name: job}", "{name: job, lables: {a: b}}"), `unknown field "metadata.lables"`},
		{edit("{name: job}", "{name: My_Job}"), "metadata.name: Invalid value"},
		{edit("metadata: {name: job}\n", ""), "metadata.name is required"},
		{clean + "  podTemplate: {spec: {nodeSelecter: {a: b}}}\n", `unknown field "spec.podTemplate.spec.nodeSelecter"`},
		{edit("read: {paths: [/in]}", "items: [1, no]"), "spec.steps[0].items[1] must be text, but YAML reads it as type boolean: put it in quotes"},
		{clean + "    shuffle:\n", "spec.steps[0].shuffle is null: write shuffle: {} for its defaults, or remove it"},
		{clean + "    command:\n    - cat\n    -\n", "spec.steps[0].command[1] is null: give it a value"},
		{clean + "    timeout: 10 minutes\n", "timeout must be a positive duration"},
		{clean + "---\n{apiVersion: millrace.dev/v1alpha1, kind: Pool, metadata: {name: p}, spec: {mode: fair}}", `Pool "p": spec.mode`},
		{strings.Repeat("#\n", maxBytes), "larger than 16 MiB"},
	} {
		if _, err := Read(t.Context(), strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
