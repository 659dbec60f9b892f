package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// job is a Job as its user and the volume know it.
type job struct {
	number int
	name   types.NamespacedName
	uid    types.UID
	spec   v1alpha1.JobSpec
	// status is the last that was written.
	status v1alpha1.JobStatus
	// mstream is set if it is a Stream's batch, or stands for the Stream.
	mstream *mstream
	// forges makes its runners speak for other jobs' attempts.
	forges bool
	// firstListing is the position in the ledger's listings of the input when it was submitted.
	firstListing int
	// unexplainedKills counts its pods that ended as they might have for a lack of memory.
	unexplainedKills int

	published                   map[v1alpha1.StepName]*plan
	failures                    map[partName]*failedTask
	committed, failing, deleted bool
	succession
	batchHistory
}

// jobOf fills in what the API's defaults would.
func jobOf(steps ...v1alpha1.Step) v1alpha1.JobSpec {
	for i := range steps {
		if steps[i].Command == nil {
			steps[i].Command = []string{"run"}
		}
	}
	return v1alpha1.JobSpec{
		Steps: steps, PodFields: v1alpha1.PodFields{Image: "tools"}, Parallelism: 8, SlotsPerPod: 1, Pool: "default",
		Retry: v1alpha1.Retry{MaxAttempts: 4, MaxStageAttempts: 4}, LocalityWait: &metav1.Duration{Duration: 3 * time.Second},
	}
}

func (w *world) submit(namespace string, spec v1alpha1.JobSpec) *job {
	n := len(w.jobs)
	object := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: jobName(n)}, Spec: spec}
	_ = insert(w, &w.api.jobs, object) // Its name is new.
	j := w.newJob(object, spec)
	if spec.Resume != nil {
		j.resumes = w.jobs[jobNumber(spec.Resume.Job)]
		j.early = !j.resumes.failing
	}
	for _, other := range w.unfinished() {
		j.overlapped, other.overlapped = true, true
	}
	w.jobs = append(w.jobs, j)
	if w.trace != nil {
		text, _ := json.Marshal(spec) // API types always marshal.
		w.note("job %s is submitted: %s %v", j.name, text, w.commands)
	}
	return j
}

func (w *world) newJob(object metav1.Object, spec v1alpha1.JobSpec) *job {
	j := &job{
		number: jobNumber(object.GetName()), name: types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}, uid: object.GetUID(), spec: spec,
		firstListing: len(w.listings) - 1, published: map[v1alpha1.StepName]*plan{}, failures: map[partName]*failedTask{},
	}
	j.recorded, j.logged, w.byUID[j.uid] = map[uint64]bool{}, map[uint64]*origin{}, j
	return j
}

func (w *world) unfinished() []*job {
	return slices.DeleteFunc(slices.Clone(w.jobs), func(j *job) bool { return j.status.Phase.Finished() })
}

func (w *world) deleteJob(j *job) {
	w.whenAPIIsUp(func() {
		if w.api.jobOf(j) != nil {
			_ = w.editJobMeta(j.name.Name, "", w.markDeleted) // It exists, and any version will do.
		}
	})
}

func (w *world) markDeleted(job *v1alpha1.Job) {
	if job.DeletionTimestamp == nil {
		w.note("job %s is deleted", job.Name)
		job.DeletionTimestamp, w.byUID[job.UID].deleted = new(metav1.NewTime(w.now())), true
	}
}

func (w *world) suspend(j *job, span time.Duration) {
	w.note("job %s is suspended for %s", j.name, span)
	w.editJob(j, func(job *v1alpha1.Job) {
		job.Spec.Suspend = true
		w.after(span, func() { w.editJob(j, func(job *v1alpha1.Job) { job.Spec.Suspend = false }) })
	})
}

// randomJob makes a valid graph whose steps' names start with the prefix.
func (w *world) randomJob(prefix string, caches bool) v1alpha1.JobSpec {
	var steps []v1alpha1.Step
	hungry := w.chance(0.08)
	for i := range 1 + w.random.IntN(4) {
		step := w.randomStep(v1alpha1.StepName(fmt.Sprint(prefix, i)), steps)
		if caches && w.chance(0.5) {
			step.Cache = w.randomCache(&step)
		}
		behaviour := command{unrepeatable: w.chance(0.4), failure: pick(w, 0, 0, 0, 0, 0, 0.1, 0.3)}
		if hungry && w.chance(0.5) {
			behaviour.tier = pick(w, 2, 3)
		}
		w.commands[string(step.Name)], steps = behaviour, append(steps, step)
	}
	brief := w.chance(0.3) && !hungry // Each hungry task takes new pods, so many would outlast the patience.
	if brief {
		w.makeBrief(steps)
	}
	if last := &steps[len(steps)-1]; !last.Collect && w.chance(0.8) {
		last.Write = writeTo(last.Name)
	}
	spec := configured(jobOf(steps...))
	spec.Parallelism, spec.SlotsPerPod, spec.TasksPerPod = pick[int32](w, 1, 2, 3, 3, 4), pick[int32](w, 1, 1, 2), pick[int32](w, 0, 0, 0, 0, 1, 3)
	if brief {
		spec.TasksPerPod *= 7
	}
	spec.Retry.MaxAttempts = pick[int32](w, 1, 2, 4, 4)
	spec.Pool, spec.LocalityWait.Duration = pick(w, "default", "capped", "capped", "inner"), pick(w, 0, time.Second, 3*time.Second)
	if w.chance(0.3) {
		spec.Speculation = &v1alpha1.Speculation{Quantile: "0.5", Multiplier: "1.5"}
	}
	if w.chance(0.04) {
		spec.ActiveDeadlineSeconds = new(1 + w.random.Int64N(10))
	}
	if hungry {
		withMemoryTiers(&spec, "4Gi")
	}
	return spec
}

func (w *world) randomCache(step *v1alpha1.Step) *v1alpha1.CachePolicy {
	cache := &v1alpha1.CachePolicy{TTL: metav1.Duration{Duration: time.Hour}}
	if step.Count == nil && step.Shuffle == nil && w.chance(0.6) {
		cache.Per = v1alpha1.PerInput
	}
	return cache
}

func withMemoryTiers(spec *v1alpha1.JobSpec, most string) {
	spec.Resources = &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}}
	spec.Retry.MaxMemory = new(resource.MustParse(most))
}

func (w *world) randomStep(name v1alpha1.StepName, earlier []v1alpha1.Step) v1alpha1.Step {
	step := v1alpha1.Step{Name: name}
	unused := slices.Clone(earlier)
	take := func() v1alpha1.Step {
		at := max(w.random.IntN(len(unused)), w.random.IntN(len(unused)))
		taken := unused[at]
		unused = slices.Delete(unused, at, at+1)
		return taken
	}
	switch source := w.random.IntN(3); {
	case len(earlier) > 0 && w.chance(0.85):
		parent := take()
		step.From = []v1alpha1.StepName{parent.Name}
		if len(unused) > 0 && w.chance(0.25) {
			if other := take(); other.Output == parent.Output {
				step.From = append(step.From, other.Name)
			}
		}
		if w.chance(0.65) {
			step.Shuffle = &v1alpha1.Shuffle{By: pick(w, v1alpha1.ByHash, v1alpha1.ByHash, v1alpha1.ByRange, v1alpha1.ByRoundRobin, v1alpha1.BySingle, v1alpha1.ByEach)}
			if by := step.Shuffle.By; by != v1alpha1.BySingle && by != v1alpha1.ByEach {
				step.Shuffle.Partitions = pick[int32](w, 0, 2, 3)
			}
			if step.Shuffle.By == v1alpha1.ByHash && len(unused) > 0 && w.chance(0.5) {
				step.Join = []v1alpha1.StepName{take().Name}
			}
		}
	case source == 0:
		step.Count = new(1 + w.random.Int32N(4))
	case source == 1:
		step.Items = []string{"x", "y", "z"}[w.random.IntN(3):]
	default:
		step.Read = &v1alpha1.Read{Paths: []string{"pvc://data/in"}, Format: v1alpha1.FormatLines}
	}
	if len(unused) > 0 && w.chance(0.2) {
		step.Broadcast = []v1alpha1.StepName{take().Name}
	}
	if len(unused) > 0 && w.chance(0.2) {
		step.After = []v1alpha1.StepName{take().Name}
	}
	if w.chance(0.12) {
		step.Output = v1alpha1.OutputFiles
	} else {
		step.Collect = w.chance(0.25)
	}
	if w.chance(0.15) {
		step.Write = writeTo(name)
	}
	if w.chance(0.1) {
		step.Image = "other-tools"
	}
	step.Parallelism, step.SlotsPerPod = pick[int32](w, 0, 0, 0, 0, 1, 2), pick[int32](w, 0, 0, 0, 0, 0, 1, 3)
	return step
}

func writeTo(name v1alpha1.StepName) *v1alpha1.Write {
	return &v1alpha1.Write{Path: "pvc://data/out/" + string(name), Overwrite: true}
}
