package coordinator

import (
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
