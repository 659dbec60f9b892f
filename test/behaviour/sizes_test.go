package behaviour

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

// The tests in this file run alone. To find a Job's rivals the operator lists all Jobs, and decoding these
// large Jobs for every other test would take more CPU time than the tests themselves.

// collecting is a step that collects n copies of a character.
func collecting(n int, character string) v1alpha1.Step {
	script := fmt.Sprintf(`head -c %d /dev/zero | tr '\0' '%s'`, n, character)
	return v1alpha1.Step{Name: "text", Count: new(int32(1)), Script: script, Collect: true}
}

// padding is a step that adds n bytes to a Job's spec.
func padding(n int) v1alpha1.Step {
	return v1alpha1.Step{Name: "padding", Items: []string{strings.Repeat("x", n)}, Command: []string{"true"}}
}

// tryJob creates a Job, and returns the API server's refusal. It takes no YAML, which is slow to parse at this size.
func tryJob(t *testing.T, ns *harness.Namespace, name string, steps ...v1alpha1.Step) (*v1alpha1.Job, error) {
	job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}}
	job.Spec.Image, job.Spec.Steps = ns.Image(harness.Debian), steps
	return job, ns.Client.Create(t.Context(), job)
}

func startJob(t *testing.T, ns *harness.Namespace, name string, steps ...v1alpha1.Step) *harness.Job {
	t.Helper()
	job, err := tryJob(t, ns, name, steps...)
	ns.Must(err)
	return ns.Job(job)
}

func TestResultsThatCannotBeStoredFailTheJob(t *testing.T) {
	for name, steps := range map[string][]v1alpha1.Step{
		"escaped":            {collecting(262_000, "<")},
		"beside a long spec": {collecting(200_000, "x"), padding(1_400_000)},
	} {
		t.Run(name, func(t *testing.T) {
			startJob(t, harness.Alone(t), "job", steps...).Fails(v1alpha1.ReasonLimitExceeded, "step text", "use write")
		})
	}
}

func TestResultsThatJustFitAreKept(t *testing.T) {
	ns := harness.Alone(t)
	ns.Same(startJob(t, ns, "job", collecting(250_000, "<")).Succeeds().Result("text"), strings.Repeat("<", 250_000)+"\n")
}

// The API server accepts Jobs that leave no room for a message, or even for a phase.
func TestLargestJobsThatCanBeCreatedAreExplained(t *testing.T) {
	ns := harness.Alone(t)
	const etcdLimit = 3 << 19
	size := etcdLimit - 500
	full, err := tryJob(t, ns, "full", padding(size))
	for err != nil {
		ns.Expect(err).To(MatchError(ContainSubstring("too large")))
		size -= 50
		full, err = tryJob(t, ns, "full", padding(size))
	}
	ns.Eventually(ns.Events).Should(ContainElement(ContainSubstring("too large")))
	// Until the Job is deleted, the operator keeps retrying a write of 1.5 MiB.
	ns.Must(ns.Client.Delete(t.Context(), full))

	ns.Expect(startJob(t, ns, "tight", padding(size-300)).Finishes().Reason).To(Equal(v1alpha1.ReasonLimitExceeded))
	startJob(t, ns, "large", padding(size-10_000)).Fails(v1alpha1.ReasonInvalidSpec, "room for only")
}
