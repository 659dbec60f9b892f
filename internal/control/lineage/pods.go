package lineage

import (
	"cmp"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// A tag can move, and a ConfigMap can be edited, with no change to a Job's spec. So a TaskSet's status says what its
// finished tasks ran in, and a successor takes them over only if its own Probe finds the same.

// JoinPods describes the pods of two groups of tasks together. Either may be nil, or have parts that are not known.
func JoinPods(a, b *v1alpha1.PodContents) *v1alpha1.PodContents {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &v1alpha1.PodContents{
		Image: cmp.Or(a.Image, b.Image), Configuration: cmp.Or(a.Configuration, b.Configuration),
		Mixed: a.Mixed || b.Mixed || differ(wire.ImageDigest(a.Image), wire.ImageDigest(b.Image)) || differ(a.Configuration, b.Configuration),
	}
}

func differ[T ~string](a, b T) bool { return a != "" && b != "" && a != b }

// podOfWork describes the pods of the stage's finished tasks, or returns nil if there is nothing to compare.
func (s *stage) podOfWork() (pod *v1alpha1.PodContents) {
	for _, set := range s.runsOfOutput() {
		pod = JoinPods(pod, set.Status.Pod)
	}
	if probe := s.status.Probe; probe != nil && (s.reuse().Tasks != "" || !slices.ContainsFunc(s.sets, notAsProbed)) {
		pod = JoinPods(pod, &v1alpha1.PodContents{Image: probe.Image, Configuration: probe.Configuration})
	}
	if pod != nil && pod.Image == "" {
		pod = JoinPods(pod, s.status.Pod) // A short TaskSet can end before its pod's status names the image.
	}
	// Only a block can show that a task is done without its result, which would have said what the task ran in.
	if s.spec.Relay || (pod == nil && (s.reuse().Tasks != "" || !s.storesOutput())) {
		return nil
	}
	return cmp.Or(pod.DeepCopy(), &v1alpha1.PodContents{})
}

// podChange says how the stage's pods differ from those of the failed Job, once its Probe has run.
func (s *stage) podChange() string {
	const advice = "; list the step in resume.keep if its finished tasks are still good"
	was, is := s.spec.Earlier.Pod, s.status.Probe
	switch {
	case was == nil || is == nil:
		return ""
	case was.Mixed:
		return "its finished tasks did not all have the same image, ConfigMaps and Secrets" + advice
	case was.Image == "" && !s.pinsImage():
		return "the image of its finished tasks is not known, as happens if an earlier release ran them or their pods ended too soon" + advice
	case was.Image != "" && wire.ImageDigest(was.Image) != wire.ImageDigest(is.Image):
		return "its image's tag now names another image" + advice
	case was.Configuration != is.Configuration:
		return "a ConfigMap or Secret of its pod has changed" + advice
	}
	return ""
}

func (s *stage) pinsImage() bool {
	pod, _ := podtemplate.ForStep(&s.Job.Spec, s.first) // The planner has already accepted the template.
	return wire.ImageDigest(pod.Task().Image) != pod.Task().Image
}
