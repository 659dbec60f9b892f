package web

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

// stalledLog gives two lines, and then hangs until it is released with an error.
type stalledLog struct {
	Source
	release chan error
}

func (stalledLog) Job(context.Context, string, string) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	return &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{UID: "uid"}}, nil, nil
}

func (s stalledLog) Logs(*v1alpha1.Job, endpoint.LogFilter, func(string)) inspect.Reader[inspect.LogLine] {
	return func(_ context.Context, emit func(inspect.LogLine) error) error {
		_, _ = emit(inspect.LogLine{Stage: 0, Text: "one"}), emit(inspect.LogLine{Stage: 1, Text: "two"})
		return <-s.release
	}
}

func TestALogAnswersWhileTheOperatorDoesNot(t *testing.T) {
	source := stalledLog{release: make(chan error)}
	defer close(source.release)
	g, s := NewWithT(t), New(host, source)
	logs := s.URL() + "api/jobs/ns/job/logs"
	ask := func(query string) (answer logWindow) {
		g.Expect(json.Unmarshal(get(s, logs+"?"+query, nil).Body.Bytes(), &answer)).To(Succeed())
		return answer
	}
	g.Eventually(ask, "20s").WithArguments("job=uid&stage=1").Should(And(HaveField("Loading", true), HaveField("Lines", ConsistOf(HaveField("Text", "two")))))
	g.Eventually(ask, "20s").WithArguments("job=earlier").Should(HaveField("Gaps", ConsistOf(errJobReplaced.Error())))
	for _, query := range []string{"task=x", "line=-1", "attempt=4294967296"} {
		g.Expect(get(s, logs+"?"+query, nil).Code).To(Equal(http.StatusBadRequest), query)
	}
}

func TestADownloadThatBreaksOffFails(t *testing.T) {
	source := stalledLog{release: make(chan error, 1)}
	source.release <- inspect.ErrUnavailable
	s := New(host, source)
	NewWithT(t).Expect(func() { get(s, s.URL()+"api/jobs/ns/job/logs/download?job=uid", nil) }).To(PanicWith(http.ErrAbortHandler))
}
