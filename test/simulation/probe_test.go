package simulation

import (
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// surroundings are two things outside a Job's spec that change what its commands give.
type surroundings struct {
	// configuration is the version of a ConfigMap, and content that of the input's bytes.
	configuration, content uint64
}

func configured(spec v1alpha1.JobSpec) v1alpha1.JobSpec {
	spec.Env = []corev1.EnvVar{{Name: "RATE", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Key: "rate"}}}}
	return spec
}

// changeUnderKey may undo an earlier change, after which a Cache that took in the other version would be hit.
func (w *world) changeUnderKey() {
	pick(w, (*world).moveTag, (*world).editConfigMap, func(w *world) { w.replaceContent(w.next()) })(w)
}

func (w *world) moveTag() {
	w.image ^= 1
	w.noteChange("the tag moves")
}

func (w *world) editConfigMap() {
	w.configuration ^= 1
	w.noteChange("the ConfigMap is edited")
}

func (w *world) replaceContent(version uint64) {
	w.content = version
	w.touches++
	w.noteChange("a file is replaced, with its size and time kept")
}

func (w *world) noteChange(what string) {
	w.note("%s", what)
	w.jobsAtLastChange, w.lastChange = len(w.jobs), w.clock
	for _, j := range w.jobs {
		j.disturbed = j.disturbed || !j.status.Phase.Finished() || slices.ContainsFunc(w.pods, func(p *pod) bool { return p.job == j && len(p.running) > 0 })
	}
}

func (a *attempt) probe(result *wire.Result) {
	w := a.world
	if a.work.GetRead() != nil {
		result.Fingerprint, result.Content, result.Touched = fingerprint(w.files()), mix(w.content), mix(w.touches)
	}
	if a.work.GetConfiguration() != nil {
		result.Configuration = mix(w.configuration)
	}
}

// checkProbe fails where a runner would.
func (a *attempt) checkProbe() *wire.Failure {
	probed, found := a.work.GetProbed(), &wire.Result{}
	if probed == nil {
		return nil
	}
	a.probe(found)
	var err error
	switch kind, sameListing := a.work.GetKind(), found.GetFingerprint() == probed.GetFingerprint(); {
	case kind == wire.Kind_KIND_RUN:
		err = probed.CheckPod(a.task.GetImage(), found.GetConfiguration())
	case kind == wire.Kind_KIND_SURVEY && !sameListing && probed.GetFingerprint() != 0, kind == wire.Kind_KIND_PROBE && sameListing && found.GetContent() != probed.GetContent():
		err = wire.ErrFilesChanged
	}
	failure, _ := errors.AsType[*wire.Failure](err)
	return failure
}

// isStale reports whether a command saw what none of the job's could have.
func (w *world) isStale(j *job, o *origin) bool {
	configures := slices.ContainsFunc(j.spec.Env, func(v corev1.EnvVar) bool { return v.ValueFrom != nil })
	// A successor tells files apart by size and time, unless it reads by input.
	seesContent := o.file.name != "" && (j.resumes == nil || o.file.content != 0)
	otherPod := o.image != w.image || (configures && o.configuration != w.configuration)
	return j.mstream == nil && j.number >= w.jobsAtLastChange && ((otherPod && !j.mayMixPods()) || (seesContent && o.content != w.content))
}

func TestKeyGoesStaleInMidJob(t *testing.T) {
	toggleContent := func(w *world) { w.replaceContent(w.content ^ 1) }
	for name, test := range map[string]struct {
		change     func(*world)
		step, says string
	}{
		"a ConfigMap under the cached step": {(*world).editConfigMap, "kept", "a ConfigMap or Secret"},
		"a ConfigMap under its parent":      {(*world).editConfigMap, "source", "a ConfigMap or Secret"},
		"another image in a new pod":        {(*world).moveTag, "kept", "its pod has the image"},
		"a file's content":                  {toggleContent, "source", "its input files changed"},
	} {
		spec := configured(throughCache())
		spec.Retry = v1alpha1.Retry{MaxAttempts: 1, MaxStageAttempts: 1}
		disturbed := func(s *scenario) {
			s.hold(test.step)
			j := s.start(spec)
			s.await("a task is held", func() bool {
				return slices.ContainsFunc(s.launches, func(a *attempt) bool { return a.job == j && s.isHeld(a) })
			})
			test.change(s.world)
			for _, p := range s.pods {
				if p.job == j && p.started && !p.ended && p.image != s.image {
					p.die(interruption("the pod is replaced"))
				}
			}
			s.release(test.step)
			status := s.stage(s.succeeds(j), 1)
			s.equal("the reason", status.Reason, "Uncached")
			s.equal(status.Message, strings.Contains(status.Message, test.says), true)
			test.change(s.world)
		}
		play(t, name+" fills no cache", func(s *scenario) {
			disturbed(s)
			s.equal("caches", len(s.api.caches), 0)
			s.ran(s.succeeds(s.start(spec)), "kept", 1, 1)
		})
		play(t, name+" mends no cache", func(s *scenario) {
			s.lose(s.succeeds(s.start(spec)), 1, 1)
			disturbed(s)
			s.succeeds(s.start(spec))
		})
	}
	play(t, "what is mended from a replaced file goes with its Cache", func(s *scenario) {
		spec := jobOf(cached(read("source")), written(from("last", "source")))
		s.lose(s.succeeds(s.start(spec)), 0, 0)
		s.hold("source")
		j := s.start(spec)
		s.running("source", 0)
		toggleContent(s.world)
		s.release("source")
		s.succeeds(j)
		toggleContent(s.world)
		s.await("the Cache goes", func() bool { return len(s.api.caches) == 0 })
		s.succeeds(s.start(spec))
	})
}
