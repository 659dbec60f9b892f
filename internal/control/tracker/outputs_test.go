package tracker

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAnOutputLeavesOutTheBlocksOfAbsentTasks(t *testing.T) {
	g, tracker := NewWithT(t), New()
	output := v1alpha1.Output{Scope: "job", Inputs: v1alpha1.NewHash(1), Tasks: 4, Absent: "0-3", Digest: v1alpha1.NewHash(0)}
	g.Expect(tracker.Has(output)).To(BeTrue())
	g.Expect(tracker.HoldingsOf(output)).To(BeEmpty())

	add := func(store StoreID, index uint32) {
		g.Expect(tracker.Add(Of(output), store, Block{Index: index, Digest: 7, Bytes: 10, Records: 1})).To(BeTrue())
	}
	output.Absent, output.Digest = "1-3", v1alpha1.NewHash(wire.DigestTerm(0, 7))
	add("a", 1)
	g.Expect(tracker.Has(output)).To(BeFalse(), "an absent task's block stood in for another")
	add("a", 0)
	add("b", 2)
	g.Expect(tracker.Has(output)).To(BeTrue())
	held, _ := tracker.Complete(output)
	g.Expect([]int64{int64(held.Blocks), held.Bytes, held.Records}).To(Equal([]int64{1, 10, 1}))
	holdings := tracker.HoldingsOf(output)
	g.Expect(holdings).To(ConsistOf(And(HaveField("Digest", wire.DigestTerm(0, 7)), HaveField("Bytes", int64(10)))))
	g.Expect(holdings[0].Indexes.ToArray()).To(Equal([]uint32{0}))
	g.Expect(tracker.Holdings(Of(output))[0].Indexes.ToArray()).To(Equal([]uint32{0, 1}))
}
