package diagnosis

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

type report = v1alpha1.BatchReport

// batchWith takes a second, unless it is changed.
func batchWith(change func(*report)) report {
	r := report{
		Records: 100, Bytes: 1000, ListingMillis: 100, RunningMillis: 800, PublishingMillis: 100, BrokerMillis: 50,
		Slowest: &v1alpha1.SlowestTask{Steps: "parse", Node: "n1", Millis: 600},
	}
	change(&r)
	r.Millis = r.ListingMillis + r.WaitingMillis + r.RunningMillis + r.PublishingMillis
	return r
}

func usualBatches(n int) []report { return slices.Repeat([]report{batchWith(func(*report) {})}, n) }

func runsLonger(r *report, millis int64) {
	r.RunningMillis, r.Slowest.Millis = r.RunningMillis+millis, r.Slowest.Millis+millis
}

func TestASlowBatchGetsItsCauses(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*report)
		want   []string
	}{
		"a little slower":                  {func(r *report) { runsLonger(r, 499) }, nil},
		"more input in the usual time":     {func(r *report) { r.Records = 9000 }, nil},
		"a retry in the usual time":        {func(r *report) { r.Retries = 1 }, nil},
		"more records":                     {func(r *report) { r.Records, r.BrokerMillis = 500, 250; runsLonger(r, 2400) }, []string{MoreInput}},
		"more bytes":                       {func(r *report) { r.Bytes = 5000; runsLonger(r, 2400) }, []string{MoreInput}},
		"more input explains only a part":  {func(r *report) { r.Records = 500; runsLonger(r, 9000) }, []string{MoreInput, NodeWasSlow}},
		"more input explains next to none": {func(r *report) { r.Records = 200; runsLonger(r, 9000) }, []string{NodeWasSlow}},
		"much input is long in the broker": {func(r *report) { r.Records, r.BrokerMillis = 6000, 3000; runsLonger(r, 4000) }, []string{MoreInput}},
		"a pod":                            {func(r *report) { r.WaitingMillis = 3000 }, []string{PodStarted}},
		"a pod, and more input at no cost": {func(r *report) { r.WaitingMillis, r.Records = 3000, 900 }, []string{PodStarted}},
		"a retry":                          {func(r *report) { r.Retries, r.RunningMillis = 1, 3800 }, []string{Retried}},
		"a pod that was lost":              {func(r *report) { r.Retries, r.WaitingMillis = 1, 3000 }, []string{PodStarted, Retried}},
		"a node":                           {func(r *report) { runsLonger(r, 500) }, []string{NodeWasSlow}},
		"a broker":                         {func(r *report) { r.BrokerMillis += 3000; runsLonger(r, 3000) }, []string{BrokerWasSlow}},
		"listing":                          {func(r *report) { r.ListingMillis = 3000 }, []string{SlowListing}},
		"publishing, and a short wait":     {func(r *report) { r.PublishingMillis, r.WaitingMillis = 3000, 200 }, []string{SlowPublishing}},
		"time between tasks":               {func(r *report) { r.RunningMillis = 3800 }, []string{Unexplained}},
		"no task":                          {func(r *report) { r.RunningMillis, r.Slowest = 3800, nil }, []string{Unexplained}},
	} {
		batches := ExplainBatches(append(usualBatches(5), batchWith(c.change)))
		var got []string
		for _, batch := range batches {
			for i := 0; batch.Slow != nil && i < len(batch.Slow.Causes); i++ {
				got = append(got, batch.Slow.Causes[i].Reason)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestABatchIsSlowOnlyBesideItsNeighbours(t *testing.T) {
	g := NewWithT(t)
	slow := batchWith(func(r *report) { runsLonger(r, 3000) })
	g.Expect(ExplainBatches(append(usualBatches(2), slow))[2].Slow).To(Equal(&Slowness{
		UsualMillis: 1000, Causes: []v1alpha1.Cause{{Reason: NodeWasSlow, Message: "a slow node: on n1, a task of parse took 3.6s, against 600ms"}},
	}))
	g.Expect(ExplainBatches(append(usualBatches(1), slow))[1].Slow).To(BeNil(), "one other is too few")
	g.Expect(ExplainBatches([]report{{Millis: 20}, {Millis: 20}, {Millis: 119}})[2].Slow).To(BeNil(), "that is noise")
	g.Expect(ExplainBatches(append(usualBatches(100), slices.Repeat([]report{slow}, Neighbours)...))[100+Neighbours-1].Slow).To(BeNil(), "the pace has changed")
}

func TestJobsAddTheBatchesThatAStatusLacks(t *testing.T) {
	numbered := func(n int64) *report {
		return &report{Batch: n, Job: fmt.Sprint("s-", n), Started: metav1.NewMicroTime(time.Unix(n, 0))}
	}
	job := func(n int64, phase v1alpha1.Phase) v1alpha1.Job {
		return v1alpha1.Job{Status: v1alpha1.JobStatus{Phase: phase, Batch: numbered(n)}}
	}
	stream := &v1alpha1.Stream{Status: v1alpha1.StreamStatus{Recent: []report{*numbered(1), *numbered(2)}}}
	got := DiagnoseStream(stream, []v1alpha1.Job{job(4, v1alpha1.PhaseCommitting), job(3, v1alpha1.PhaseSucceeded), job(2, v1alpha1.PhaseSucceeded)})
	NewWithT(t).Expect(got.Recent).To(HaveExactElements(HaveField("Job", "s-1"), HaveField("Job", "s-2"), HaveField("Job", "s-3")))
}

func TestEventsStandInForTheStatusOfABatchsStage(t *testing.T) {
	g := NewWithT(t)
	job := &v1alpha1.Job{Spec: v1alpha1.JobSpec{Batch: &v1alpha1.Batch{}}, Status: v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning}}
	stages := []v1alpha1.Stage{{}, {Spec: v1alpha1.StageSpec{ID: 1}}, {Spec: v1alpha1.StageSpec{ID: 2}}}
	var history History
	for stage, tasks := range []uint64{1, 3} {
		history.Add(events.Event{Type: events.TaskSetStarted, Stage: new(int32(stage)), Kind: v1alpha1.KindRun, StageAttempt: 1, Count: tasks})
		history.Add(events.Event{Type: events.TaskEnded, Stage: new(int32(stage)), Kind: v1alpha1.KindRun, Outcome: events.Succeeded, Task: &events.Task{}})
	}
	describe := func() (rows []string) {
		for _, s := range Diagnose(job, stages, &history, time.Time{}).Stages {
			rows = append(rows, fmt.Sprintf("%s %d/%d", s.Phase, s.Succeeded, s.Tasks))
		}
		return rows
	}
	g.Expect(describe()).To(Equal([]string{"Succeeded 1/1", "Running 1/3", "Pending 0/0"}))
	job.Status.Phase = v1alpha1.PhaseSucceeded
	g.Expect(describe()).To(Equal([]string{"Succeeded 1/1", "Succeeded 3/3", "Succeeded 0/0"}))
}
