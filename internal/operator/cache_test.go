package operator

import (
	"context"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// neverFilled is a cache that ends the term as soon as the manager waits for it to fill.
type neverFilled struct {
	cache.Cache
	endTerm func()
}

func (c neverFilled) WaitForCacheSync(ctx context.Context) bool {
	c.endTerm()
	<-ctx.Done()
	return false
}

func TestTermEndsThoughItsCacheNeverFills(t *testing.T) {
	g := gomega.NewWithT(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	mgr, err := manager.New(&rest.Config{Host: "127.0.0.1:0"}, manager.Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		NewCache: stoppable(ctx, func(config *rest.Config, options cache.Options) (cache.Cache, error) {
			inner, err := cache.New(config, options)
			return neverFilled{inner, cancel}, err
		}),
	})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	g.Eventually(ended, time.Minute).Should(gomega.Receive())
}
