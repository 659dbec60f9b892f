package operator

import (
	"context"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// stoppable lets a manager stop before its cache has filled, as when the API server is down or
// refuses a list. With a plain cache, a manager that is stopped at that point spins for ever.
func stoppable(term context.Context, newCache cache.NewCacheFunc) cache.NewCacheFunc {
	return func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		inner, err := newCache(config, options)
		return &stoppableCache{Cache: inner, term: term}, err
	}
}

type stoppableCache struct {
	cache.Cache
	term   context.Context
	called atomic.Bool
}

// WaitForCacheSync reports success to its first caller, the manager, once the term has ended. Later callers
// are controllers, which get the real answer so that they never act on a half-filled cache.
func (c *stoppableCache) WaitForCacheSync(ctx context.Context) bool {
	if c.called.Swap(true) {
		return c.Cache.WaitForCacheSync(ctx)
	}
	return c.Cache.WaitForCacheSync(c.term) || c.term.Err() != nil
}
