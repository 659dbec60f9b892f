package runner

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func (p *pod) sendStandbys(work *wire.Work, slots uint32, count int) []*wire.Task {
	order := &wire.Standbys{Slots: slots}
	for i := range count {
		order.Tasks = append(order.Tasks, p.complete(work, &wire.Task{Index: uint32(1 + i)}))
	}
	p.order(&wire.RunnerOrder{Order: &wire.RunnerOrder_Standbys{Standbys: order}})
	return order.GetTasks()
}

func TestStandbysRunInOrderInTheSlotsOfTheirWork(t *testing.T) {
	p := newPod(t, wire.EnvSlots+"=2")
	work := p.define(&wire.Work{Steps: script("s", "set -C; : >$DIR/alone; echo $MILLRACE_INDEX >>$DIR/ran; rm $DIR/alone")})
	p.succeed(work, &wire.Task{})
	tasks := p.sendStandbys(work, 1, 4)
	ran := []string{"0"}
	for range tasks {
		select {
		case result := <-p.stream.results:
			p.Expect(result.GetFailure()).To(BeNil())
			ran = append(ran, fmt.Sprint(len(ran)))
		case <-p.stream.withdrawn: // A busy machine can take that long.
		}
	}
	p.Expect(len(ran)).To(BeNumerically(">", 1))
	p.Expect(p.lines("ran")).To(Equal(ran))
}

func TestStandbysAreWithdrawnAndNeverRun(t *testing.T) {
	p := newPod(t)
	work := p.define(&wire.Work{Steps: script("s", gated)})
	p.launch(work, &wire.Task{})
	p.Eventually(p.path("starts")).Should(BeAnExistingFile())

	tasks := p.sendStandbys(work, 1, 2)
	p.order(&wire.RunnerOrder{Order: &wire.RunnerOrder_Kill{Kill: tasks[1].GetAttemptId()}})
	p.Expect([]uint64{receive(t, p.stream.withdrawn), receive(t, p.stream.withdrawn)}).To(ConsistOf(tasks[0].GetAttemptId(), tasks[1].GetAttemptId()))

	p.sendStandbys(work, 1, 2)
	p.Expect(p.reconnect()).To(And(HaveField("Running", HaveLen(1)), HaveField("Results", BeEmpty()), HaveField("Accepted", uint32(1))))
	p.write("go", "")
	p.Expect(p.result().GetProgress().GetIndex()).To(BeZero())
	p.terminate()
	p.Expect(p.lines("starts")).To(HaveLen(1))
}
