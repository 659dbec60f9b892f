package behaviour

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestOneParentFeedsEveryKindOfShuffle(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 3
steps:
- {name: rows, items: ["b,2\na,10\nb,x", "a,9\nc,1\nb,2.5"]}
- name: hash
  from: [rows]
  shuffle: {by: Hash, partitions: 1, separator: ",", sortBy: [{field: 2, numeric: true, descending: true}]}
  collect: true
- {name: unsorted, from: [rows], shuffle: {by: Hash, partitions: 1, unsorted: true}, collect: true}
- {name: range, from: [rows], shuffle: {by: Range, partitions: 3, separator: ",", key: [2]}, collect: true}
- {name: even, from: [rows], shuffle: {by: RoundRobin, partitions: 3}, command: [awk, "END { print NR }"], collect: true}
- {name: single, from: [rows], shuffle: {by: Single}, collect: true}
- {name: each, from: [rows], shuffle: {by: Each}, command: [echo, "$(MILLRACE_INDEX)=$(MILLRACE_ITEM)"], collect: true}
`).Succeeds()
	for step, want := range map[string]string{
		"hash":     "a,10 a,9 b,2.5 b,2 b,x c,1",
		"unsorted": "b,2 a,10 b,x a,9 c,1 b,2.5",
		"range":    "c,1 a,10 b,2 b,2.5 a,9 b,x",
		"even":     "2 2 2",
		"single":   "b,2 a,10 b,x a,9 c,1 b,2.5",
		"each":     "0=b,2 1=a,10 2=b,x 3=a,9 4=c,1 5=b,2.5",
	} {
		ns.Expect(strings.Fields(job.Result(step))).To(Equal(strings.Fields(want)), step)
	}
	ns.Expect(job.Stage("rows").Launched).To(BeEquivalentTo(2))
}

func TestUnionBroadcastAndJoin(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 3
steps:
- {name: left, items: [a, b]}
- {name: right, items: [c]}
- {name: none, count: 0}
- {name: stop, items: [b, z], script: printf %s "$MILLRACE_ITEM"}
- name: kept
  from: [right, none, left]
  broadcast: [stop]
  script: grep -vxFf "$MILLRACE_INPUTS/stop" | sed "s/^/$MILLRACE_ITEM=/"
  successExitCodes: [0, 1]
  collect: true
- name: joined
  from: [left]
  join: [stop, none]
  shuffle: {by: Hash, partitions: 3}
  script: comm -12 - "$MILLRACE_INPUTS/stop"; cat "$MILLRACE_INPUTS/none"
  collect: true
- {name: sized, from: [none], shuffle: {by: Hash}, command: [echo, ran], collect: true}
- {name: fixed, from: [none], shuffle: {by: Single}, command: [echo, ran], collect: true}
`).Succeeds()
	ns.Same(job.Result("kept"), "c=c\na=a\n")
	ns.Same(job.Result("joined"), "b\n")
	ns.Same(job.Result("sized"), "ran\n") // A wholly empty shuffle keeps one task, as in Spark.
	ns.Same(job.Result("fixed"), "ran\n")
}

func TestFilesRegroupByKey(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in/one größe.txt", "1")
	ns.Put("in/two.txt", "2")
	ns.Start(`
parallelism: 2
steps:
- name: deal
  read: {paths: ["pvc://data/in"], format: Paths}
  output: Files
  script: for key in "a b" c; do mkdir "$MILLRACE_OUTPUT/$key"; cp "$MILLRACE_ITEM" "$MILLRACE_OUTPUT/$key"; done
- name: gather
  from: [deal]
  shuffle: {by: Each}
  output: Files
  script: sort | while read -r file; do cat "$file"; done >"$MILLRACE_OUTPUT/$MILLRACE_ITEM.bin"
  write: {path: "pvc://data/out"}
`).Succeeds()
	ns.Expect(harness.Tree(ns.Dir + "/out")).To(Equal([]string{"_SUCCESS", "a b.bin", "c.bin"}))
	ns.Same(ns.Get("out/a b.bin")+ns.Get("out/c.bin"), "1212")
}

func TestBadDataIsNoShortSuccess(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ step, reason, phrase string }{
		"truncated archive": {`read: {paths: ["pvc://data/cut.gz"]}, command: [wc, -l], collect: true`, wire.ReasonBadInput, "cut.gz"},
		"unclosed quote":    {`read: {paths: ["pvc://data/open.csv"], format: CSV}, collect: true`, wire.ReasonBadInput, "open.csv"},
		"one name twice":    {`count: 2, output: Files, script: touch "$MILLRACE_OUTPUT/same", write: {path: "pvc://data/out"}`, wire.ReasonBadOutput, "same"},
		"too much to keep":  {`count: 1, command: [seq, "100000"], collect: true`, wire.ReasonLimitExceeded, "256 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := harness.New(t)
			ns.Put("cut.gz", ns.Shell("seq 100000 | gzip")[:50000])
			ns.Put("open.csv", "a,b\n1,\"2\n")
			job := ns.Start("steps: [{name: bad, " + c.step + "}]")
			job.Fails(c.reason, c.phrase)
			ns.Expect(ns.Files()).NotTo(ContainElement(HavePrefix("out")))
			job.Delete()
			ns.Eventually(ns.Files).Should(Equal([]string{"cut.gz", "open.csv"}))
		})
	}
}
