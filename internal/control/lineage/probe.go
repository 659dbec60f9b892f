package lineage

import (
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A key holds what one pod saw at one moment. A task that sees something else stores nothing and
// fails its TaskSet. Its stage, and those that read it, then start again as if they had no cache:
// another Probe would not help where nodes differ.

func (s *stage) probe() v1alpha1.Output { return s.builtin("probe") }

// recordProbe keeps what the Probe found where the driver can tell the stage's tasks of it.
func (s *stage) recordProbe() {
	if s.status.Probe == nil && s.succeeded(v1alpha1.KindProbe, s.probe()) {
		s.status.Probe = new(v1alpha1.ParseProbe(s.current(v1alpha1.KindProbe, s.probe()).Status.Result))
	}
}

func notAsProbed(set v1alpha1.TaskSet) bool {
	return set.Status.Failure != nil && set.Status.Failure.Reason == wire.ReasonNotAsProbed
}

// usesKey reports whether the stage's output is named after its key.
func (s *stage) usesKey() bool { return s.keyed() && s.status.Uncached == "" }

// leaveStaleKey stops the use of a key that does not describe the stage's work, or its parents'.
func (s *stage) leaveStaleKey() {
	if !s.usesKey() {
		return
	}
	if i := slices.IndexFunc(s.sets, notAsProbed); i >= 0 {
		s.status.Uncached = s.sets[i].Status.Failure.Message
		if s.sets[i].Spec.Kind == v1alpha1.KindProbe {
			s.expireCache() // Blocks have been stored under the key by now.
		}
	} else if i := slices.IndexFunc(s.parents, func(p *stage) bool { return !p.usesKey() }); i >= 0 {
		s.status.Uncached = s.parents[i].status.Uncached
		s.stopReusing()
	}
}

// recheck returns the second Probe that must succeed before the stage's output counts, if every task
// has and there is one. The tasks cannot tell a file from a copy of other content with its size and time.
func (s *stage) recheck() (order v1alpha1.Output, due bool) {
	output := s.status.Output
	if !s.usesKey() || s.status.Probe == nil || s.status.Probe.Content == "" || output == nil {
		return order, false
	}
	held, complete := s.complete(v1alpha1.KindRun, *output)
	order = s.builtin(fmt.Sprintf("recheck %s %d", output.Inputs, held.Digest))
	return order, complete && !s.succeeded(v1alpha1.KindProbe, order)
}
