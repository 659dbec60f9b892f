package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// mstream is a Stream as its user knows it. The model's `stream` is a connection.
type mstream struct {
	world *world
	// job stands for it where a pod or a Look needs a Job.
	*job
	spec    v1alpha1.StreamSpec
	created time.Time
	// times has how often each time has been published, and reruns how often a user has asked for it.
	times, reruns map[time.Time]int
	// lastTime is the latest that it has published by its schedule.
	lastTime time.Time
	// hadRival is true if another Stream has existed beside it.
	hadRival bool
}

// batchHistory is what the checks need to know of a Stream's Job.
type batchHistory struct {
	// surveyed has each source's tasks.
	surveyed map[string][]file
	// abandoned is true if it went, or may go, without a clean-up.
	abandoned bool
}

func (w *world) startStream(namespace, name string, spec v1alpha1.StreamSpec) *mstream {
	spec.Suspend = false // It may be a copy of one that is suspended for a while.
	object := &v1alpha1.Stream{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Generation: 1}, Spec: spec}
	if err := insert(w, &w.api.streams, object); err != nil {
		w.violate("the model has made the Stream %s twice", name)
	}
	s := &mstream{world: w, job: w.newJob(object, spec.Job), spec: spec, created: w.now(), times: map[time.Time]int{}, reruns: map[time.Time]int{}}
	for _, other := range w.liveStreams() {
		s.hadRival, other.hadRival = true, true
	}
	s.mstream, w.mstreams = s, append(w.mstreams, s)
	if w.trace != nil {
		text, _ := json.Marshal(spec) // API types always marshal.
		w.note("stream %s is made: %s %v", s.uid, text, w.commands)
	}
	return s
}

// object returns the Stream, or nil if it is gone.
func (s *mstream) object() *v1alpha1.Stream {
	if found := find(s.world.api.streams, s.name.Name); found != nil && found.UID == s.uid {
		return found
	}
	return nil
}

func (w *world) liveStreams() []*mstream {
	return slices.DeleteFunc(slices.Clone(w.mstreams), func(s *mstream) bool { return s.object() == nil })
}

func (s *mstream) hasBatch(uid string) bool {
	return slices.ContainsFunc(s.world.batches, func(j *job) bool { return j.mstream == s && string(j.uid) == uid })
}

// jobs returns its Jobs that exist.
func (s *mstream) jobs() (jobs []*job) {
	for i := range s.world.api.jobs {
		if j := s.world.byUID[s.world.api.jobs[i].UID]; j.mstream == s {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// addBatch takes note of a Job that the stream reconciler has created.
func (w *world) addBatch(object *v1alpha1.Job) {
	j, batch := w.newJob(object, object.Spec), object.Spec.Batch
	w.note("job %s is made: serial %d, record %d, time %s, request %q", j.uid, batch.Serial, batch.Record, batch.Time, batch.Request)
	j.mstream, j.surveyed, w.batches = w.byUID[batch.StreamUID].mstream, map[string][]file{}, append(w.batches, j)
	j.abandoned = j.mstream.object() == nil
	w.checkNewBatch(j)
}

// editStreamMeta is editJobMeta for a Stream.
func (w *world) editStreamMeta(name, version string, edit func(*v1alpha1.Stream)) error {
	err := modify(w, &w.api.streams, name, version, edit)
	remove(w, &w.api.streams, func(object *v1alpha1.Stream) bool {
		return object.DeletionTimestamp != nil && len(object.Finalizers) == 0
	})
	w.collectGarbage(ofStreams)
	return err
}

// change is a user's write. It does nothing if the Stream is gone.
func (s *mstream) change(what string, change func(*v1alpha1.Stream)) {
	s.world.whenAPIIsUp(func() {
		if s.object() != nil {
			s.world.note("stream %s: the user %s", s.uid, what)
			_ = s.world.editStreamMeta(s.name.Name, "", change) // It exists, and any version will do.
		}
	})
}

func (s *mstream) edit(what string, edit func(*v1alpha1.StreamSpec)) {
	s.change(what, func(object *v1alpha1.Stream) {
		object.Spec = *object.Spec.DeepCopy()
		edit(&object.Spec)
		s.spec, object.Generation = object.Spec, object.Generation+1
	})
}

func (s *mstream) suspend(on bool) {
	s.edit(fmt.Sprint("sets suspend to ", on), func(spec *v1alpha1.StreamSpec) { spec.Suspend = on })
}

func (s *mstream) request(text string) {
	s.change("asks to "+text, func(object *v1alpha1.Stream) {
		object.Annotations = map[string]string{v1alpha1.RequestAnnotation: fmt.Sprint(text, " ", s.world.next())}
	})
}

func (s *mstream) runAgain(when time.Time) {
	s.reruns[when.UTC()]++
	s.request(v1alpha1.RequestRun + " " + when.Format(time.RFC3339))
}

func (s *mstream) delete() {
	s.change("deletes it", func(object *v1alpha1.Stream) {
		if object.DeletionTimestamp == nil {
			object.DeletionTimestamp, object.Generation, s.deleted = new(metav1.NewTime(s.world.now())), object.Generation+1, true
		}
	})
}

// abandon deletes the Stream and takes its finalizer away, as an impatient user does.
func (s *mstream) abandon(jobsToo bool) {
	s.delete()
	s.change("removes the finalizers", func(object *v1alpha1.Stream) {
		object.Finalizers = nil
		for _, j := range s.jobs() {
			if j.abandoned = true; jobsToo {
				s.world.abandonJob(j)
			}
		}
	})
}

func (w *world) abandonJob(j *job) {
	j.abandoned = true
	_ = w.editJobMeta(j.name.Name, "", func(job *v1alpha1.Job) { // Its callers have seen it.
		w.markDeleted(job)
		job.Finalizers = nil
	})
}

// remake waits until the Stream is gone, and applies its manifest again.
func (s *mstream) remake() *mstream {
	w := s.world
	if !w.runUntil(patience, func() bool { return s.object() == nil && !w.api.down }) {
		w.violate("promise 6: the Stream %s does not go", s.uid)
	}
	return w.startStream(s.name.Namespace, s.name.Name, s.spec)
}
