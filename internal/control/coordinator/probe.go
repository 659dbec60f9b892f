package coordinator

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// awaitsImage is true while a pod must get no task, because its Job has a cache and its image's ID is unknown.
// A task checks that ID against the cache's key before it stores a block in the cache.
func (p *taskPod) awaitsImage() bool { return p.ImageID == "" && p.job.Spec.Caches() }

// probeOf combines a Probe task's result with the image of the pod that ran it.
func probeOf(p *taskPod, result *wire.Result) v1alpha1.Probe {
	return v1alpha1.Probe{
		Image: p.ImageID, Fingerprint: v1alpha1.NewHash(result.GetFingerprint()),
		Content: hashIfAny(result.GetContent()), Touched: hashIfAny(result.GetTouched()), Configuration: hashIfAny(result.GetConfiguration()),
	}
}

func hashIfAny(value uint64) v1alpha1.Hash {
	if value == 0 {
		return ""
	}
	return v1alpha1.NewHash(value)
}

// ranIn is the pod in which a stage's task has succeeded. Its status may name its image only later.
type ranIn struct {
	pod           *taskPod
	configuration v1alpha1.Hash
}

// RanIn describes the pod in which a task of a Job's stage first succeeded, if this leader has seen one do so.
func (c *Coordinator) RanIn(uid types.UID, stage int32) *v1alpha1.PodContents {
	if j := c.jobs[uid]; j != nil && j.ranIn[stage].pod != nil {
		return &v1alpha1.PodContents{Image: j.ranIn[stage].pod.ImageID, Configuration: j.ranIn[stage].configuration}
	}
	return nil
}

// lacksPod reports whether the TaskSet's tasks should say what configuration they ran with.
func (s *set) lacksPod() bool {
	return s.Spec.Kind == v1alpha1.KindRun && s.job.ranIn[s.Spec.Stage].pod == nil
}

// notePod records the pod of a stage's first success, unless the task was not asked for its configuration.
func (s *set) notePod(p *taskPod, result *wire.Result) {
	if s.lacksPod() && s.work != nil && (s.work.GetConfiguration() == nil || result.GetConfiguration() != 0) {
		s.job.ranIn[s.Spec.Stage] = ranIn{p, hashIfAny(result.GetConfiguration())}
	}
}

// describeProbe tells tasks which configuration goes into their Stage's cache key, and what the Probe found.
func (c *Coordinator) describeProbe(work *wire.Work, job *v1alpha1.Job, stage *v1alpha1.Stage) {
	caches := (stage.Status.Key != "" || work.GetByInput()) && stage.Status.Uncached == ""
	if probe := stage.Status.Probe; probe != nil && caches {
		work.Probed = &wire.Probe{
			Image: probe.Image, Fingerprint: probe.Fingerprint.Uint64(),
			Content: probe.Content.Uint64(), Touched: probe.Touched.Uint64(), Configuration: probe.Configuration.Uint64(),
		}
	}
	if work.GetProbed() == nil && work.GetKind() != wire.Kind_KIND_PROBE && work.GetKind() != wire.Kind_KIND_RUN {
		return
	}
	template, _ := podtemplate.ForStep(&job.Spec, job.Spec.Step(stage.Spec.Steps[0])) // The planner has merged this template already.
	if work.Configuration = podspec.Configuration(template); work.Configuration != nil {
		work.Configuration.Salt = c.Salt(job.Namespace)
	}
}
