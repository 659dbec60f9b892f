package cli

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	. "github.com/onsi/gomega"
)

const forkedJob = jobHeader + `  - {name: a, read: {paths: ['pvc://d/"<b>"*']}, command: [cat]}
  - {name: b, from: [a], command: [cat]}
  - {name: c, from: [b], shuffle: {}, collect: true, write: {path: "pvc://e/out"}}
  - {name: d, count: 2, after: [c], broadcast: [b], command: [cat]}
`

func TestPlanText(t *testing.T) {
	for format, want := range map[string]string{
		"text": `STAGE   TYPE         STEPS      INPUT                               OUTPUT
j-0     ShuffleMap   a,b        read pvc://d/"<b>"*                 blocks
j-1     ShuffleMap   c          Hash from j-0                       blocks, collect
j-2     Result       c(write)   from j-1                            write pvc://e/out
j-3     Result       d          count 2, broadcast j-0, after j-1   log
`,
		"mermaid": `flowchart LR
  s0["0: a,b"]
  in0[/"read pvc://d/#34;#60;b#62;#34;#42;"/] --> s0
  s1["1: c"]
  s0 -->|"Hash from"| s1
  s1 --> out1_1[/"collect"/]
  s2["2: c(write)"]
  s1 -->|"from"| s2
  s2 --> out2_0[/"write pvc://e/out"/]
  s3["3: d"]
  in3[/"count 2"/] --> s3
  s0 -->|"broadcast"| s3
  s1 -->|"after"| s3
  s3 --> out3_0[/"log"/]
`,
	} {
		_, got, stderr := execute(t, forkedJob, "millrace plan - -o "+format)
		if diff := cmp.Diff(want, got+stderr); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
}

func TestPlanShowsTheSlotsThatStepsSet(t *testing.T) {
	const job = jobHeader + `  - {name: a, count: 9, command: [cat]}
  - {name: b, from: [a], parallelism: 4, slotsPerPod: 2, command: [cat]}
  - {name: c, from: [b], parallelism: 200, command: [cat]}
`
	for format, want := range map[string]string{
		"text": `STAGE   TYPE         STEPS   INPUT      OUTPUT   SLOTS
j-0     ShuffleMap   a       count 9    blocks   8, 1 per pod
j-1     ShuffleMap   b       from j-0   blocks   4, 2 per pod
j-2     Result       c       from j-1   log      8 (the Job's, not 200), 1 per pod
`,
		"mermaid": `s1["1: b<br>slots: 4, 2 per pod"]`,
		"json":    `"ownParallelism"`,
	} {
		_, got, stderr := execute(t, job, "millrace plan - -o "+format)
		NewWithT(t).Expect(got + stderr).To(ContainSubstring(want))
	}
}

func TestPlanShowsStreamsAndTheirSources(t *testing.T) {
	const file = `apiVersion: millrace.dev/v1alpha1
kind: Stream
metadata: {name: s}
spec:
  schedule: "0 2 * * *"
  timeZone: Europe/Paris
  startTime: "2026-03-14T00:00:00Z"
  checkpoint: pvc://d/state
  job:
    steps:
    - {name: a, read: {paths: ["pvc://d/in/*/*.log"], onlyNew: true, maxFilesPerBatch: 5}}
    - {name: b, previous: c}
    - {name: c, from: [a, b], shuffle: {}}
---
` + jobHeader + `  - {name: a, kafka: {brokers: ["k:1", "k:2"], topic: t}, write: {path: "pvc://d/out", append: true}}
`
	const want = `Stream s runs at "0 2 * * *" in Europe/Paris, first at 2026-03-14T02:00:00+01:00, with the checkpoint pvc://d/state. Its first batch:
STAGE   TYPE         STEPS      INPUT                                          OUTPUT
s-0-0   ShuffleMap   a          read pvc://d/in/*/*.log (onlyNew, at most 5)   blocks
s-0-1   ShuffleMap   b          previous c                                     blocks
s-0-2   ShuffleMap   c          Hash from s-0-0, Hash from s-0-1               blocks
s-0-3   Result       c(state)   from s-0-2                                     checkpoint

STAGE   TYPE     STEPS   INPUT                       OUTPUT
j-0     Result   a       kafka t at k:1 and 1 more   append pvc://d/out
`
	_, got, stderr := execute(t, file, "millrace plan -")
	if diff := cmp.Diff(want, got+stderr); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPlanJSON(t *testing.T) {
	g := NewWithT(t)
	_, stdout, _ := execute(t, forkedJob, "millrace plan - -o json")
	var got plan
	g.Expect(json.Unmarshal([]byte(stdout), &got)).To(Succeed())
	g.Expect(got.Name).To(Equal("j"))
	g.Expect(got.Stages).To(HaveLen(4))
	g.Expect(got.Stages[2].Claims).To(Equal([]string{"e"}))
}
