//go:build e2e

package chaos

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"
)

var streamFaults = flag.Int("stream-faults", 12, "how many faults to inject into one stream")

// TestStreamUnderRandomFaults strikes a Stream whose batches are back to back, so a fault may meet any part of one.
func TestStreamUnderRandomFaults(t *testing.T) {
	ns := alone(t)
	random, nodes, tally := rand.New(rand.NewPCG(*seed, 1)), ns.Workers(), ns.StartTally()
	for i := range *streamFaults {
		tally.Advances()
		start, fault := time.Now(), "made the Stream anew"
		if i%6 == 5 {
			tally.Remake()
		} else {
			fault = injectFault(t, ns, tally, random, nodes)
		}
		tally.Advances()
		t.Logf("%s, and batches went on after %s", fault, since(start))
	}
	t.Logf("%d batches were exact", tally.IsExact())
}
