package simulation

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func throughCache() v1alpha1.JobSpec {
	return jobOf(read("source"), cached(shuffled("kept", 2, "source")), written(from("last", "kept")))
}

func TestCacheKey(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scenario, *v1alpha1.JobSpec)
		hit    bool
	}{
		"the same job":        {func(*scenario, *v1alpha1.JobSpec) {}, true},
		"another reader":      {func(_ *scenario, spec *v1alpha1.JobSpec) { spec.Steps[2].Command = []string{"other"} }, true},
		"other parallelism":   {func(_ *scenario, spec *v1alpha1.JobSpec) { spec.Parallelism = 1 }, true},
		"other resources":     {func(_ *scenario, spec *v1alpha1.JobSpec) { withMemoryTiers(spec, "2Gi") }, true},
		"another ttl":         {func(_ *scenario, spec *v1alpha1.JobSpec) { spec.Steps[1].Cache.TTL.Duration *= 2 }, true},
		"a touched file":      {func(s *scenario, _ *v1alpha1.JobSpec) { s.replaceContent(s.content) }, true},
		"an operator restart": {func(s *scenario, _ *v1alpha1.JobSpec) { s.restartOperator(time.Second) }, true},

		"another command":          {func(_ *scenario, spec *v1alpha1.JobSpec) { spec.Steps[1].Command = []string{"other"} }, false},
		"another parent's command": {func(_ *scenario, spec *v1alpha1.JobSpec) { spec.Steps[0].Command = []string{"other"} }, false},
		"another environment":      {func(_ *scenario, spec *v1alpha1.JobSpec) { spec.Env = []corev1.EnvVar{{Name: "A"}} }, false},
		"a tag that has moved":     {func(s *scenario, _ *v1alpha1.JobSpec) { s.moveTag() }, false},
		"changed files":            {func(s *scenario, _ *v1alpha1.JobSpec) { s.putFile("f0", false) }, false},
		"an edited ConfigMap":      {func(s *scenario, _ *v1alpha1.JobSpec) { s.editConfigMap() }, false},
		"other content":            {func(s *scenario, _ *v1alpha1.JobSpec) { s.replaceContent(1) }, false},
		"expiry":                   {func(s *scenario, _ *v1alpha1.JobSpec) { s.runFor(11 * time.Minute) }, false},
	} {
		play(t, name, func(s *scenario) {
			s.succeeds(s.start(configured(throughCache())))
			spec := configured(throughCache())
			test.change(s, &spec)
			second := s.succeeds(s.start(spec))
			if !test.hit {
				s.ran(second, "kept", 1, 1)
				return
			}
			s.ran(second, "source")
			s.ran(second, "kept")
			s.equal("phases", []v1alpha1.Phase{s.stage(second, 0).Phase, s.stage(second, 1).Phase}, []v1alpha1.Phase{"Skipped", "Skipped"})
		})
	}
	play(t, "another namespace", func(s *scenario) {
		s.succeeds(s.start(throughCache()))
		s.ran(s.succeeds(s.submit("two", throughCache())), "kept", 1, 1)
	})
	play(t, "files that change between the key and the listing fill no cache", func(s *scenario) {
		s.gate = func(a *attempt) bool { return a.work.GetKind() == wire.Kind_KIND_SURVEY }
		j := s.start(throughCache())
		s.await("the listing begins", func() bool { return slices.ContainsFunc(s.launches, s.gate) })
		s.putFile("f0", false)
		s.gate = nil
		s.succeeds(j)
		s.equal("caches", len(s.api.caches), 0)
	})
	play(t, "a read with a broadcast finds its key before either runs", func(s *scenario) {
		source := cached(read("source"))
		source.Broadcast = []v1alpha1.StepName{"table"}
		s.ran(s.succeeds(s.start(jobOf(count("table", 1), source))), "table", 1)
	})
}

func TestCacheRecovery(t *testing.T) {
	play(t, "a skipped stage wakes, and rebuilds only the part that was lost", func(s *scenario) {
		s.damage(s.succeeds(s.start(throughCache())), 1, 1)
		second := s.succeeds(s.start(throughCache()))
		s.ran(second, "kept", 0, 1)
		s.ran(second, "last", 1, 1)
	})
	play(t, "a cache is rebuilt whole if its parent comes out differently", func(s *scenario) {
		s.commands["source"] = command{unrepeatable: true}
		s.lose(s.succeeds(s.start(throughCache())), 1, 1)
		s.ran(s.succeeds(s.start(throughCache())), "kept", 1, 1)
	})
	play(t, "lost output below a cache is rebuilt from it, on its node, and nothing above it", func(s *scenario) {
		s.hold("last")
		j := s.start(jobOf(count("source", 2), cached(shuffled("kept", 2, "source")), from("map", "kept"), shuffled("last", 1, "map")))
		s.running("last", 0)
		s.lose(j, 0, 0)
		s.hold("map")
		s.lose(j, 2, 1)
		holder, _ := s.locate(j, 1, 1)
		s.equal("the node", s.running("map", 1).node.name, holder.node.name)
		clear(s.holds)
		s.ran(s.succeeds(j), "source", 1, 1)
		s.ran(j, "map", 1, 2)
	})
	play(t, "a restart does not wake what a cache has skipped", func(s *scenario) {
		s.succeeds(s.start(throughCache()))
		s.hold("last")
		second := s.start(throughCache())
		s.running("last", 0)
		s.restartOperator(time.Second)
		s.runFor(time.Minute)
		s.release("last")
		s.succeeds(second)
		s.equal("a listing", v1alpha1.LatestTaskSet(s.api.sets[1], 0, v1alpha1.KindSurvey) != nil, false)
	})
}

func TestCacheAgreesWithTheRestOfTheJob(t *testing.T) {
	source, middle := count("source", 2), shuffled("middle", 2, "source")
	kept, beside := written(cached(shuffled("kept", 2, "middle"))), written(cached(shuffled("beside", 2, "source")))
	collected := source
	collected.Collect = true
	for name, steps := range map[string][]step{
		"its write":      {written(source), middle, kept},
		"its collect":    {collected, middle, kept},
		"another reader": {source, middle, kept, written(from("other", "source"))},
		"a join":         {source, middle, kept, written(shuffled("both", 2, "kept", "source"))},
	} {
		play(t, "a source that runs again for "+name+", and differs, refreshes the cache", func(s *scenario) {
			s.commands["source"] = command{unrepeatable: true}
			s.succeeds(s.start(jobOf(steps...)))
			expires := s.api.caches[0].Spec.Expires
			spec := jobOf(steps...)
			spec.Retry.MaxStageAttempts = 1
			s.ran(s.succeeds(s.start(spec)), "kept", 1, 1)
			s.equal("the expiry", s.api.caches[0].Spec.Expires, expires)
		})
		play(t, "a source that runs again for "+name+", to the same output, wakes nothing else", func(s *scenario) {
			s.succeeds(s.start(jobOf(steps...)))
			second := s.succeeds(s.start(jobOf(steps...)))
			s.ran(second, "source", 1, 1)
			s.ran(second, "middle")
			s.ran(second, "kept")
		})
	}
	play(t, "two caches from different runs of one source are not used together", func(s *scenario) {
		s.commands["source"] = command{unrepeatable: true}
		s.succeeds(s.start(jobOf(source, middle, kept)))
		s.succeeds(s.start(jobOf(source, beside)))
		s.ran(s.succeeds(s.start(jobOf(source, middle, kept, beside))), "source", 1, 1)
	})
	play(t, "two caches from one run of a source are", func(s *scenario) {
		s.commands["source"] = command{unrepeatable: true}
		s.succeeds(s.start(jobOf(source, middle, kept, beside)))
		s.ran(s.succeeds(s.start(jobOf(source, middle, kept, beside))), "source")
	})
	play(t, "a source that was fused into the cached step leaves nothing to compare", func(s *scenario) {
		s.commands["source"] = command{unrepeatable: true}
		fused := written(cached(from("kept", "source")))
		s.succeeds(s.start(jobOf(source, fused)))
		s.ran(s.succeeds(s.start(jobOf(written(source), fused))), "kept", 1, 1)
	})
	play(t, "a Cache that names no sources is reused where nothing else needs them", func(s *scenario) {
		s.succeeds(s.start(jobOf(cached(source), middle, kept)))
		for i := range s.api.caches {
			s.api.caches[i].Spec.Sources = nil
		}
		second := s.succeeds(s.start(jobOf(cached(source), middle, kept)))
		s.ran(second, "middle")
		s.ran(second, "kept")
	})
}

func TestCacheByInput(t *testing.T) {
	byInput := cached(read("work"))
	byInput.Cache.Per = v1alpha1.PerInput
	spec := jobOf(byInput, written(shuffled("last", 2, "work")))
	play(t, "it serves from a failed Job that is gone, at other indexes, and a hit renews the ttl", func(s *scenario) {
		s.deleteJob(s.fails(s.startDoomed(spec, "work", "f1")))
		clear(s.commands)
		s.runFor(6 * time.Minute)
		s.putFile("e", false)
		s.ran(s.succeeds(s.start(spec)), "work", 1, 0, 1)
		s.runFor(6 * time.Minute)
		s.ran(s.succeeds(s.start(spec)), "work")
		s.runFor(11 * time.Minute)
		s.equal("caches", len(s.api.caches), 0)
	})
	play(t, "a successor that keeps tasks leaves their blocks in it", func(s *scenario) {
		s.succeeds(s.resume(s.fails(s.startDoomed(spec, "last", partition(0))), func(spec *v1alpha1.JobSpec) {
			spec.Steps[0].Command, spec.Resume.Keep = []string{"changed"}, []v1alpha1.StepName{"work"}
		}))
		s.runFor(time.Minute)
		s.ran(s.succeeds(s.start(spec)), "work")
	})
}
