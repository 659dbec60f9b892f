package lineage

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/podspec"
	"github.com/millrace-dev/millrace/internal/wire"
)

// keyed reports whether the stage is cached or has a descendant that is.
func (s *stage) keyed() bool {
	if s.isKeyed == nil {
		s.isKeyed = new(s.cached() || slices.ContainsFunc(s.readers, (*stage).keyed))
	}
	return *s.isKeyed
}

func (s *stage) scope() string {
	if s.cached() {
		return wire.CacheScopePrefix + s.status.Key
	}
	return string(s.Job.UID)
}

func (s *stage) probe() v1alpha1.Output { return s.builtin("probe") }

// deriveKey chains the keys of the stage's steps, so that a key does not depend on how they fuse.
func (s *stage) deriveKey() {
	if !s.keyed() || s.status.Key != "" || slices.ContainsFunc(s.parents, func(p *stage) bool { return p.status.Key == "" }) {
		return
	}
	var keys []string
	for _, parent := range s.parents {
		keys = append(keys, parent.status.Key)
	}
	if !s.spec.Relay {
		if !s.succeeded(v1alpha1.KindProbe, s.probe()) {
			return
		}
		image, fingerprint := v1alpha1.SplitProbe(s.current(v1alpha1.KindProbe, s.probe()).Status.Result)
		for _, name := range s.spec.Steps {
			keys = []string{stepKey(s.Job, s.Job.Spec.Step(name), image, fingerprint, keys)}
		}
	}
	s.status.Key = keys[0]
}

// stepKey leaves out what cannot change the output: where it goes, and what its pod may use.
func stepKey(job *v1alpha1.Job, step *v1alpha1.Step, image, fingerprint string, parents []string) string {
	pod, _ := podspec.ForStep(&job.Spec, step) // It has been planned.
	pod.Task().Resources = corev1.ResourceRequirements{}
	spec := *step
	spec.Write, spec.Collect, spec.Cache, spec.PodFields = nil, false, nil, v1alpha1.PodFields{}
	if spec.Read == nil {
		fingerprint = ""
	}
	specJSON, _ := json.Marshal(spec) // API types always marshal.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s %q %q %q", job.Namespace, specJSON, pod.Hash(), image, fingerprint, parents))
	return hex.EncodeToString(sum[:16])
}

// reuseCache takes an earlier Job's output as the stage's own, at the moment that its key is known.
func (s *stage) reuseCache() bool {
	if !s.cached() || s.status.Key == "" || s.before.Key != "" || s.lookedUp {
		return false
	}
	s.lookedUp = true
	for _, cache := range s.Caches {
		if cache.Name == s.status.Key && cache.DeletionTimestamp == nil && s.Now.Before(cache.Spec.Expires.Time) {
			s.status.Output, s.status.Reused = new(cache.Spec.Output), true
		}
	}
	return s.status.Reused
}

func (s *stage) publishCache(bytes int64) {
	s.decision.Caches = append(s.decision.Caches, v1alpha1.Cache{
		ObjectMeta: metav1.ObjectMeta{Name: s.status.Key, Namespace: s.Job.Namespace},
		Spec: v1alpha1.CacheSpec{
			Job: s.Job.Name, Step: s.last.Name, Output: *s.status.Output, Bytes: bytes,
			Expires: metav1.NewTime(s.Now.Add(s.last.Cache.TTL.Duration)),
		},
	})
}

// changedSinceProbe guards a cache against files that changed between its key and their listing.
func (s *stage) changedSinceProbe() bool {
	if !s.keyed() || !s.reads() || s.status.Survey == nil {
		return false
	}
	probe, survey := s.current(v1alpha1.KindProbe, s.probe()), s.current(v1alpha1.KindSurvey, s.status.Survey.Output)
	if probe == nil || survey == nil || survey.Status.Result == "" {
		return false
	}
	_, fingerprint := v1alpha1.SplitProbe(probe.Status.Result)
	return survey.Status.Result != fingerprint
}
