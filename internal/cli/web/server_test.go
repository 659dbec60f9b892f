package web

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

const host = "127.0.0.1:4040"

// busyJob ends a task each time that it is read.
type busyJob struct{ Source }

func (busyJob) Jobs(context.Context) ([]v1alpha1.Job, error) { return nil, nil }

func (busyJob) Job(context.Context, string, string) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	return &v1alpha1.Job{}, nil, nil
}

func (busyJob) Events(*v1alpha1.Job, func(string)) inspect.Reader[events.Event] {
	return func(_ context.Context, emit func(events.Event) error) error {
		return emit(events.Event{Type: events.TaskEnded, Stage: new(int32(0)), Task: &events.Task{}})
	}
}

func get(s *Server, url string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	request.Header = header
	s.ServeHTTP(response, request)
	return response
}

func TestOnlyItsOwnPageIsAnswered(t *testing.T) {
	g, s := NewWithT(t), New(host, busyJob{})
	for _, path := range []string{"", "app.js", "api/jobs"} {
		url := s.URL() + path
		own := get(s, url, http.Header{"Origin": {"http://" + host}, "Sec-Fetch-Site": {"same-origin"}})
		g.Expect(own.Code).To(Equal(http.StatusOK))
		g.Expect(own.Header().Get("Content-Security-Policy")).To(And(HavePrefix("default-src 'none'"), Not(ContainSubstring("unsafe"))))

		for name, refused := range map[string]*httptest.ResponseRecorder{
			"no secret":      get(s, "http://"+host+"/"+path, nil),
			"another secret": get(s, New(host, busyJob{}).URL()+path, nil),
			"another host":   get(s, strings.Replace(url, "127.0.0.1", "example.test", 1), nil),
			"another origin": get(s, url, http.Header{"Origin": {"http://127.0.0.1:4041"}}),
			"another site":   get(s, url, http.Header{"Sec-Fetch-Site": {"cross-site"}}),
		} {
			g.Expect(refused.Code).To(Equal(http.StatusForbidden), name)
		}
	}
}

func TestAPageGetsOnlyTheAttemptsThatItLacks(t *testing.T) {
	g, s := NewWithT(t), New(host, busyJob{})
	ask := func(query string) (update jobUpdate) {
		g.Expect(json.Unmarshal(get(s, s.URL()+"api/jobs/ns/job?"+query, nil).Body.Bytes(), &update)).To(Succeed())
		return update
	}
	watch := ask("").Watch
	g.Expect(ask("from=1&watch=" + watch)).To(And(HaveField("From", 1), HaveField("Ended", HaveLen(1))))
	g.Expect(ask("from=2&watch=earlier")).To(And(HaveField("From", 0), HaveField("Ended", HaveLen(3))))
}
