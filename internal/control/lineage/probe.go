package lineage

import (
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A cache key includes what the Probe's pod saw at one moment: its image, configuration and input files.
// A task that sees something else stores nothing and fails its TaskSet. The stage and its readers then
// start again without a cache. Another Probe would not help, since nodes may differ from each other.

func (s *stage) outputOfProbe() v1alpha1.Output { return s.outputOfBuiltin("probe") }

// recordProbe copies the Probe's result to the stage's status, from which the coordinator passes it to the tasks.
func (s *stage) recordProbe() {
	if s.status.Probe == nil && s.succeeded(v1alpha1.KindProbe, s.outputOfProbe()) {
		s.status.Probe = new(v1alpha1.ParseProbe(s.current(v1alpha1.KindProbe, s.outputOfProbe()).Status.Result))
	}
}

func notAsProbed(set v1alpha1.TaskSet) bool {
	return set.Status.Failure != nil && set.Status.Failure.Reason == wire.ReasonNotAsProbed
}

// usesKey reports whether the stage's output is named after its key.
func (s *stage) usesKey() bool { return s.keyed() && s.status.Uncached == "" }

// lacksProbe reports whether a stage has yet to find out what its pods are, though no key of a whole step needs that.
func (s *stage) lacksProbe() bool {
	return s.status.Probe == nil && (s.perInput() || (s.spec.Earlier.Usable() && s.spec.Earlier.Pod != nil))
}

// dropStaleKey stops using the key if it does not describe the output, in this stage or a parent: if a task found
// that the key no longer matches, or the stage takes over tasks that ran under another.
func (s *stage) dropStaleKey() {
	if !s.usesKey() && !s.cachesByInput() {
		return
	}
	if i := slices.IndexFunc(s.sets, notAsProbed); i >= 0 {
		s.status.Uncached = s.sets[i].Status.Failure.Message
		if s.sets[i].Spec.Kind == v1alpha1.KindProbe {
			s.expireCache(s.liveCache()) // The second Probe failed, so blocks are already stored under the stale key.
		}
	} else if parent := firstStage(s.parents, func(p *stage) bool { return !p.usesKey() }); parent != nil && s.keyed() {
		s.status.Uncached = parent.status.Uncached
		s.stopReusing()
	} else if s.resumesOutsideCache() {
		s.status.Uncached = "it takes over tasks that did not run under its cache key"
	}
}

// recheck names the second Probe, and reports whether it is due: every task has succeeded, but the output
// does not count until the input on volumes is hashed again. Tasks compare only sizes and times, so they
// would miss a file that was replaced with both kept.
func (s *stage) recheck() (probe v1alpha1.Output, due bool) {
	output := s.status.Output
	if !s.usesKey() || s.status.Probe == nil || s.status.Probe.Content == "" || output == nil {
		return probe, false
	}
	held, complete := s.complete(v1alpha1.KindRun, s.withAbsent())
	probe = s.outputOfBuiltin(fmt.Sprintf("recheck %s %d", output.Inputs, held.Digest))
	return probe, complete && !s.succeeded(v1alpha1.KindProbe, probe)
}
