package preauth_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/preauth"
)

func TestTheHTTPServerRefusesOversizedHeaders(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewUnstartedServer(nil)
	server.Config, server.Listener = preauth.HTTPServer(http.NotFoundHandler()), preauth.NewLimiter(2).Listener(server.Listener)
	server.Start()
	defer server.Close()
	for size, want := range map[int]int{16 << 10: http.StatusNotFound, 40 << 10: http.StatusRequestHeaderFieldsTooLarge} {
		g.Expect(server.Client().Get(server.URL + "/" + strings.Repeat("x", size))).To(HaveHTTPStatus(want))
	}
}
