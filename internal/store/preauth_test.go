package store_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/storetest"
)

func TestACallerWithNoGrantIsRefusedAtOnceAndHungUpOn(t *testing.T) {
	cluster := storetest.New(t)
	running := cluster.Start("node").Store
	for name, test := range map[string]struct {
		headers string
		status  int
	}{
		"a body that never comes": {"Content-Length: 1000", http.StatusUnauthorized},
		"oversized headers":       {"Authorization: Bearer " + strings.Repeat("x", 48<<10), http.StatusRequestHeaderFieldsTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			g := gomega.NewWithT(t)
			conn, err := tls.Dial("tcp", running.GetAddress(), auth.ClientTLS(cluster.Roots, wire.StoreServerName(running.GetId())))
			g.Expect(err).To(gomega.Succeed())
			defer func() { _ = conn.Close() }()
			g.Expect(conn.SetDeadline(time.Now().Add(wire.StallTimeout))).To(gomega.Succeed())
			g.Expect(fmt.Fprintf(conn, "PUT /v1/blocks/job/0/0 HTTP/1.1\r\nHost: store\r\n%s\r\n\r\n", test.headers)).Error().To(gomega.Succeed())
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			g.Expect(err).To(gomega.Succeed())
			g.Expect(response).To(gomega.And(gomega.HaveHTTPStatus(test.status), gomega.HaveField("Close", true)))
		})
	}
}
