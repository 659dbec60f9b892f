//go:build ui

package ui

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/cli/web"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

var madeUpStart = time.Now()

// madeUpJob is a source with one running job, whose events are those that the test adds.
type madeUpJob struct {
	web.Source
	// reads counts how often the Job has been read.
	reads atomic.Int64

	mu     sync.Mutex
	events []events.Event
}

func (m *madeUpJob) Job(_ context.Context, namespace, name string) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	m.reads.Add(1)
	job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: "uid", CreationTimestamp: metav1.NewTime(madeUpStart)}}
	job.Status.Phase = v1alpha1.PhaseRunning
	return job, []v1alpha1.Stage{{
		Spec:   v1alpha1.StageSpec{Steps: []v1alpha1.StepName{"resize"}, Pipeline: "resize"},
		Status: v1alpha1.StageStatus{Phase: v1alpha1.PhaseRunning},
	}}, nil
}

func (m *madeUpJob) Events(*v1alpha1.Job, func(string)) inspect.Reader[events.Event] {
	next := 0
	return func(_ context.Context, emit func(events.Event) error) (err error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for ; next < len(m.events) && err == nil; next++ {
			err = emit(m.events[next])
		}
		return err
	}
}

func (*madeUpJob) Logs(*v1alpha1.Job, endpoint.LogFilter, func(string)) inspect.Reader[inspect.LogLine] {
	return func(context.Context, func(inspect.LogLine) error) error { return nil }
}

func (m *madeUpJob) add(event events.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.events = append(m.events, event)
}

// addTask adds an event about a task that reads a file of its own.
func (m *madeUpJob) addTask(kind events.Type, index uint32, millis int64, outcome string) {
	m.add(events.Event{
		Type: kind, Time: madeUpStart.Add(time.Duration(index) * 20 * time.Millisecond), Stage: new(int32(0)), StageAttempt: 1, Kind: v1alpha1.KindRun,
		Node: fmt.Sprint("node", index%4), Outcome: outcome,
		Task: &events.Task{ID: v1alpha1.Hash(fmt.Sprint(index)), Index: index, Attempt: 1, ElapsedMillis: millis, Input: fmt.Sprintf("s3://photos/in/%04d.jpg", index)},
	})
}
