package coordinator

import (
	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// awaitsImage keeps tasks from a pod until they can be told its image. One that found out only
// afterwards would have put its block in a cache already.
func (r *runner) awaitsImage() bool { return r.ImageID == "" && r.job.Spec.Caches() }

// probeOf is what a Probe has found in a runner's pod.
func probeOf(r *runner, result *wire.Result) v1alpha1.Probe {
	ifAny := func(value uint64) v1alpha1.Hash {
		if value == 0 {
			return ""
		}
		return v1alpha1.NewHash(value)
	}
	return v1alpha1.Probe{
		Image: r.ImageID, Fingerprint: v1alpha1.NewHash(result.GetFingerprint()),
		Content: ifAny(result.GetContent()), Touched: ifAny(result.GetTouched()), Configuration: ifAny(result.GetConfiguration()),
	}
}

// describeProbe tells tasks what to look at for their stage's cache key, and what it was made of.
func (d *Coordinator) describeProbe(work *wire.Work, job *v1alpha1.Job, stage *v1alpha1.Stage) {
	if probe := stage.Status.Probe; probe != nil && stage.Status.Uncached == "" {
		work.Probed = &wire.Probe{
			Image: probe.Image, Fingerprint: probe.Fingerprint.Uint64(),
			Content: probe.Content.Uint64(), Touched: probe.Touched.Uint64(), Configuration: probe.Configuration.Uint64(),
		}
	}
	if work.GetProbed() == nil && work.GetKind() != wire.Kind_KIND_PROBE {
		return
	}
	template, _ := podtemplate.ForStep(&job.Spec, job.Spec.Step(stage.Spec.Steps[0])) // It has been planned.
	if work.Configuration = podspec.Configuration(template); work.Configuration != nil {
		work.Configuration.Salt = d.Salt(job.Namespace)
	}
}
