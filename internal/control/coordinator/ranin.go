package coordinator

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The status that says that a task is done also says what its pod had in it, so that no restart can part the two.

const (
	// resultPatience is how long a TaskSet's status is held back for that.
	resultPatience = 3 * time.Second
	// imagePatience is how long an idle pod is kept, and a Job kept from failing, until the pod's status names its
	// image. A kubelet does so within a second or two, unless its node is very busy.
	imagePatience = 10 * time.Second
)

// ranIn is a pod in which a task has succeeded. Its status may name its image only later.
type ranIn struct {
	pod           *taskPod
	configuration v1alpha1.Hash
}

func (r ranIn) contents() *v1alpha1.PodContents {
	return &v1alpha1.PodContents{Image: r.pod.ImageID, Configuration: r.configuration}
}

// podRecord is what a TaskSet's finished tasks ran in.
type podRecord struct {
	pod *v1alpha1.PodContents
	// unnamed are the pods whose image is not in that yet.
	unnamed []ranIn
	// heldSince is when the status first had to wait for this record.
	heldSince time.Time
}

// RanIn describes the pod in which a task of a Job's stage first succeeded, if this leader has seen one do so.
func (c *Coordinator) RanIn(uid types.UID, stage int32) *v1alpha1.PodContents {
	if j := c.job(uid); j != nil && j.ranIn[stage].pod != nil {
		return j.ranIn[stage].contents()
	}
	return nil
}

// lacksPod reports whether the TaskSet's tasks in this pod should say what configuration they ran with.
func (s *set) lacksPod(p *taskPod) bool { return s.Spec.Kind == v1alpha1.KindRun && p.noted != s.id }

// notePod records the pod of a success.
func (c *Coordinator) notePod(s *set, p *taskPod, result *wire.Result) {
	if s.Spec.Kind != v1alpha1.KindRun || (p.noted == s.id && result.GetConfiguration() == 0) {
		return
	}
	in := ranIn{p, hashIfAny(result.GetConfiguration())}
	p.noted, p.notedAt, s.unnamed = s.id, c.now, append(s.unnamed, in)
	if s.job.ranIn[s.Spec.Stage].pod == nil {
		s.job.ranIn[s.Spec.Stage] = in
	}
}

// owesImage reports whether a task has succeeded in the pod, whose status may yet name the image that it ran in.
func (p *taskPod) owesImage(now time.Time) bool {
	return p.ImageID == "" && !p.lost && now.Sub(p.notedAt) < imagePatience
}

// podOfDone returns the record for the TaskSet's next status.
func (s *set) podOfDone() *v1alpha1.PodContents {
	s.unnamed = slices.DeleteFunc(s.unnamed, func(in ranIn) bool {
		s.pod = lineage.JoinPods(s.pod, in.contents())
		return in.pod.ImageID != "" || in.pod.lost
	})
	return lineage.JoinPods(s.Status.Pod, s.pod)
}

// awaitsPodRecord reports whether a TaskSet's status should wait a little, since no successor could otherwise trust
// what has finished. A store can report a block before its runner reports the result.
func (c *Coordinator) awaitsPodRecord(s *set) bool {
	succeeded, failure := c.scheduler.Finished(s.id)
	lacksResult := (succeeded || failure != nil) && s.stores() && s.Spec.Kind == v1alpha1.KindRun && s.podOfDone() == nil &&
		c.blocks.Summary(tracker.Of(s.Spec.Output)).Blocks > 0 && s.mayYetGetResult()
	if !s.wanted || !lacksResult {
		return false
	}
	if s.heldSince.IsZero() {
		s.heldSince = c.now
	}
	return c.now.Sub(s.heldSince) < resultPatience
}

func (s *set) mayYetGetResult() bool {
	for _, p := range s.job.pods {
		for _, launched := range p.launches {
			if launched.set == s && !p.connected {
				return true
			}
		}
	}
	return s.job.awaitingPods()
}

func (j *job) awaitsImages(now time.Time) bool {
	for _, in := range j.ranIn {
		if in.pod.owesImage(now) {
			return true
		}
	}
	return false
}
