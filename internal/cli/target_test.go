package cli

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestTargetsAreNamedAsForKubectl(t *testing.T) {
	stream := func(name string) *v1alpha1.Stream {
		return &v1alpha1.Stream{ObjectMeta: metav1.ObjectMeta{Namespace: "mine", Name: name}}
	}
	c := clusterWith(failedJob("both"), stream("both"), stream("only"))
	for want, texts := range map[string]string{
		"job":                     "both mjob/both jobs.millrace.dev/both",
		"stream":                  "only mstream/both stream/both Streams/both streams.millrace.dev/both stream.v1alpha1.millrace.dev/both",
		"there is no job":         "none mjob/only",
		"there is no stream":      "mstream/none",
		"is neither a job's name": "pod/both streams.example.com/both jobs.batch/both mstream/ mstream/a/b",
	} {
		for text := range strings.FieldsSeq(texts) {
			got := kindStream
			if job, _, err := findTarget(t.Context(), c, "mine", text); err != nil {
				got = err.Error()
			} else if job != nil {
				got = kindJob
			}
			if got != want && (!strings.Contains(want, " ") || !strings.Contains(got, want)) {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
		}
	}
}
