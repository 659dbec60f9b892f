//go:build ui

package ui

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/operator/events"
)

// memory returns what the page holds once its garbage is collected.
func (b *browser) memory() (nodes, listeners int, bytes float64) {
	b.call("HeapProfiler.collectGarbage", `{}`)
	counters := b.call("Memory.getDOMCounters", `{}`)
	return counters.Nodes, counters.JSEventListeners, b.call("Runtime.getHeapUsage", `{}`).UsedSize
}

func TestAPageThatStaysOpenDoesNotGrow(t *testing.T) {
	source := &busyList{}
	for index := range uint32(200) {
		source.addTask(events.TaskEnded, index, 100, events.Succeeded)
	}
	source.addTask(events.TaskStarted, 200, 0, "") // While a task runs, each poll draws the page again.
	b := openBrowser(t, serveSource(t, source))
	b.shows("#jobs a", ContainSubstring(listedName(0)))
	b.evaluate(`(wait => window.setTimeout = (then, millis) => wait(then, millis / 100))(setTimeout)`)
	use := func() (nodes, listeners int, bytes float64) {
		for range 10 {
			b.evaluate(`location.hash = ""`)
			b.shows("#jobs a", ContainSubstring(listedName(0)))
			b.evaluate(`location.hash = "default/job"`)
			b.shows("#task-count", Equal("201 tasks"))
		}
		b.Eventually(source.reads.Load).Should(BeNumerically(">", source.reads.Load()+600))
		return b.memory()
	}
	nodes, listeners, bytes := use()
	laterNodes, laterListeners, laterBytes := use()
	// The margins are for a request that is under way, and for code that has been compiled meanwhile.
	b.Expect(laterNodes).To(BeNumerically("<=", nodes+5))
	b.Expect(laterListeners).To(BeNumerically("<=", listeners+5))
	b.Expect(laterBytes).To(BeNumerically("<", bytes+500_000))
}
