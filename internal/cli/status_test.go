package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
)

func TestRemovedFilesAreNoGaps(t *testing.T) {
	text := statusText(diagnosis.Report{Stages: []diagnosis.Stage{{NotRun: 6}}})
	NewWithT(t).Expect(text).To(And(ContainSubstring("their files were removed"), ContainSubstring("6 tasks"), Not(ContainSubstring("Gaps"))))
}

func TestALongCauseKeepsBothEnds(t *testing.T) {
	clipped := clipCause("failed: " + strings.Repeat("row ", 250) + "no date")
	NewWithT(t).Expect(clipped).To(And(HaveLen(maxCauseRunes), HavePrefix("failed: "), HaveSuffix("no date")))
}

func TestStatusGivesTheRemedyForSkewAndCallsAnAvoidedNodeSo(t *testing.T) {
	text := statusText(diagnosis.Report{
		Stages:    []diagnosis.Stage{{Name: "job-0", Pipeline: "count"}},
		Skews:     []diagnosis.Skew{{Summary: "partition 5 read 9 MiB", Remedy: "add a field to shuffle.key"}},
		SlowNodes: []diagnosis.SlowNode{{Node: "a", Avoided: true, Message: "node a is avoided"}},
	})
	NewWithT(t).Expect(text).To(And(MatchRegexp(`partition 5 read 9 MiB\n +add a field to shuffle.key\n`), ContainSubstring("Avoided nodes\n  a "), Not(ContainSubstring("Slow"))))
}
