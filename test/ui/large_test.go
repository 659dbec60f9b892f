//go:build ui

package ui

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/cli/web"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

const (
	largeTasks = 100_000
	largeSlots = 80
	// failedTask is the only task that fails. It must stay visible among all the others.
	failedTask = 61_234
)

// largeJob is a source with one job of many tasks.
type largeJob struct {
	web.Source
	start time.Time
}

func (l largeJob) Job(_ context.Context, namespace, name string) (*v1alpha1.Job, []v1alpha1.Stage, error) {
	job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(l.start)}}
	job.Status.Phase, job.Status.Tasks = v1alpha1.PhaseRunning, fmt.Sprint(largeTasks-1, "/", largeTasks)
	return job, []v1alpha1.Stage{{
		Spec:   v1alpha1.StageSpec{Steps: []v1alpha1.StepName{"sweep"}, Pipeline: "sweep"},
		Status: v1alpha1.StageStatus{Phase: v1alpha1.PhaseRunning, Tasks: largeTasks, Succeeded: largeTasks - 1},
	}}, nil
}

func (l largeJob) Events(*v1alpha1.Job, func(string)) inspect.Reader[events.Event] {
	random, busy, next := rand.New(rand.NewPCG(1, 2)), make([]time.Duration, largeSlots), uint32(0)
	return func(_ context.Context, emit func(events.Event) error) (err error) {
		for ; next < largeTasks && err == nil; next++ {
			slot, size := next%largeSlots, random.Int64N(1<<20)
			task := &events.Task{Index: next, Attempt: 1, InputBytes: size, ElapsedMillis: 50 + size>>12 + random.Int64N(100)}
			busy[slot] += time.Duration(task.ElapsedMillis) * time.Millisecond
			event := events.Event{
				Type: events.TaskEnded, Time: l.start.Add(busy[slot]), Stage: new(int32(0)), Kind: v1alpha1.KindRun,
				Node: fmt.Sprint("node", slot/4), Outcome: events.Succeeded, Task: task,
			}
			if next == failedTask {
				event.Outcome = events.Failed
			}
			err = emit(event)
		}
		return err
	}
}

func (largeJob) Logs(*v1alpha1.Job, endpoint.LogFilter, func(string)) inspect.Reader[inspect.LogLine] {
	return func(context.Context, func(inspect.LogLine) error) error { return nil }
}

// serveSource is serve for made-up data.
func serveSource(t *testing.T, source web.Source) string {
	server := httptest.NewUnstartedServer(nil)
	view := web.New(server.Listener.Addr().String(), source)
	server.Config.Handler = view
	server.Start()
	t.Cleanup(server.Close)
	return view.URL()
}

func TestAHundredThousandTasks(t *testing.T) {
	b := openBrowser(t, serveSource(t, largeJob{start: time.Now().Add(-6 * time.Minute)})+"#default/sweep")
	b.shows("#attempts", Equal("100,000 attempts"))
	b.shows("#task-count", Equal("100,000 tasks"))
	b.shows("#tasks tbody tr:first-child button", Equal(fmt.Sprint(failedTask)))
	b.looksRight("large")

	// Tasks too small to tell apart must not each be painted.
	drawing := b.evaluate(`(() => {
		const pens = CanvasRenderingContext2D.prototype, fillRect = pens.fillRect, began = performance.now();
		let rectangles = 0;
		pens.fillRect = function (...area) { rectangles++; fillRect.apply(this, area); };
		const canvas = document.querySelector("canvas");
		for (const type of ["pointerdown", "pointerup"]) canvas.dispatchEvent(new PointerEvent(type, {pointerId: 1}));
		pens.fillRect = fillRect;
		return rectangles + " " + (performance.now() - began);
	})()`)
	var rectangles, millis float64
	_, err := fmt.Sscan(drawing, &rectangles, &millis)
	b.Expect(err).NotTo(HaveOccurred())
	t.Logf("the timeline took %.0f rectangles and %.0f ms", rectangles, millis)
	b.Expect(rectangles).To(And(BeNumerically(">", 0), BeNumerically("<", largeTasks/10)))

	x, y := b.pixelOf("bad")
	b.mouse("Pressed", x-8, y, 1)
	b.mouse("Moved", x+8, y, 0)
	b.mouse("Released", x+8, y, 1)
	b.shows("#unzoom", Equal("Zoom out"))
	x, y = b.pixelOf("bad")
	b.mouse("Moved", x, y, 0)
	b.shows("#tip", ContainSubstring("task %d,", failedTask))
	b.click("#unzoom")
	b.shows("#unzoom", BeEmpty())
}
