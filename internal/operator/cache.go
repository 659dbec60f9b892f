package operator

import (
	"context"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// abandonable lets a manager stop while its cache has yet to fill, as when the API is away or
// refuses a list. Left to itself, it spins for ever in that case.
func abandonable(term context.Context, newCache cache.NewCacheFunc) cache.NewCacheFunc {
	return func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		inner, err := newCache(config, options)
		return &abandonableCache{Cache: inner, term: term}, err
	}
}

type abandonableCache struct {
	cache.Cache
	term  context.Context
	asked atomic.Bool
}

// WaitForCacheSync releases its first caller, the manager, when the term ends. Controllers ask
// later and are told the truth, so none acts on a half-filled cache.
func (c *abandonableCache) WaitForCacheSync(ctx context.Context) bool {
	if c.asked.Swap(true) {
		return c.Cache.WaitForCacheSync(ctx)
	}
	return c.Cache.WaitForCacheSync(c.term) || c.term.Err() != nil
}
