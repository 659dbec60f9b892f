package behaviour

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestShufflesGoByTheFieldsThatTheyAreGiven(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 2
steps:
- {name: staff, count: 1, command: [awk, 'BEGIN { for (id = 1; id <= 300; id++) print id "\t" id * 7 % 300 + 1 }']}
- name: bosses
  from: [staff]
  join: [staff]
  shuffle: {partitions: 3, key: [2], joinKeys: {staff: [1]}}
  script: ids=$(cut -f2); test "$ids" = "$(cut -f1 "$MILLRACE_INPUTS/staff")"; echo "$ids"
  collect: true
- {name: events, items: [title, "b,1700000000000000002\na,1700000000000000003", "b,1700000000000000001\na,1700000000000000004"]}
- {name: by-time, from: [events], shuffle: {by: Range, partitions: 2, separator: ",", sortBy: [{field: 2, numeric: true}]}, command: [cut, -c, "1,21"], collect: true}
- {name: by-user, from: [events], shuffle: {by: Range, partitions: 2, separator: ",", key: [1], sortBy: [{field: 2, numeric: true}]}, command: [cut, -c, "1,21"], collect: true}
`).Succeeds()
	ns.SameLines(job.Result("bosses"), ns.Shell("seq 300"))
	ns.Expect(strings.Fields(job.Result("by-time"))).To(Equal([]string{"b1", "b2", "a3", "a4", "t"}))
	ns.Expect(strings.Fields(job.Result("by-user"))).To(Equal([]string{"a3", "a4", "b1", "b2", "t"}))
}

func TestASortFieldThatNoRecordHasFailsTheJob(t *testing.T) {
	ns := harness.New(t)
	ns.Start(`
steps:
- {name: rows, items: ["b,2", "a,1"]}
- {name: sorted, from: [rows], shuffle: {by: Single, sortBy: [{field: 2, numeric: true}]}, write: {path: "pvc://data/out"}}
`).Fails(wire.ReasonBadInput, "sorted", `"b,2"`, "a tab", "shuffle.separator")
	ns.Eventually(ns.Files).Should(BeEmpty())
}

func TestAJoinOfCommaSeparatedLinesNeedsItsSeparator(t *testing.T) {
	ns := harness.New(t)
	join := func(name, shuffle string) *harness.Job {
		return ns.Apply(harness.Manifest(name, `
steps:
- {name: orders, items: ["1,pen", "2,ink"]}
- {name: names, items: ["1,Al", "2,Bo"]}
- {name: named, from: [orders], join: [names], shuffle: `+shuffle+`, script: 'join -t, $MILLRACE_INPUTS/names -'}
- {name: sorted, from: [named], shuffle: {by: Range}, collect: true}
`))
	}
	join("unset", "{partitions: 4}").Fails(wire.ReasonBadInput, `set shuffle.separator to ","`)
	ns.Same(join("set", `{partitions: 4, separator: ","}`).Succeeds().Result("sorted"), "1,Al,pen\n2,Bo,ink\n")
}
