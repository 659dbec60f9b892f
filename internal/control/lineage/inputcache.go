package lineage

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// With cache.per: Input, each Job has a Cache of its own for the step, from before its first task. Its Reuse moves
// the blocks that it needs there from the Caches of earlier Jobs. So a hit lives as long as the new Cache, a block
// that no Job asks for expires with the old one, and what a failed Job has finished is found too.

// maxCachesSearched keeps a Reuse's TaskSet small. Older Caches than these are not searched.
const maxCachesSearched = 1000

func (s *stage) cachesByInput() bool { return s.perInput() && s.status.Uncached == "" }

// inputKey identifies the stage's steps and pods, whichever files or items they are given.
func (s *stage) inputKey() string {
	basis := fmt.Appendf(nil, "%q %q %q", s.Job.Namespace, wire.ImageDigest(s.status.Probe.Image), s.status.Probe.Configuration)
	for _, name := range s.spec.Steps {
		step := *s.Job.Spec.Step(name)
		step.Items = nil
		basis = withVariables(fmt.Appendf(basis, " %q", essenceOf(&s.Job.Spec, &step)), &s.Job.Spec, s.Job.Spec.Step(name))
	}
	return keyOf(basis)
}

func (s *stage) inputScope() string {
	return wire.FamilyScope(s.inputKey(), string(hash(fmt.Appendf(nil, "%s %d", s.Job.UID, s.spec.ID))))
}

// inputCaches returns the live Caches of the stage's key: this Job's own, or nil, and those of other Jobs.
func (s *stage) inputCaches() (own *v1alpha1.Cache, others []*v1alpha1.Cache) {
	scope := s.status.Output.Scope
	for i := range s.Caches {
		switch cache := &s.Caches[i]; {
		case !s.isLive(cache) || wire.Family(cache.Spec.Output.Scope) != wire.Family(scope):
		case cache.Spec.Output.Scope == scope:
			own = cache
		default:
			others = append(others, cache)
		}
	}
	return own, others
}

// inputCachesToSearch returns other Jobs' Caches of the stage's key, the latest to expire first.
func (s *stage) inputCachesToSearch() []*v1alpha1.Cache {
	if !s.cachesByInput() {
		return nil
	}
	_, others := s.inputCaches()
	slices.SortFunc(others, func(a, b *v1alpha1.Cache) int {
		if order := b.Spec.Expires.Compare(a.Spec.Expires.Time); order != 0 {
			return order
		}
		return strings.Compare(a.Name, b.Name)
	})
	return others[:min(len(others), maxCachesSearched)]
}

// tendInputCaches keeps the stage's own Cache alive while it runs, and expires those that its Reuse has emptied.
func (s *stage) tendInputCaches() {
	if !s.cachesByInput() || s.status.Output == nil {
		return
	}
	own, others := s.inputCaches()
	if !s.ran() && (own == nil || own.Spec.Output.Inputs != s.status.Output.Inputs || own.Spec.Expires.Sub(s.Now) < s.last.Cache.TTL.Duration/2) {
		s.saveInputCache()
	}
	if s.reuse().Tasks == "" || !s.Stores.Settled() {
		return
	}
	for _, cache := range others {
		if output := cache.Spec.Output; s.Stores.Blocks().Summary(tracker.Of(output)).Blocks == 0 && !s.Stores.InUse(output.Scope) {
			s.expireCache(cache)
		}
	}
}

func (s *stage) saveInputCache() {
	output := *s.status.Output
	output.Absent = "" // It would be as large as the Job's input, and a search has no use for it.
	name := strings.ReplaceAll(strings.TrimPrefix(output.Scope, wire.CacheScopePrefix), "_", "-")
	s.putCache(name, v1alpha1.CacheSpec{
		Per: v1alpha1.PerInput, Output: output, Bytes: s.Stores.Blocks().Summary(tracker.Of(output)).Bytes,
		Expires: metav1.NewTime(s.Now.Add(s.last.Cache.TTL.Duration)),
	})
}
