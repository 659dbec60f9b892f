package runner

import (
	"sync"
	"time"
)

// attemptClock times an attempt. It stands still while the attempt waits for a resident command to load.
type attemptClock struct {
	// onLoading, if set, is called when loading begins, which the operator must not take for the attempt's own time.
	onLoading func()

	mu sync.Mutex
	// started is moved later by the time that loading took. loadingSince is zero unless it goes on.
	started, loadingSince time.Time
}

func (c *attemptClock) setLoading(loading bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.loadingSince.IsZero() {
		c.started, c.loadingSince = c.started.Add(time.Since(c.loadingSince)), time.Time{}
	}
	if loading {
		if c.loadingSince = time.Now(); c.onLoading != nil {
			c.onLoading()
		}
	}
}

// read returns the attempt's own time and, while its command is loading, for how long that has been.
func (c *attemptClock) read() (elapsed, loading time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loadingSince.IsZero() {
		return time.Since(c.started), 0
	}
	return c.loadingSince.Sub(c.started), max(time.Since(c.loadingSince), time.Millisecond)
}

// afterFunc calls do once the clock has passed limit, unless stop is called first.
func (c *attemptClock) afterFunc(limit time.Duration, do func()) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for elapsed, _ := c.read(); elapsed < limit; elapsed, _ = c.read() {
			select {
			case <-stopped:
				return
			case <-time.After(max(limit-elapsed, time.Millisecond)):
			}
		}
		do()
	}()
	return sync.OnceFunc(func() { close(stopped) })
}
