package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/zeebo/xxh3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/pkg/planner"
	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

// FirstJob returns the Job of a new Stream's first batch and its plan, or says what is wrong with the Stream.
func FirstJob(stream *v1alpha1.Stream, now time.Time) (*v1alpha1.Job, []v1alpha1.StageSpec, error) {
	fresh := stream.DeepCopy()
	fresh.CreationTimestamp, fresh.DeletionTimestamp, fresh.Status = metav1.NewTime(now), nil, v1alpha1.StreamStatus{}
	decision := Decide(Facts{Stream: fresh, Now: now})
	if decision.Next == nil {
		return nil, nil, errors.New(decision.Status.Message)
	}
	return decision.Next, decision.Stages, nil
}

// planNext works out the next batch's Job.
func (d *decider) planNext() error {
	if d.spec.Job.Suspend {
		return errors.New("job.suspend would hold the first batch for ever; use the Stream's own suspend")
	}
	job := d.jobOf(d.nextBatch())
	stages, err := planner.Plan(job)
	if err = cmp.Or(nulls.CheckApplied(d.Stream), err); err != nil {
		d.KeepPods = false
		return err
	}
	d.Next, d.Stages = job, stages
	return nil
}

func (d *decider) nextBatch() v1alpha1.Batch {
	verb, requested := v1alpha1.ParseRequest(d.request)
	batch := v1alpha1.Batch{
		Stream: d.Stream.Name, StreamUID: d.Stream.UID, Serial: 1, Number: d.Status.NextBatch, Revision: d.revision(),
		Request: d.request, Skip: verb == v1alpha1.RequestSkip, Checkpoint: d.spec.Checkpoint, Started: metav1.NewMicroTime(d.Now),
	}
	batch.Time = cmp.Or(d.unfinishedTime(), cmp.Or(requested, d.nextTime()).In(d.clock.zone).Format(time.RFC3339))
	if latest := d.Status.Latest; latest != nil {
		if batch.Serial += latest.Batch.Serial; latest.Batch.Number == batch.Number {
			batch.Retry = latest.Batch.Retry + 1
		}
	}
	// A time that has failed is the same batch again. One that has been published is a new batch, which may have a path of its own.
	for i := 0; verb == v1alpha1.RequestRun && i < len(d.Jobs); i++ {
		switch earlier := d.Jobs[i].Spec.Batch; {
		case !earlier.When().Equal(requested):
		case d.Jobs[i].Status.Phase == v1alpha1.PhaseFailed:
			batch.Number, batch.Retry = earlier.Number, earlier.Retry+1
		default:
			batch.Number, batch.Retry = d.Status.NextBatch, 0
		}
	}
	return batch
}

func (d *decider) revision() v1alpha1.Hash {
	encoded, _ := json.Marshal(&d.spec.Job) // API types always marshal.
	return v1alpha1.NewHash(xxh3.Hash(encoded))
}

func (d *decider) jobOf(batch v1alpha1.Batch) *v1alpha1.Job {
	job := &v1alpha1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: batch.JobName(), Namespace: d.Stream.Namespace, Labels: map[string]string{}, Finalizers: []string{v1alpha1.CleanupFinalizer},
			OwnerReferences: []metav1.OwnerReference{v1alpha1.OwnedBy("Stream", d.Stream)},
		},
		Spec: *d.spec.Job.DeepCopy(),
	}
	maps.Copy(job.Labels, d.Stream.Labels)
	job.Labels[v1alpha1.StreamLabel], job.Labels[v1alpha1.StreamUIDLabel] = d.Stream.Name, string(d.Stream.UID)
	if job.Spec.Batch = &batch; batch.Skip {
		allowGaps(job)
	}
	return job
}

// allowGaps lets every task fail whose input is new files or records, except where the planner refuses that because rows
// would be wrong, and not just absent.
func allowGaps(job *v1alpha1.Job) {
	for i := range job.Spec.Steps {
		if !job.Spec.Steps[i].ReadsNew() {
			continue
		}
		for _, step := range job.Spec.WithInputOf(&job.Spec.Steps[i]) {
			own := step.MaxFailedTasks
			step.MaxFailedTasks = new(intstr.FromString("100%"))
			if _, err := planner.Plan(job); err != nil {
				step.MaxFailedTasks = own
			}
		}
	}
}
