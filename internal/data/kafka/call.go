package kafka

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// grace is how long a hindrance goes unreported. A leader that moves or a stale connection takes less.
	grace = time.Second
	// silenceGrace is the same for a broker that says nothing, which a healthy one may do for fetchWait.
	silenceGrace = grace + fetchWait

	minBackoff = 5 * time.Millisecond
	maxBackoff = time.Second
)

// A call is one use of a Topic's method. It knows what that is waiting for.
type call struct {
	*Topic
	ctx    context.Context
	waited *atomic.Int64
	// client is that of the latest try, and may be used only during it.
	client *client

	// hinderedSince is zero unless the last try failed.
	hinderedSince time.Time
	backoff       time.Duration

	mu       sync.Mutex
	reported hindrance
}

func (t *Topic) newCall(ctx context.Context) *call {
	return &call{Topic: t, ctx: ctx, waited: new(atomic.Int64)}
}

// retry runs try, each time with a fresh layout, until it gives something other than a hindrance.
// id is the topic's, or empty if that is not known.
func (c *call) retry(id string, try func(layout) error) error {
	defer c.progressed()
	for c.ctx.Err() == nil {
		err := c.withLayout(id, func(l layout) error {
			id = cmp.Or(id, l.hexID()) // The topic must at least stay the same one from here on.
			return try(l)
		})
		h, hindered := errors.AsType[hindrance](err)
		switch {
		case !hindered:
			return err
		case c.ctx.Err() != nil:
			continue
		case c.hinderedSince.IsZero():
			c.hinderedSince = time.Now()
		case time.Since(c.hinderedSince) < grace:
		case h.reason == wire.ReasonUnknownTopic && !c.awaitTopic:
			// This too gets its grace, as a broker may not yet have heard of a new topic.
			return wire.Fatalf(wire.ReasonNoInput, "%s", h.message)
		default:
			c.mu.Lock()
			c.report(h)
			c.mu.Unlock()
		}
		c.backoff = min(max(2*c.backoff, minBackoff), maxBackoff)
		c.sleep(c.backoff)
	}
	return context.Cause(c.ctx)
}

// progressed ends any wait.
func (c *call) progressed() {
	c.hinderedSince, c.backoff = time.Time{}, 0
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report(hindrance{})
}

// report needs c.mu.
func (c *call) report(h hindrance) {
	if h == c.reported {
		return
	}
	if c.reported = h; h == (hindrance{}) {
		c.obstacle(nil)
	} else {
		c.obstacle(&wire.Failure{Reason: h.reason, Message: h.message})
	}
}

func (c *call) sleep(d time.Duration) {
	start := time.Now()
	select {
	case <-time.After(d):
	case <-c.ctx.Done():
	}
	c.waited.Add(int64(time.Since(start)))
}

// await runs something that blocks on a broker. It reports a silent one long before that times out.
func (c *call) await(address string, blocking func()) {
	start, over := time.Now(), false
	timer := time.AfterFunc(c.clients.silenceGrace, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !over && c.reported == (hindrance{}) {
			c.report(unreachable(address, causeSilent))
		}
	})
	blocking()
	if !timer.Stop() {
		c.mu.Lock()
		over = true
		c.mu.Unlock()
	}
	c.waited.Add(int64(time.Since(start)))
}
