package inspect

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

type ticketCounter struct {
	client.Writer
	tickets int
}

func (c *ticketCounter) Create(context.Context, client.Object, ...client.CreateOption) error {
	c.tickets++
	return nil
}

func TestLogsAreMergedByTimeAndResumeAfterAnOutage(t *testing.T) {
	g := NewWithT(t)
	// Each page has one line, whose text is its time. Store b has dropped the start of its log.
	journals, awayAt := map[string][]int{"a": {1, 4, 5}, "b": {2, 3, 6}}, 2
	operator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.Expect(path.Dir(r.URL.Path)).To(Equal("/api/v1/namespaces/sys/services/https:millrace:api/proxy/v1/namespaces/ns/jobs/job/uid"))
		store := r.FormValue("store")
		cursor, _ := strconv.Atoi(r.FormValue("cursor"))
		page := endpoint.Page[endpoint.LogRecord]{Next: int64(cursor)}
		switch {
		case store == "":
			g.Expect(json.NewEncoder(w).Encode([]endpoint.Store{{ID: "a", Node: "n1"}, {ID: "b", Node: "n2"}, {ID: "c", Node: "n3"}})).To(Succeed())
			return
		case cursor == awayAt:
			awayAt = -1
			http.Error(w, "no leader", http.StatusServiceUnavailable)
			return
		case store == "c":
			page.Trouble = "it is down"
		case cursor < len(journals[store]):
			at := journals[store][cursor]
			page.Records, page.Next = []endpoint.LogRecord{{Time: time.Unix(int64(at), 0), Text: []byte(strconv.Itoa(at) + "\r\n")}}, page.Next+1
			page.Dropped = map[int]int64{2: 99}[at]
		}
		g.Expect(json.NewEncoder(w).Encode(page)).To(Succeed())
	}))
	defer operator.Close()

	route, err := ThroughProxy(&rest.Config{Host: operator.URL}, "sys")
	g.Expect(err).NotTo(HaveOccurred())
	user, lines, warnings := &ticketCounter{}, "", []string{}
	job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "job", UID: "uid"}}
	read := (&Client{Route: route, User: user}).Logs(job, endpoint.LogFilter{}, func(warning string) { warnings = append(warnings, warning) })
	emit := func(line LogLine) error {
		lines += line.Text
		return nil
	}
	g.Expect(read(t.Context(), emit)).To(MatchError(ErrUnavailable))
	g.Expect(read(t.Context(), emit)).To(Succeed())
	g.Expect(lines).To(Equal("123456"))
	g.Expect(warnings).To(Equal([]string{"99 bytes of the log on node n2 are no longer kept", "what is kept on node n3 cannot be read: it is down"}))
	g.Expect(user.tickets).To(Equal(1))
}
