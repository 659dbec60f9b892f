package diagnosis

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

var oneStage = []v1alpha1.Stage{{Spec: v1alpha1.StageSpec{Steps: []v1alpha1.StepName{"parse"}}}}

// taskEvent happens at this second, to the attempt with this id.
func taskEvent(second int64, what events.Type, id uint64, outcome string, task events.Task) events.Event {
	task.ID = v1alpha1.NewHash(id)
	return events.Event{
		Time: time.Unix(second, 0), Type: what, Stage: new(int32(0)), Kind: v1alpha1.KindRun, StageAttempt: 1,
		Node: fmt.Sprint("n", id), Outcome: outcome, Task: &task,
	}
}

func TestATaskShowsItsLastAttempt(t *testing.T) {
	start := func(second int64, id uint64) events.Event {
		return taskEvent(second, events.TaskStarted, id, "", events.Task{})
	}
	end := func(second int64, id uint64, outcome string) events.Event {
		return taskEvent(second, events.TaskEnded, id, outcome, events.Task{ElapsedMillis: 1000})
	}
	named := taskEvent(1, events.TaskInput, 1, "", events.Task{Input: "a"})
	copyEnds := func(outcome string) events.Event {
		return taskEvent(3, events.TaskEnded, 2, outcome, events.Task{Copy: true, ElapsedMillis: 1000})
	}
	rerun := start(8, 2)
	rerun.StageAttempt = 2
	setEnds := events.Event{Type: events.TaskSetEnded, Stage: new(int32(0)), Kind: v1alpha1.KindRun, StageAttempt: 1}
	for name, c := range map[string]struct {
		after []events.Event
		want  string
	}{
		"stuck":               {nil, "a Running 1 n1 10000"},
		"retried, lost early": {[]events.Event{end(2, 1, events.Failed), start(3, 2), end(4, 2, events.Disrupted)}, "a Disrupted 2 n2 1000"},
		"its copy wins":       {[]events.Event{start(2, 2), copyEnds(events.Succeeded), end(4, 1, events.Killed)}, "a Succeeded 2 n2 1000"},
		"its copy fails":      {[]events.Event{start(2, 2), copyEnds(events.Failed)}, "a Running 2 n1 10000"},
		"redone":              {[]events.Event{end(2, 1, events.Succeeded), setEnds, rerun}, "a Running 2 n2 2000"},
		"its end was missed":  {[]events.Event{setEnds}, "a Unknown 1 n1 0"},
		"an older end missed": {[]events.Event{start(3, 2), end(4, 2, events.Failed)}, "a Failed 2 n2 1000"},
	} {
		t.Run(name, func(t *testing.T) {
			var all Tasks
			for _, event := range append([]events.Event{start(0, 1), named}, c.after...) {
				all.Add(event)
			}
			task := all.List(&v1alpha1.Job{}, oneStage, time.Unix(10, 0))[0]
			NewWithT(t).Expect(fmt.Sprintf("%s %s %d %s %d", task.Input, task.Outcome, task.Attempts, task.Node, task.Millis)).To(Equal(c.want))
		})
	}
}

func TestFindingTasksByInput(t *testing.T) {
	var all Tasks
	for index, task := range []events.Task{
		{Input: "pvc://data/in/a.log and 2 more files", Parts: []string{"pvc://data/in/a.log", "pvc://data/in/b[1].log"}},
		{Input: "s3://bucket/in/big.csv (bytes 0 to 10)"},
		{Input: "s3://bucket/in/big.csv (bytes 10 to 20)"},
		{Input: "x"}, {Input: "dir/x"}, {Input: `"tab\there"`}, {Input: "[a"}, {},
	} {
		task.Index = uint32(index)
		all.Add(taskEvent(0, events.TaskInput, uint64(index), "", task))
	}
	all.Add(taskEvent(0, events.TaskInput, 0, "", events.Task{Parts: []string{"pvc://data/in/old/c.log"}}))
	tasks := all.List(&v1alpha1.Job{}, oneStage, time.Time{})
	g := NewWithT(t)
	for wanted, indexes := range map[string][]uint32{
		"pvc://data/in/old/c.log": {0}, "c.log": {0}, "old/c.log": {0}, "b[1].log": {0}, "*.{log,csv}": {0, 1, 2}, "pvc://data/**/c.*": {0},
		"big.csv": {1, 2}, "s3://bucket/in/big.csv (bytes 10 to 20)": {2}, "in/b*.csv": {1, 2},
		"x": {3}, "tab\there": {5}, "[a": {6}, "*data*": nil, "g.csv": nil,
	} {
		found, err := WithInput(tasks, wanted)
		g.Expect(err).NotTo(HaveOccurred())
		var got []uint32
		for _, task := range found {
			got = append(got, task.Index)
		}
		g.Expect(got).To(Equal(indexes), wanted)
	}
	g.Expect(WithInput(tasks, "[b")).Error().To(MatchError(ContainSubstring("not a valid pattern")))
}

func BenchmarkFindingOneOfManyTasks(b *testing.B) {
	for b.Loop() {
		var all Tasks
		for i := range 100_000 {
			task := events.Task{Index: uint32(i), Input: fmt.Sprintf("pvc://data/logs/2026/%d.log", i)}
			all.Add(taskEvent(0, events.TaskStarted, uint64(i), "", task))
			all.Add(taskEvent(1, events.TaskEnded, uint64(i), events.Succeeded, task))
		}
		if found, _ := WithInput(all.List(&v1alpha1.Job{}, oneStage, time.Time{}), "2026/9999?.log"); len(found) != 10 {
			b.Fatal(len(found))
		}
	}
}

func TestLoadingIsNoPartOfATasksTime(t *testing.T) {
	g := NewWithT(t)
	var all Tasks
	var history History
	for _, e := range []events.Event{
		{Type: events.TaskStarted, Time: time.Unix(100, 0), Task: &events.Task{}},
		{Type: events.TaskEnded, Time: time.Unix(114, 0), Task: &events.Task{ElapsedMillis: 3}, Outcome: events.Succeeded},
	} {
		e.Kind, e.Stage = v1alpha1.KindRun, new(int32)
		all.Add(e)
		history.Add(e)
	}
	g.Expect(all.tasks[taskID{}].Millis).To(BeEquivalentTo(3))
	g.Expect(history.Ended).To(ConsistOf(HaveField("Millis", int64(3))))
}
