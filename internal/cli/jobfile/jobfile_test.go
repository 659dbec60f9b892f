package jobfile

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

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

const anchored = `apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: job}
spec:
  steps:
  - &first
    name: a
    count: 1
    timeout: 1m
`

func TestAMergeKeyMayBeOverridden(t *testing.T) {
	g := NewWithT(t)
	for _, second := range []string{
		"  - <<: *first\n    name: b\n    count: 2\n",
		"  - {<<: [{count: 2}, *first], name: b}\n",
		"  - <<: {<<: *first, count: 2}\n    name: b\n",
	} {
		documents, err := Read(t.Context(), strings.NewReader(anchored+second))
		g.Expect(err).NotTo(HaveOccurred(), second)
		g.Expect(documents[0].Job.Spec.Steps[1]).To(And(
			HaveField("Name", BeEquivalentTo("b")), HaveField("Count", new(int32(2))), HaveField("Timeout.Duration", time.Minute)), second)
	}
}

// If kubectl's library comes to follow YAML here, an override above its merge key no longer has to be refused.
func TestKubectlDropsAnOverrideAboveItsMergeKey(t *testing.T) {
	NewWithT(t).Expect(utilyaml.ToJSON([]byte("a: 2\n<<: {a: 1}"))).To(MatchJSON(`{"a": 1}`))
}
