package diagnosis_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

var created = time.Unix(1_800_000_000, 0)

func at(seconds int) time.Time { return created.Add(time.Duration(seconds) * time.Second) }

// run builds a history from attempts whose times are in seconds.
type run struct {
	diagnosis.History
	attempts uint64
}

type attempt struct {
	stage      int32
	index      uint32
	node       string
	start, end int
	mebibytes  int64
	outcome    string
}

// add adds the events of each attempt. An attempt with no outcome is left running.
func (r *run) add(attempts ...attempt) {
	for _, a := range attempts {
		r.attempts++
		task := events.Task{Index: a.index, ID: v1alpha1.NewHash(r.attempts)}
		event := events.Event{Type: events.TaskStarted, Time: at(a.start), Stage: &a.stage, Kind: v1alpha1.KindRun, Node: a.node, Task: &task}
		if r.Add(event); a.outcome != "" {
			event.Type, event.Time, event.Outcome, task.InputBytes = events.TaskEnded, at(a.end), a.outcome, a.mebibytes<<20
			task.ElapsedMillis = at(a.end).Sub(at(a.start)).Milliseconds()
			r.Add(event)
		}
	}
}

// diagnose reports at second 100 on a job whose stages have these parents.
func (r *run) diagnose(parents ...[]int32) diagnosis.Report {
	var stages []v1alpha1.Stage
	for id, after := range parents {
		stages = append(stages, v1alpha1.Stage{Spec: v1alpha1.StageSpec{ID: int32(id), Steps: []v1alpha1.StepName{"step"}, After: after}})
	}
	job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created)}, Spec: v1alpha1.JobSpec{Steps: []v1alpha1.Step{{Name: "step"}}}}
	return diagnosis.Diagnose(job, stages, &r.History, at(100))
}

const ok = events.Succeeded

func TestTheCriticalPathFollowsTheParentThatEndedLast(t *testing.T) {
	var r run
	r.add(attempt{0, 0, "a", 1, 5, 0, ok}, attempt{1, 0, "a", 5, 9, 0, ok}, attempt{2, 0, "a", 6, 10, 0, ok}, attempt{2, 1, "b", 6, 30, 0, ok},
		attempt{stage: 3, node: "a", start: 32})
	var legs []string
	for _, leg := range r.diagnose(nil, []int32{0}, []int32{0}, []int32{1, 2}, []int32{3}).CriticalPath {
		legs = append(legs, fmt.Sprint(leg.Stage, leg.WaitedMillis/1000, leg.RanMillis/1000, leg.Longest.Index))
	}
	NewWithT(t).Expect(legs).To(Equal([]string{"0 1 4 0", "2 1 24 1", "3 2 68 0"}))
}

func TestSkewIsNotBlamedOnANode(t *testing.T) {
	g := NewWithT(t)
	var r run
	for i := range uint32(10) {
		r.add(attempt{0, i, "healthy", 0, 2, 1, ok})
	}
	for i := range uint32(3) {
		r.add(attempt{0, 10 + i, "laden", 0, 20, int64(10 + i), ok}, attempt{0, 20 + i, "slow", 0, 10, 1, ok})
	}
	r.add(attempt{0, 30, "unlucky", 0, 50, 1, ok})
	report := r.diagnose(nil)
	g.Expect(report.SlowNodes).To(Equal([]diagnosis.SlowNode{{Node: "slow", Factor: 5, Tasks: 3}}))
	g.Expect(report.Skews).To(ConsistOf(And(HaveField("Tasks", 3), HaveField("Largest.Index", BeEquivalentTo(12)))))
}

func TestRetriesAreCostedByCause(t *testing.T) {
	g := NewWithT(t)
	var r run
	r.add(attempt{0, 0, "a", 0, 2, 1, events.Failed}, attempt{0, 0, "a", 3, 6, 1, events.Failed}, attempt{0, 0, "b", 6, 15, 1, ok})
	r.Add(events.Event{Type: events.OutputLost, Stage: new(int32(0)), Message: "b is gone"})
	r.Add(events.Event{Type: events.Missed, Message: "a gap"})
	r.add(attempt{0, 0, "a", 20, 21, 1, ok}, attempt{7, 0, "a", 0, 9, 1, events.Failed})

	report := r.diagnose(nil)
	var costs []string
	for _, retry := range report.Retries {
		costs = append(costs, fmt.Sprintf("%d %s %dms %s", retry.Attempts, retry.Outcome, retry.Millis, retry.Last.Message))
	}
	g.Expect(costs).To(Equal([]string{"1 Redone 9000ms b is gone", "2 Failed 5000ms "}))
	g.Expect(report.TaskMillis).To(BeEquivalentTo(15_000))
	g.Expect(report.Stages[0].InputBytes).To(BeEquivalentTo(1 << 20))
	g.Expect(report.NotCounted).To(Equal([]string{"a gap"}))
}

func TestAnAttemptWhoseEndWasMissedDoesNotRunForEver(t *testing.T) {
	var r run
	r.add(attempt{stage: 0}, attempt{stage: 1})
	r.Add(events.Event{Type: events.TaskSetEnded, Stage: new(int32(0)), Kind: v1alpha1.KindRun})
	NewWithT(t).Expect(r.Running).To(ConsistOf(HaveField("Stage", BeEquivalentTo(1))))
}
