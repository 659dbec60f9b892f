package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestARunningAttemptNamesItsInputOnceOnEachStream(t *testing.T) {
	p := newPod(t)
	p.launch(p.define(&wire.Work{Steps: script("stuck", "sleep 1000")}), &wire.Task{Item: new("a\x1b"), Watched: true})
	const name = `"a\x1b"`
	nextBeat := func() []*wire.Progress { return receive(t, p.stream.beats).GetRunning() }
	p.Eventually(nextBeat).Should(ConsistOf(HaveField("Input", name)))
	p.Expect(nextBeat()).To(ConsistOf(HaveField("Input", "")))
	p.stream.hangUp()
	p.Expect(p.accept().GetRunning()).To(ConsistOf(HaveField("Input", name)))
}
