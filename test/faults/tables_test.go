package faults

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestBadRecordsAreListedOnceThoughTheirBlocksAreLost(t *testing.T) {
	f := exclusive(t)
	f.RenewStores(f.Local.Nodes()...)
	f.Put("in/a.csv", "n\n1\n2,3\n")
	f.Put("in/b.csv", "n\n\"4\n5\n")
	job := f.start("job", `
steps:
- {name: rows, read: {paths: ["pvc://data/in"], format: CSV, columns: ["n"], filesPerTask: 1, maxBadRecords: 2}}
- {name: slow, from: [rows], shuffle: {by: Single}, script: cat; $GATE, write: {path: "pvc://data/out"}}`, "slow")
	f.awaitRun("slow", 1)
	f.WipeStores(f.Local.Nodes()...)
	f.open("slow")

	f.Expect(job.Succeeds().Get().Status.BadRecords).To(BeEquivalentTo(2))
	f.Same(f.Get("out/part-00000"), "1\n5\n")
	f.Expect(strings.SplitAfter(f.Get("out/_FAILED"), "\n")).To(HaveExactElements(ContainSubstring(`"record":"2,3"`), ContainSubstring(`"record":"\"4"`), BeEmpty()))
	f.Expect(job.Stage("rows").Attempts).To(BeNumerically(">", 1))
}
