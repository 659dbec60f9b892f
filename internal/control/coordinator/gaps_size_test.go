package coordinator

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAMillionScatteredGapsFitAStatus(t *testing.T) {
	g, random, s := NewWithT(t), rand.New(rand.NewPCG(1, 1)), &set{TaskSet: &v1alpha1.TaskSet{}}
	text := strings.Repeat("x", maxGapText)
	for index := range uint32(wire.MaxTasks) {
		// The first codes to be seen are the common ones, which makes their records as large as can be.
		code, reason := random.Int32N(4), wire.ReasonCommandFailed
		if index > 1000 && random.IntN(5) == 0 {
			code, reason = random.Int32N(256), []string{wire.ReasonTimeout, wire.ReasonBadInput, wire.ReasonOutOfMemory, wire.ReasonBadOutput}[random.IntN(4)]
		}
		gap := v1alpha1.Gap{Step: "step", Reason: reason, ExitCode: &code, Input: text, Message: text + text + text}
		if s.newGaps = append(s.newGaps, newGap{index, gap}); len(s.newGaps) == 100_000 {
			s.Status.Gaps, s.newGaps = s.gaps(), s.newGaps[:0]
		}
	}
	var listed int32
	for _, record := range s.Status.Gaps {
		listed += indexes.Count(record.Indexes)
	}
	g.Expect(listed).To(BeEquivalentTo(wire.MaxTasks))
	g.Expect(s.takeRecordedGaps().GetCardinality()).To(BeEquivalentTo(wire.MaxTasks))
	encoded, err := json.Marshal(s.Status)
	g.Expect(err).To(Succeed())
	// etcd takes 1.5 MiB, and the TaskSet has two more sets of indexes.
	g.Expect(len(encoded)).To(BeNumerically("<", 1<<20))
}
