package coordinator

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestALongListOfFilesTakesSeveralEvents(t *testing.T) {
	g := NewWithT(t)
	var files []string
	for i := range 10_000 {
		files = append(files, fmt.Sprintf("pvc://data/logs/%d.log", i))
	}
	c, a := &Coordinator{scheduler: scheduler.New(1)}, &scheduler.Attempt{}
	s := &set{TaskSet: &v1alpha1.TaskSet{}, job: &job{Job: &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{UID: "job"}}}}
	p := &taskPod{launches: map[scheduler.AttemptID]launch{a.ID: {set: s}}}
	for range 2 { // The name comes in a heartbeat, and again in the result.
		c.noteInput(p, a, &wire.Progress{Input: wire.NameInput(files...).Name})
	}
	var listed []string
	for _, event := range c.out.Events {
		g.Expect(event.GetInput()).To(Equal("pvc://data/logs/0.log and 9999 more files"))
		g.Expect(len(event.GetInputParts())).To(BeNumerically("<", 2*maxPartsBytes))
		listed = append(listed, strings.Split(event.GetInputParts(), "\n")...)
	}
	g.Expect(listed).To(Equal(files))
}
