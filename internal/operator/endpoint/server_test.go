package endpoint

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/protocol/preauth"
)

// slowAPI answers nothing until its caller leaves.
type slowAPI struct{ client.Reader }

func (slowAPI) Get(ctx context.Context, _ client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestMadeUpSecretsCauseFewLookUpsAndKeepNoTicketOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := ticketOfAge(0)
		handler := (&Server{Cached: api, Uncached: slowAPI{}, Preauth: preauth.NewLimiter(1)}).Handler()
		ask := func(ctx context.Context, secret string) int {
			request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, JobPath("ns", "job", "uid")+"logs", nil), httptest.NewRecorder()
			request.Header.Set(SecretHeader, secret)
			handler.ServeHTTP(response, request)
			return response.Code
		}
		for range maxLookUps {
			go ask(t.Context(), "made up")
		}
		synctest.Wait()
		g := NewWithT(t)
		g.Expect(ask(t.Context(), "made up")).To(Equal(http.StatusTooManyRequests))

		left, leave := context.WithCancel(t.Context())
		leave()
		g.Expect(ask(left, "secret")).To(Equal(http.StatusServiceUnavailable), "it gets as far as asking for its Job")
	})
}
