package controllers

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A pacer spaces out the writes of each object's status. The zero value is ready to use.
type pacer struct {
	mu        sync.Mutex
	writtenAt map[types.NamespacedName]time.Time
}

// wait returns how long it is until interval has passed since the last write, or 0.
func (p *pacer) wait(name types.NamespacedName, interval time.Duration, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.writtenAt[name].Add(interval).Sub(now), 0)
}

func (p *pacer) written(name types.NamespacedName, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writtenAt == nil {
		p.writtenAt = map[types.NamespacedName]time.Time{}
	}
	p.writtenAt[name] = now
}

func (p *pacer) forget(name types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.writtenAt, name)
}
