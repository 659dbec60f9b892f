package jobfile

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

var someAdditions = Additions{Env: []corev1.EnvVar{{Name: "A", Value: "new"}, {Name: "B", Value: "new"}}, Files: map[string]string{"up.py": "new"}}

func TestAdditionsReplaceWhatHasTheirNames(t *testing.T) {
	g := NewWithT(t)
	const job = `{image: i, files: {up.py: old, lib.py: old}, env: [{name: C, value: $(A)}, {name: B, valueFrom: {secretKeyRef: {name: s, key: k}}}],
  steps: [{name: a, count: 1, env: [{name: A, value: old}]}, {name: b, count: 1}]}`
	documents, err := Read(t.Context(), strings.NewReader(`{apiVersion: millrace.dev/v1alpha1, kind: Job, metadata: {name: j}, spec: `+job+`}
---
{apiVersion: millrace.dev/v1alpha1, kind: Stream, metadata: {name: s}, spec: {every: 1h, job: `+job+`}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: other}, spec: {}}`), someAdditions.Edit)
	g.Expect(err).NotTo(HaveOccurred())

	spec := documents[0].Job.Spec
	g.Expect(spec.Env).To(Equal([]corev1.EnvVar{{Name: "A", Value: "new"}, {Name: "C", Value: "$(A)"}, {Name: "B", Value: "new"}}))
	g.Expect(spec.Steps[0].Env).To(Equal(someAdditions.Env[:1]))
	g.Expect(spec.Steps[1].Env).To(BeEmpty())
	g.Expect(spec.Files).To(Equal(map[string]string{"up.py": "new", "lib.py": "old"}))
	g.Expect(documents[1].Stream.Spec.Job.Env).To(Equal(spec.Env))
	g.Expect(documents[1].Stream.Spec.Job.Files).To(Equal(spec.Files))
	g.Expect(documents[2].Object.Object["spec"]).To(BeEmpty())
}

func TestAdditionsHideNoMistake(t *testing.T) {
	for field, spec := range map[string]string{"env": "env: {A: b}", "files": "files: [up.py]"} {
		manifest := `{apiVersion: millrace.dev/v1alpha1, kind: Job, metadata: {name: j}, spec: {image: i, steps: [{name: a, count: 1}], ` + spec + `}}`
		if _, err := Read(t.Context(), strings.NewReader(manifest), someAdditions.Edit); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s gave %v", spec, err)
		}
	}
}
