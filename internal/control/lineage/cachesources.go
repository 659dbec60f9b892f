package lineage

import (
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// A command need not give the same output twice, so a Cache may have been made from another output
// of a step than the rest of the Job reads. Each Cache therefore records the digests of its sources,
// and is reused only while they agree with those behind the Job's other results.

// sources returns the digests of all the outputs that the stage's output descends from, by step.
func (s *stage) sources() map[v1alpha1.StepName]v1alpha1.Hash {
	all, visited := map[v1alpha1.StepName]v1alpha1.Hash{}, map[*stage]bool{}
	var visit func(*stage)
	visit = func(child *stage) {
		for _, parent := range child.parents {
			if visited[parent] {
				continue
			}
			if visited[parent] = true; !parent.spec.Relay {
				all[parent.last.Name] = parent.status.Output.Digest
			}
			if parent.status.Cached {
				maps.Copy(all, parent.status.Sources)
			} else {
				visit(parent)
			}
		}
	}
	visit(s)
	return all
}

// dropDisagreeingCache stops reusing the first Cache whose sources do not agree, and reports whether there was one.
func (g *graph) dropDisagreeingCache() bool {
	inUse := g.outputsInUse()
	// taken is the digest that an earlier Cache has for a stage that is not itself in use.
	taken := map[*stage]v1alpha1.Hash{}
	for _, s := range g.stages {
		if s.awaitedSource = nil; !s.status.Cached || !inUse[s] {
			continue
		}
		for _, source := range s.ancestors() {
			// If the Job that made the Cache fused this step into a later one, no digest was recorded. That counts as a mismatch.
			recorded := s.status.Sources[source.last.Name]
			digest, shared := taken[source]
			switch {
			case inUse[source] && source.ran():
				digest, shared = source.status.Output.Digest, true
			case inUse[source]:
				digest, shared, s.awaitedSource = recorded, true, source
			}
			if shared && (recorded == "" || recorded != digest) {
				s.stopReusing()
				return true
			}
			taken[source] = recorded
		}
	}
	return false
}

// outputsInUse returns the stages whose output is a result, or is read on the way to a result. A stage
// that has no key yet may turn out to be cached, so it does not count as a reader.
func (g *graph) outputsInUse() map[*stage]bool {
	inUse := map[*stage]bool{}
	for _, s := range slices.Backward(g.stages) {
		inUse[s] = s.isResult() || slices.ContainsFunc(s.readers, func(reader *stage) bool {
			return inUse[reader] && !reader.status.Cached && !reader.lacksKey()
		})
	}
	return inUse
}

// ancestors returns the stages that this one descends from, except relays.
func (s *stage) ancestors() (found []*stage) {
	leads := map[*stage]bool{s: true}
	for _, other := range slices.Backward(s.stages[:s.spec.ID]) {
		leads[other] = slices.ContainsFunc(other.readers, func(reader *stage) bool { return leads[reader] })
		if leads[other] && !other.spec.Relay {
			found = append(found, other)
		}
	}
	return found
}

// unconfirmedParent returns a parent whose reused Cache may yet be dropped, which would void all that read it.
func (s *stage) unconfirmedParent() *stage {
	return firstStage(s.parents, func(p *stage) bool { return p.awaitedSource != nil })
}
