package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/test/scenario"
)

const tick = 100 * time.Millisecond

var (
	origin    = time.Unix(1e9, 0)
	classes   = []string{"", "succeeded", "failed", "fatal", "out-of-memory", "disrupted", "obstructed", "killed", "withdrawn"}
	states    = []string{"stopped", "paused", "active"}
	contacts  = []string{"unreached", "reached", "silent"}
	blockages = []string{"no", "cluster", "quota", "stuck"}
)

// TestScenarios calls Schedule after every command. A pod is on the node that its first letter
// names, s/0 is task 0 of set s, and a command with no job= means the job that was last named.
func TestScenarios(t *testing.T) {
	scenario.Run(t, func() scenario.Interpreter {
		p := &player{Scheduler: New(2), now: origin, launched: map[string]AttemptID{}}
		p.SetNodeCount(3)
		return func(c *scenario.Command) {
			p.Command = c
			command := commands[c.Verb]
			if command == nil {
				c.Fatalf("unknown command %s", c.Verb)
			}
			command(p)
			p.schedule()
		}
	})
}

type player struct {
	*Scheduler
	*scenario.Command
	now       time.Time
	lastJob   string
	poolSpecs []PoolSpec
	// launched is the last attempt of each task, under the key s/0, and under s/0@a1 for each pod.
	launched map[string]AttemptID
}

var commands = map[string]func(*player){
	"job": (*player).putJob, "set": (*player).addSet, "pod": (*player).putPods, "pool": (*player).putPool,
	"finish": (*player).finish, "adopt": (*player).adopt, "locality": (*player).setLocality,
	"allocate": (*player).allocate, "progress": (*player).progress, "divide": (*player).divide, "shares": (*player).shares,

	"nodes":      func(p *player) { p.SetNodeCount(p.Number(p.Args[0])) },
	"state":      func(p *player) { p.SetState(p.now, SetID(p.Args[0]), State(p.among(states, p.Args[1]))) },
	"contact":    func(p *player) { p.SetContact(PodID(p.Args[0]), Contact(p.among(contacts, p.Args[1]))) },
	"blocked":    func(p *player) { p.SetBlockage(JobID(p.Args[0]), Blockage(p.among(blockages, p.Args[1]))) },
	"lose":       func(p *player) { p.RemovePod(p.now, PodID(p.Args[0]), p.outcome("disrupted")) },
	"remove-set": func(p *player) { p.RemoveSet(SetID(p.Args[0])) },
	"remove-job": func(p *player) { p.RemoveJob(JobID(p.Args[0])) },
	"found":      func(p *player) { p.Say("news: %t", p.MarkDone(p.task(p.Args[0]))) },
	"brief":      (*player).brief,
	"time":       func(p *player) { p.Time(p.now, p.attempt(p.Args[0]), p.Duration(p.Text("elapsed", "0s")), false) },
	"input": func(p *player) {
		usage := Usage{InputBytes: int64(p.Int("KiB", 0)) << 10}
		for _, task := range p.Args {
			p.Report(p.attempt(task), usage)
		}
	},
	"counted": func(p *player) {
		set, index := p.task(p.Args[0])
		p.Say("counted: %t", p.Counted(set, index, p.Int("attempt", 1)))
	},
	"advance": func(p *player) {
		for end := p.now.Add(p.Duration(p.Args[0])); p.now.Before(end); p.schedule() {
			p.now = p.now.Add(tick)
			p.Tick(p.now)
		}
	},
}

func (p *player) schedule() {
	ready := p.Schedule(p.now)
	say := func(format string, args ...any) { p.Say("%s: %s", p.now.Sub(origin), fmt.Sprintf(format, args...)) }
	for _, a := range ready.Ended {
		if a.Outcome.Class != Succeeded {
			say("%s/%d on %s ends %s", a.Set, a.Index, a.Pod, classes[a.Outcome.Class])
		}
	}
	for _, a := range ready.Begun {
		say("%s/%d begins on %s", a.Set, a.Index, a.Pod)
	}
	for _, a := range ready.Kills {
		say("kill %s/%d on %s", a.Set, a.Index, a.Pod)
	}
	for _, a := range ready.Launches {
		p.remember(a)
		note := ""
		if a.Standby {
			note = ", on standby"
		} else if a.Copy {
			note = ", a copy"
		} else if a.Number > 1 {
			note = fmt.Sprint(", attempt ", a.Number)
		}
		say("launch %s/%d on %s%s", a.Set, a.Index, a.Pod, note)
	}
	for _, notice := range ready.Notices {
		say("node %s is %s", notice.Node, map[bool]string{true: "slow", false: "avoided"}[notice.Slow])
	}
	if err := p.invariants(); err != nil {
		p.Fatal(err)
	}
}

func (p *player) remember(a *Attempt) {
	task := fmt.Sprintf("%s/%d", a.Set, a.Index)
	p.launched[task], p.launched[task+"@"+string(a.Pod)] = a.ID, a.ID
}

func (p *player) putJob() {
	p.lastJob = p.Args[0]
	spec := JobSpec{
		ID: JobID(p.lastJob), Namespace: p.Text("namespace", "default"), Pool: p.Text("pool", "default"),
		Created:     origin.Add(time.Duration(len(p.jobs))),
		Parallelism: p.Int("parallelism", 8), SlotsPerPod: p.Int("slots", 1), TasksPerPod: p.Int("tasks-each", 0),
		LocalityWait: p.Duration(p.Text("wait", "3s")),
	}
	if most := p.Int("stage0", 0); most > 0 {
		spec.StageParallelism = map[int]int{0: most}
	}
	spec.KindSlots = map[string]int{"gpu": p.Int("gpu-slots", 1)}
	if known := p.jobs[spec.ID]; known != nil {
		spec.Created = known.Created
	}
	if percent := p.Int("speculate", -1); percent >= 0 {
		spec.Speculation = &Speculation{Quantile: float64(percent) / 100, Multiplier: 1.5}
	}
	if kind := p.Text("upcoming", ""); kind != "" {
		spec.Upcoming = []Upcoming{{Kind: kind, Imminent: p.Int("imminent", 0)}}
	}
	p.PutJob(spec)
}

func (p *player) addSet() {
	recorded := Progress{Done: p.bitmap(p.Text("done", "")), Running: p.Int("running", 0), Launched: int64(p.Int("launched", 0))}
	if index := p.Int("retried", -1); index >= 0 {
		recorded.Retries = map[uint32]RetryRecord{uint32(index): {Failures: p.Int("failures", 0), Disruptions: p.Int("disruptions", 0)}}
	}
	id := SetID(p.Args[0])
	p.AddSet(SetSpec{
		ID: id, Job: JobID(p.Text("job", p.lastJob)), Stage: p.Int("stage", 0), Kind: p.Text("kind", "k"),
		Indexes: indexes.Below(int32(p.Int("tasks", 1))), EarlierAttempts: p.Int("earlier", 0),
		MaxAttempts: p.Int("attempts", 4), MaxTier: p.Int("tiers", 1), Builtin: slices.Contains(p.Args, "builtin"),
		Resident: slices.Contains(p.Args, "resident"),
	}, recorded)
	p.SetState(p.now, id, State(p.among(states, p.Text("state", "active"))))
}

func (p *player) putPods() {
	spec := PodSpec{Job: JobID(p.Text("job", p.lastJob)), Kinds: strings.Split(p.Text("kinds", "k"), ","), Tier: p.Int("tier", 0)}
	placed := p.Text("placed", "yes") == "yes"
	for _, name := range p.Args {
		if spec.ID = PodID(name); placed {
			spec.Node = name[:1]
		}
		// The pod is created just before anything else that happens at this instant.
		if p.PutPod(p.now.Add(-time.Nanosecond), spec); placed {
			p.SetContact(spec.ID, Reached)
		}
	}
}

func (p *player) putPool() {
	spec := PoolSpec{
		Name: p.Args[0], Parent: p.Text("parent", ""), Fair: slices.Contains(p.Args, "fair"),
		Weight: p.Int("weight", 1), MinShare: p.Int("min", 0),
	}
	if most := p.Int("max", -1); most >= 0 {
		spec.MaxSlots = &most
	}
	p.poolSpecs = append(slices.DeleteFunc(p.poolSpecs, func(old PoolSpec) bool { return old.Name == spec.Name }), spec)
	p.SetPools(p.poolSpecs)
}

// setLocality takes NODE:INDEXES, and zones=ab,c for two zones.
func (p *player) setLocality() {
	locality := Locality{BytesPerTask: int64(p.Int("MiB", 1024)) << 20, Zones: map[string]string{}}
	for zone := range strings.SplitSeq(p.Text("zones", ""), ",") {
		for _, node := range zone {
			locality.Zones[string(node)] = zone
		}
	}
	for _, preference := range p.Args[1:] {
		node, tasks, _ := strings.Cut(preference, ":")
		locality.Nodes = append(locality.Nodes, Preference{node, p.bitmap(tasks)})
	}
	p.SetLocality(SetID(p.Args[0]), locality)
}

func (p *player) finish() {
	outcome := p.outcome("succeeded")
	after := p.Duration(p.Text("after", "0s"))
	for _, task := range p.Args {
		if after > 0 {
			p.now = p.now.Add(after)
			p.Time(p.now, p.attempt(task), after, false)
		}
		p.Finish(p.now, p.attempt(task), outcome)
	}
}

// brief finishes a set's first tasks one after another, and says only what follows the last.
func (p *player) brief() {
	each := p.Duration(p.Text("each", "1ms"))
	for index := range p.Number(p.Args[1]) {
		for _, a := range p.Schedule(p.now).Launches {
			p.remember(a)
		}
		p.now = p.now.Add(each)
		p.Finish(p.now, p.attempt(fmt.Sprint(p.Args[0], "/", index)), Outcome{Class: Succeeded})
	}
}

func (p *player) adopt() {
	task, pod, _ := strings.Cut(p.Args[0], "@")
	found := Attempt{
		ID: AttemptID(1<<epochShift + len(p.launched)), Pod: PodID(pod), Number: p.Int("attempt", 1),
		Started: p.now.Add(-p.Duration(p.Text("age", "0s"))),
	}
	found.Set, found.Index = p.task(task)
	p.remember(&found)
	p.Adopt(found, slices.Contains(p.Args, "ended"))
}

// allocate prints the allocation and removes the pods to delete, as the coordinator would.
func (p *player) allocate() {
	plan := p.Allocate(p.now, JobID(cmp.Or(strings.Join(p.Args, ""), p.lastJob)))
	var parts []string
	for _, request := range plan.Create {
		part := "create " + request.Kind
		if request.Tier > 0 {
			part += fmt.Sprint(" of tier ", request.Tier)
		}
		if request.PreferNode != "" {
			part += " near " + request.PreferNode
		}
		parts = append(parts, part)
	}
	for _, node := range plan.AvoidNodes {
		parts = append(parts, "avoid "+node)
	}
	for _, id := range plan.Delete {
		parts = append(parts, "delete "+string(id))
		p.RemovePod(p.now, id, Outcome{Class: Disrupted})
	}
	p.Say("allocate: %s", cmp.Or(strings.Join(parts, ", "), "no change"))
}

func (p *player) progress() {
	id := SetID(p.Args[0])
	progress := p.Progress(id, 10)
	line := fmt.Sprintf("done [%s], %d running, %d launched", indexes.Format(progress.Done), progress.Running, progress.Launched)
	for _, index := range slices.Sorted(maps.Keys(progress.Retries)) {
		line += fmt.Sprintf(", task %d %+v", index, progress.Retries[index])
	}
	if skew := p.Skew(id); skew != nil {
		line += fmt.Sprintf(", task %d is skewed: %d KiB against %d", skew.Index, skew.Bytes>>10, skew.MedianBytes>>10)
	}
	switch succeeded, failure := p.Finished(id); {
	case succeeded:
		line += ", SUCCEEDED"
	case failure != nil && failure.Disrupted:
		line += fmt.Sprint(", FAILED by disruptions of task ", failure.Attempt.Index)
	case failure != nil:
		line += fmt.Sprint(", FAILED by task ", failure.Attempt.Index)
	}
	p.Say("%s: %s", id, line)
}

// divide prints which job gets each further slot.
func (p *player) divide() {
	var order []JobID
	var before map[*job]int
	for slots := range p.Number(p.Args[0]) {
		after := divideSlots(p.byAge, slots+1, (*job).demand)
		for _, j := range p.byAge {
			if after[j] > before[j] {
				order = append(order, j.ID)
			}
		}
		before = after
	}
	p.Say("%v", order)
}

func (p *player) shares() {
	for _, j := range p.byAge {
		p.Say("job %s: share %d, running %d, queued %t", j.ID, j.share, p.Running(j.ID), p.Queued(j.ID))
	}
	uses := p.PoolUses()
	for _, spec := range p.poolSpecs {
		p.Say("pool %s: %+v", spec.Name, uses[spec.Name])
	}
}

func (p *player) outcome(otherwise string) Outcome {
	return Outcome{Class: Class(p.among(classes, p.Text("as", otherwise)))}
}

func (p *player) attempt(task string) AttemptID {
	if p.launched[task] == 0 {
		p.Fatalf("%s was never launched", task)
	}
	return p.launched[task]
}

func (p *player) task(name string) (SetID, uint32) {
	set, index, _ := strings.Cut(name, "/")
	return SetID(set), uint32(p.Number(index))
}

func (p *player) among(names []string, name string) int {
	if !slices.Contains(names, name) {
		p.Fatalf("%q is none of %q", name, names)
	}
	return slices.Index(names, name)
}

func (p *player) bitmap(text string) *roaring.Bitmap {
	set, err := indexes.Parse(v1alpha1.Indexes(text))
	if err != nil {
		p.Fatal(err)
	}
	return set
}
