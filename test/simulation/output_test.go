package simulation

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

// origin is how a value came about. A value is a command's output, a survey, or the pack of a relay.
type origin struct {
	step, command string
	// task names a task in any job, whatever its index: "a:x" for the input x of step a, and "a:x>b" for its child in b.
	task string
	// tasks is 0 if the command was not told its place.
	index, tasks uint32
	file         file
	// parent is the value of a one-to-one parent, and readings are the inputs that were read whole.
	parent   uint64
	readings []reading
	// nonce differs with each run of a command that is not repeatable.
	image, nonce uint64
	surroundings

	entries []file
	packed  []uint64
	// rows are the files and records of a Stream that the value stands for.
	rows []string
}

// reading is all the output of one step, in order.
type reading struct {
	step   string
	values []uint64
}

func (o *origin) hash() uint64 {
	sum := mix(mixText(o.step), mixText(o.command), mixText(o.task), uint64(o.index), uint64(o.tasks), o.file.hash(), o.parent,
		o.image, o.nonce, o.configuration, o.content, fingerprint(o.entries), mix(o.packed...))
	for _, read := range o.readings {
		sum = mix(sum, mix(read.values...))
	}
	for _, row := range o.rows {
		sum = mix(sum, mixText(row))
	}
	return sum
}

func (l *ledger) record(o *origin) uint64 {
	value := o.hash()
	l.origins[value] = o
	return value
}

// ancestry returns the origins of some values and of all that they were made from, each once.
func (l *ledger) ancestry(values []uint64) (found []*origin) {
	seen := map[uint64]bool{0: true}
	var visit func(...uint64)
	visit = func(values ...uint64) {
		for _, value := range values {
			if o := l.origins[value]; !seen[value] {
				seen[value], found = true, append(found, o)
				visit(o.parent)
				for _, read := range o.readings {
					visit(read.values...)
				}
			}
		}
	}
	visit(values...)
	return found
}

// version is one value for each task of a run. It must be one that a fresh run of the job could give.
type version struct {
	*world
	job   *job
	tasks map[string]*origin
	// sizes has the number of tasks that each step's commands were told, and files what each step read.
	sizes map[string]uint32
	files map[string][]file
}

func (w *world) newVersion(j *job) *version {
	return &version{world: w, job: j, tasks: map[string]*origin{}, sizes: map[string]uint32{}, files: map[string][]file{}}
}

// checkOutput traces all that a job gave back to its sources, also where part of it comes from a cache or a failed job.
func (w *world) checkOutput(j *job) {
	run := w.newVersion(j)
	for _, step := range j.spec.Steps {
		published, name := j.published[step.Name], string(step.Name)
		text, isCollected := j.status.Results[name]
		if (published != nil) != (step.Write != nil) || isCollected != step.Collect {
			w.violate("promise 1: job %s succeeded without the output of step %s", j.name, name)
		}
		if published != nil {
			run.checkPublished(name, published)
		}
		if isCollected {
			collected := reading{step: name}
			for line := range strings.FieldsSeq(text) {
				value, _ := strconv.ParseUint(line, 10, 64) // The model has written it.
				collected.values = append(collected.values, value)
			}
			run.check(collected, w.gapsOnRecord(j))
		}
	}
}

// checkPublished holds that an output lacks exactly what its _FAILED lists.
func (v *version) checkPublished(step string, published *plan) {
	var gaps []string
	for _, gap := range published.failed {
		failed := v.job.failures[gap.partName]
		if failed == nil || failed.input != gap.input || failed.tasks[gap.step] == "" {
			v.violate("the _FAILED of step %s of job %s lists %+v, but what failed there is %+v", step, v.job.name, gap, failed)
		}
		gaps = append(gaps, failed.tasks[gap.step])
	}
	output := reading{step: step}
	for index, value := range published.parts {
		if o := v.origins[value]; o == nil {
			continue
		} else if o.tasks > 0 && (int(o.index) != index || int(o.tasks) != len(published.parts)) {
			v.violate("promise 1: part %d of the %d of step %s is %+v", index, len(published.parts), step, o)
		}
		output.values = append(output.values, value)
	}
	// A step that runs only because another is `after` it can fail on a task whose output a Cache already has.
	rerunsSources := v.job.spec.Caches() && slices.ContainsFunc(v.job.spec.Steps, func(step v1alpha1.Step) bool { return step.After != nil })
	for _, o := range v.check(output, gaps) {
		if slices.Contains(gaps, o.task) && !rerunsSources {
			v.violate("step %s of job %s rests on task %s, which its _FAILED lists", step, v.job.name, o.task)
		}
	}
}

// check adds an output's ancestry to the version, and returns it. Only gaps and their descendants may be missing from it.
func (v *version) check(output reading, gaps []string) []*origin {
	ancestry, readings := v.ancestry(output.values), []reading{output}
	for _, o := range ancestry {
		v.add(o)
		readings = append(readings, o.readings...)
	}
	for i, read := range readings {
		if i == 0 || read.step != readings[i-1].step || !slices.Equal(read.values, readings[i-1].values) {
			v.checkWhole(read, gaps)
		}
	}
	return ancestry
}

func (v *version) add(o *origin) {
	known, j := v.tasks[o.task], v.job
	if o.file.name != "" && known == nil {
		v.files[o.step] = append(v.files[o.step], file{name: o.file.name, version: o.file.version})
	}
	hasItsFiles := func(listing []file) bool {
		return !slices.ContainsFunc(v.files[o.step], func(f file) bool { return !slices.Contains(listing, f) })
	}
	switch size := v.sizes[o.step]; {
	case !j.accepts(o) || (j.mstream == nil && !slices.ContainsFunc(v.listingsFor(j), hasItsFiles)):
		v.violate("promise 1: job %s rests on %+v, which is not of its commands or files", j.name, o)
	case v.isStale(j, o):
		v.violate("promise 1: job %s rests on %+v, which saw another image, ConfigMap or content", j.name, o)
	case (known != nil && known.hash() != o.hash()) || (size != 0 && size != o.tasks):
		v.violate("promise 1: job %s mixes two versions of task %s", j.name, o.task)
	}
	v.tasks[o.task], v.sizes[o.step] = o, o.tasks
}

// checkWhole holds that a reading has the output of its step's tasks, in order, and nothing else.
func (v *version) checkWhole(read reading, gaps []string) {
	rest := read.values
	for _, task := range v.tasksOf(v.job.spec.Step(v1alpha1.StepName(read.step))) {
		isBelow := func(gap string) bool { return strings.HasPrefix(task.name+">", gap+">") }
		if len(rest) > 0 && v.origins[rest[0]].task == task.name {
			rest = rest[1:]
		} else if !task.optional && !slices.ContainsFunc(gaps, isBelow) {
			v.violate("promise 1: job %s has nothing of task %s, and its gaps are %q", v.job.name, task.name, gaps)
		}
	}
	if len(rest) > 0 {
		v.violate("promise 1: job %s has %+v in the output of step %s, where it does not belong", v.job.name, v.origins[rest[0]], read.step)
	}
}

type expectedTask struct {
	name string
	// optional is true if the task's file came or went while the job ran.
	optional bool
}

// tasksOf lists the tasks that a fresh run of a step would have.
func (v *version) tasksOf(step *v1alpha1.Step) (tasks []expectedTask) {
	name := string(step.Name)
	add := func(input string, optional bool) { tasks = append(tasks, expectedTask{name + ":" + input, optional}) }
	switch {
	case step.Count != nil:
		for index := range int(*step.Count) {
			add(strconv.Itoa(index), false)
		}
	case step.Shuffle != nil:
		for index := range cmp.Or(uint32(step.Shuffle.Partitions), v.sizes[name]) {
			add(partition(index), false)
		}
	case step.ReadsNew() || step.Previous != "":
		for _, entry := range v.job.surveyed[name] {
			add(entry.name, false)
		}
	case step.Read != nil:
		listings, times := v.listingsFor(v.job), map[string]int{}
		for _, f := range slices.Concat(listings...) {
			times[f.name]++
		}
		for _, file := range slices.Sorted(maps.Keys(times)) {
			add(file, times[file] < len(listings))
		}
	case step.From != nil:
		for _, parent := range step.From {
			for _, task := range v.tasksOf(v.job.spec.Step(parent)) {
				tasks = append(tasks, expectedTask{task.name + ">" + name, task.optional})
			}
		}
	}
	for _, item := range step.Items {
		add(item, false)
	}
	return tasks
}

// checkCache holds that a Cache has nothing that was kept from another command, and that one of a whole step lacks no task.
func (w *world) checkCache(cache *v1alpha1.Cache) {
	j, output := w.jobs[jobNumber(cache.Spec.Job)], cache.Spec.Output
	if output.Digest == "" {
		return
	}
	var values []uint64
	for _, n := range w.nodes {
		for index := range uint32(output.Tasks) {
			if b := n.store.disk[blockName{tracker.Of(output), index}]; b != nil {
				values = append(values, b.GetDigest())
			}
		}
	}
	run, ancestry, whole := w.newVersion(j), w.ancestry(values), cache.Spec.Per != v1alpha1.PerInput
	for _, o := range ancestry {
		run.sizes[o.step] = o.tasks
		if (whole || o.step == string(cache.Spec.Step)) && o.command != j.spec.Step(v1alpha1.StepName(o.step)).Command[0] {
			w.violate("the Cache of step %s of job %s rests on %+v, which was kept", cache.Spec.Step, j.name, o)
		}
	}
	if whole && output.Absent != "" {
		w.violate("the Cache of step %s of job %s lacks the tasks %s", cache.Spec.Step, j.name, output.Absent)
	}
	for _, o := range ancestry {
		for _, read := range o.readings {
			if whole {
				run.checkWhole(read, nil)
			}
		}
	}
}
