package coordinator

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/stream"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// streamState is what is known of a Stream, whichever job holds its crew.
type streamState struct {
	stream.Plan
	// job stands for the Stream. Its spec is that of the next batch.
	job *job
	// set runs the Plan's Look. It is a TaskSet that is never in the API, since an idle Stream must write nothing there.
	set    *set
	looked *stream.Look
}

// isStream reports whether the job stands for a Stream, and is no Job.
func (j *job) isStream() bool { return j.stream != nil && j.stream.job == j }

// SyncStream says what a Stream's pods are to do between batches, and starts or stops its Look.
func (c *Coordinator) SyncStream(object *v1alpha1.Stream, plan stream.Plan) error {
	name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	c.ForgetStream(name, object.UID)
	holder := c.jobs[object.PodOwner()]
	switch {
	case holder == nil && (plan.HasJob || plan.Next == nil):
		// The Job must come first. Its pods would otherwise be told to drop attempts of TaskSets that are not yet known.
		return nil
	case plan.Next == nil && holder.stream == nil:
		return nil
	case plan.Next != nil && (holder == nil || holder.stream == nil || holder.stream.job.Generation != object.Generation || plan.Look != holder.stream.Look):
		if err := c.putStream(object, plan, holder); err != nil {
			return err
		}
	}
	state := c.streams[name]
	if plan.Look != state.Look {
		c.dropLook(state)
	}
	state.Plan = plan
	c.tendStream(state)
	return nil
}

// putStream renews the job that stands for a Stream.
func (c *Coordinator) putStream(object *v1alpha1.Stream, plan stream.Plan, holder *job) error {
	stands := &v1alpha1.Job{Spec: plan.Next.Spec, Status: v1alpha1.JobStatus{StartTime: &object.CreationTimestamp}}
	stands.ObjectMeta = metav1.ObjectMeta{
		Namespace: object.Namespace, Name: object.Name, UID: object.UID, Labels: object.Labels,
		Generation: object.Generation, CreationTimestamp: object.CreationTimestamp,
	}
	stages := make([]v1alpha1.Stage, len(plan.Stages))
	for i, spec := range plan.Stages {
		stages[i].Spec = spec
	}
	w := newCrew(stands)
	if holder != nil {
		w = holder.crew
	}
	j, err := newJob(stands, stages, w)
	if err != nil {
		return err
	}
	between := holder == nil || holder.isStream()
	if w.stream == nil {
		w.stream = &streamState{}
		c.streams[w.streamName] = w.stream
	}
	c.dropLook(w.stream)
	if w.stream.job = j; between {
		c.handOver(j)
	}
	return nil
}

// ForgetStream drops the Stream of this name, unless its UID is keep. A batch that is running keeps the pods.
func (c *Coordinator) ForgetStream(name types.NamespacedName, keep types.UID) {
	state := c.streams[name]
	if state == nil || state.job.UID == keep {
		return
	}
	if c.jobs[state.job.owner] == state.job {
		c.release(state.job)
	}
	state.job.stream = nil
	delete(c.streams, name)
}

// tendStream brings the scheduler up to date with a Stream's Plan.
func (c *Coordinator) tendStream(state *streamState) {
	j := c.jobs[state.job.owner]
	c.scheduler.PutJob(j.schedulerSpec())
	if j == state.job && state.Look != nil && c.sets[state.setID()] == nil {
		c.looks++
		object := &v1alpha1.TaskSet{Spec: v1alpha1.TaskSetSpec{
			Job: j.Name, Stage: planner.Keeper(&j.Spec, state.Stages), Kind: v1alpha1.KindLook, Attempt: 1, Indexes: "0",
			Output: v1alpha1.Output{Scope: string(j.UID), Tasks: 1},
		}}
		object.UID = types.UID(fmt.Sprintf("look-%d-%d", c.Epoch, c.looks))
		state.set, _ = c.putSet(j, object) // The indexes are valid.
		state.set.wanted = true
	}
	c.refresh(j)
}

func (c *Coordinator) dropLook(state *streamState) {
	if s := c.sets[state.setID()]; s != nil {
		c.removeSet(s)
	}
	state.set, state.Look = nil, nil
}

func (state *streamState) setID() (id scheduler.SetID) {
	if state.set != nil {
		id = state.set.id
	}
	return id
}

// StreamState says how a Stream's Looks stand.
func (c *Coordinator) StreamState(name types.NamespacedName, uid types.UID) stream.State {
	state := c.streams[name]
	if state == nil || state.job.UID != uid {
		return stream.State{}
	}
	j, s := state.job, c.sets[state.setID()]
	if s == nil {
		return stream.State{Looking: state.Look, Looked: state.looked}
	}
	if succeeded, failure := c.scheduler.Finished(s.id); succeeded || failure != nil {
		ended := *state.Look
		if ended.Ended, ended.Waited, ended.Found = s.busyAt, j.waited, s.found; failure != nil {
			ended.Found, ended.Failure = nil, describeLookFailure(failure)
		}
		state.looked = &ended
		c.dropLook(state)
		return stream.State{Looked: state.looked}
	}
	now := stream.State{Looking: state.Look, Looked: state.looked, Obstacle: c.obstacle(j)}
	now.Fatal = now.Obstacle != nil && (j.trouble.Fatal || j.failedStarts >= maxFailedStarts)
	// The trouble of other pods does not hold up a Look that runs. It would come and go in the status with each Look.
	if p := c.podAtWork(s); p != nil {
		if now.Obstacle, now.Fatal = nil, false; p.waits.Reason != "" {
			now.Obstacle = new(p.waits)
		}
	}
	return now
}

// podAtWork returns a pod that runs one of a TaskSet's tasks and is not silent, or nil.
func (c *Coordinator) podAtWork(s *set) *taskPod {
	for _, p := range s.job.pods {
		if c.silence(p.lastHeard) < quietAfter && slices.ContainsFunc(c.attemptsOn(p), func(a *scheduler.Attempt) bool { return a.Set == s.id }) {
			return p
		}
	}
	return nil
}
