package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func runningJob(message string) *v1alpha1.Job {
	return &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Name: "j", UID: "u"}, Status: v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, Message: message}}
}

func stageAt(id int, phase v1alpha1.Phase, done int32) v1alpha1.Stage {
	return v1alpha1.Stage{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("j-", id)},
		Spec:       v1alpha1.StageSpec{Pipeline: "a"},
		Status:     v1alpha1.StageStatus{Phase: phase, Succeeded: done, Tasks: 4},
	}
}

func TestPipedProgressIsALineForEachChange(t *testing.T) {
	var out strings.Builder
	display := newProgress(&out, true)
	display.show(runningJob("waiting for\nquota\x1b[2J\u202e"), nil)
	for _, done := range []int32{1, 1, 2} {
		display.show(runningJob(""), []v1alpha1.Stage{stageAt(0, v1alpha1.PhaseRunning, done)})
	}
	display.showOutage(runningJob(""), errors.New("refused"))
	NewWithT(t).Expect(out.String()).To(Equal(`job j: Running, waiting for quota\u202e
stage j-0 (a): Running 1/4
job j: Running
stage j-0 (a): Running 2/4
job j: Running, waiting for the API server: refused
`))
}

func TestBarsRedrawWithinTheTerminal(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	display := newProgress(&out, true)
	display.size = func() (int, int) { return 50, 6 }
	stages := []v1alpha1.Stage{stageAt(0, v1alpha1.PhaseRunning, 1)}
	display.show(runningJob(""), stages)
	const drawing = "j-0  a  [======                  ]  Running   1/4\x1b[K\njob j: Running\x1b[K\n\x1b[J"
	g.Expect(out.String()).To(Equal(drawing))

	out.Reset()
	for id := 1; id < 10; id++ {
		stages = append(stages, stageAt(id, v1alpha1.PhaseWaiting, 0))
	}
	display.show(runningJob(""), stages)
	g.Expect(out.String()).To(Equal("\r\x1b[2A"+drawing), "the waiting stages do not fit")
}

func TestLogLinesGoAboveTheBarsUntilThoseAreLeft(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	display := newProgress(&out, true)
	display.size = func() (int, int) { return 50, 6 }
	display.show(runningJob(""), nil)
	drawing := out.String()

	out.Reset()
	g.Expect(display.Write([]byte("early\n"))).To(Equal(len("early\n")))
	g.Expect(out.String()).To(Equal("\r\x1b[1A\x1b[Jearly\n" + drawing))

	out.Reset()
	display.leave()
	g.Expect(display.Write([]byte("late\n"))).To(Equal(len("late\n")))
	g.Expect(out.String()).To(Equal("late\n"), "results may have been printed below the bars")
}
