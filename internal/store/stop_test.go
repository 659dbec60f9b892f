package store_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/store"
)

// Each upload and each move keeps a transient file until it ends, so none is left only if Run has waited for all.
func TestAStoreThatHasStoppedIsDoneWithItsDisk(t *testing.T) {
	t.Parallel()
	const atOnce = 16
	for name, begin := range map[string]func(s *session, index int){
		"uploads": func(s *session, index int) {
			call := s.client.NewCall(s.t.Context(), s.store)
			rest, sender := io.Pipe()
			s.t.Cleanup(func() { _ = sender.Close() })
			go func() {
				defer call.Close()
				_ = call.Send(http.MethodPut, fmt.Sprint("/v1/blocks/job/7/", index), io.MultiReader(io.LimitReader(rand.Reader, 2*ownFileBytes), rest))
			}()
		},
		"moves": func(s *session, index int) {
			silent, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
			s.Expect(err).To(gomega.Succeed())
			s.t.Cleanup(func() { _ = silent.Close() })
			from := &wire.Store{Id: fmt.Sprint("silent", index), Address: silent.Addr().String()}
			s.order(&wire.StoreOrder{Order: &wire.StoreOrder_Move{Move: &wire.Move{Id: uint64(index), From: from, Series: "job"}}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t, 1<<30)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			left := make(chan []string, 1)
			go func() {
				if err := store.Run(ctx, o.config); err != nil {
					t.Error(err)
				}
				left <- o.files("transient/*")
			}()
			s := o.accept()
			for index := range atOnce {
				begin(s, index)
			}
			o.Eventually(o.files).WithArguments("transient/*").Should(gomega.HaveLen(atOnce))
			stop()
			o.Expect(<-left).To(gomega.BeEmpty())
		})
	}
}
