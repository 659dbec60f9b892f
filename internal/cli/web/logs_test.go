package web

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

func (busyJob) Logs(*v1alpha1.Job, endpoint.LogFilter, func(string)) inspect.Reader[inspect.LogLine] {
	return func(_ context.Context, emit func(inspect.LogLine) error) (err error) {
		for i := 0; i < 600 && err == nil; i++ {
			err = emit(inspect.LogLine{})
		}
		return err
	}
}

func TestLogsAreBounded(t *testing.T) {
	g, s := NewWithT(t), New(host, busyJob{})
	ask := func(step string) (log tail) {
		g.Expect(json.Unmarshal(get(s, s.URL()+"api/jobs/ns/job/logs?step="+step, nil).Body.Bytes(), &log)).To(Succeed())
		return log
	}
	ask("first")
	g.Expect(ask("first")).To(And(HaveField("Total", 1200), HaveField("Lines", HaveLen(maxLogLines))))
	for i := range maxWatches {
		ask(strings.Repeat("x", i))
	}
	g.Expect(ask("first").Total).To(Equal(600), "it should have been forgotten, and read anew")
}
