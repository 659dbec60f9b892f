package lineage

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// keyed reports whether the stage is cached or has a descendant that is.
func (s *stage) keyed() bool {
	if s.isKeyed == nil {
		s.isKeyed = new(s.cached() || slices.ContainsFunc(s.readers, (*stage).keyed))
	}
	return *s.isKeyed
}

func (s *stage) scope() string {
	switch {
	case s.cached() && s.usesKey():
		return wire.CacheScopePrefix + s.status.Key
	case s.cachesByInput():
		return s.inputScope()
	}
	return string(s.Job.UID)
}

func (s *stage) lacksKey() bool { return s.keyed() && s.status.Key == "" }

// deriveKey sets the stage's key once its Probe and its parents' keys are known. It chains the keys of
// the stage's steps, so that a key does not depend on how steps are fused.
func (s *stage) deriveKey() {
	if !s.lacksKey() || slices.ContainsFunc(s.parents, (*stage).lacksKey) {
		return
	}
	var keys []string
	for _, parent := range s.parents {
		keys = append(keys, parent.status.Key)
	}
	if !s.spec.Relay {
		if s.status.Probe == nil {
			return
		}
		for _, name := range s.spec.Steps {
			keys = []string{stepKey(s.Job, s.Job.Spec.Step(name), *s.status.Probe, keys)}
		}
	}
	s.status.Key = keys[0]
}

// stepKey hashes all that decides a step's output. It leaves out where the output goes, and the pod's
// resources unless a variable shows them to the command.
func stepKey(job *v1alpha1.Job, step *v1alpha1.Step, probe v1alpha1.Probe, parents []string) string {
	pod, _ := podtemplate.ForStep(&job.Spec, step) // The planner has already accepted the template.
	if task := pod.Task(); !slices.ContainsFunc(task.Env, showsResources) {
		task.Resources = corev1.ResourceRequirements{}
	}
	spec := *step
	spec.Write, spec.Collect, spec.KeepOutput, spec.Cache, spec.PodFields = nil, false, false, nil, v1alpha1.PodFields{}
	spec.MaxFailedTasks, spec.Parallelism, spec.SlotsPerPod = nil, 0, 0
	if spec.Read == nil {
		probe.Fingerprint, probe.Content = "", ""
	}
	specJSON, _ := json.Marshal(spec) // API types always marshal.
	basis := fmt.Appendf(nil, "%q %q %s %q %q %q", job.Namespace, specJSON, pod.Hash(), probe.Image, probe.Fingerprint, parents)
	if probe.Content != "" || probe.Configuration != "" {
		basis = fmt.Appendf(basis, " %q %q", probe.Content, probe.Configuration)
	}
	if version := step.Shuffle.OrderVersion(); version > 0 {
		basis = fmt.Appendf(basis, " order %d", version)
	}
	basis = withFiles(basis, &job.Spec, step)
	return keyOf(withNeeds(withVariables(basis, &job.Spec, step), &job.Spec, step))
}

// withVariables adds the batch's variables that a step gets, if any, to what its key is made of.
func withVariables(basis []byte, job *v1alpha1.JobSpec, step *v1alpha1.Step) []byte {
	if variables := planner.VariablesOf(job, step); len(variables) > 0 {
		return fmt.Appendf(basis, " %q", variables)
	}
	return basis
}

func keyOf(basis []byte) string {
	sum := sha256.Sum256(basis)
	return hex.EncodeToString(sum[:16])
}

func showsResources(variable corev1.EnvVar) bool {
	return variable.ValueFrom != nil && variable.ValueFrom.ResourceFieldRef != nil
}

// reuseCache takes an earlier Job's output as the stage's own, and reports whether it did. It looks only
// once, in the decision that first knows the key.
func (s *stage) reuseCache() bool {
	if !s.cached() || !s.usesKey() || s.lacksKey() || s.before.Key != "" || s.cacheLookedUp {
		return false
	}
	s.cacheLookedUp = true
	if cache := s.liveCache(); cache != nil {
		s.status.Output, s.status.Sources, s.status.Cached = new(cache.Spec.Output), maps.Clone(cache.Spec.Sources), true
	}
	return s.status.Cached
}

// stopReusing makes the stage run like any other. If its inputs come out as the Cache's did, it still
// finds the Cache's blocks, and runs only the tasks that are missing.
func (s *stage) stopReusing() { s.status.Cached, s.status.Sources = false, nil }

func (s *stage) liveCache() *v1alpha1.Cache {
	for i := range s.Caches {
		if cache := &s.Caches[i]; cache.Name == s.status.Key && s.isLive(cache) {
			return cache
		}
	}
	return nil
}

func (g *graph) isLive(cache *v1alpha1.Cache) bool {
	return cache.DeletionTimestamp == nil && g.Now.Before(cache.Spec.Expires.Time)
}

func (s *stage) saveCache(bytes int64) {
	expires := metav1.NewTime(s.Now.Add(s.last.Cache.TTL.Duration))
	// Keep the expiry of a Cache that is replaced. Only expiry frees its blocks, so they would pile up otherwise.
	if earlier := s.liveCache(); earlier != nil && earlier.Spec.Expires.Before(&expires) {
		expires = earlier.Spec.Expires
	}
	s.putCache(s.status.Key, v1alpha1.CacheSpec{Output: *s.status.Output, Sources: s.sources(), Bytes: bytes, Expires: expires})
}

// expireCache marks a Cache, if there is one, as expired. That has it deleted with every block under its key.
func (s *stage) expireCache(cache *v1alpha1.Cache) {
	if cache != nil {
		void := cache.Spec.Output
		void.Digest = ""
		s.putCache(cache.Name, v1alpha1.CacheSpec{Per: cache.Spec.Per, Output: void, Expires: metav1.NewTime(s.Now)})
	}
}

func (s *stage) putCache(name string, spec v1alpha1.CacheSpec) {
	spec.Job, spec.Step = s.Job.Name, s.last.Name
	s.decision.Caches = append(s.decision.Caches, v1alpha1.Cache{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: s.Job.Namespace}, Spec: spec})
}
