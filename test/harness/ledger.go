package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/onsi/gomega"
)

// Ledger goes in a Job's spec to let its scripts call `eval "$RECORD_START"`, which appends to a file
// where and when the attempt started. The file shows what really ran, independently of the operator's counts.
const Ledger = `
env:
- {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
- {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: RECORD_START, value: 'echo $MILLRACE_STEP $MILLRACE_INDEX $NODE $POD $(date +%s%N) >>/ledger/$MILLRACE_JOB.ledger'}
podTemplate:
  spec:
    volumes: [{name: ledger, persistentVolumeClaim: {claimName: data}}]
    containers: [{name: task, volumeMounts: [{name: ledger, mountPath: /ledger}]}]
`

// LedgerEntry is one attempt's entry in the ledger.
type LedgerEntry struct {
	Index     int
	Node, Pod string
	At        time.Time
}

// Starts returns a step's entries so far, in order.
func (j *Job) Starts(step string) (entries []LedgerEntry) {
	ledger, _ := os.ReadFile(filepath.Join(j.ns.Dir, j.Name+".ledger")) // The file does not exist before the first attempt.
	for line := range strings.Lines(string(ledger)) {
		var entry LedgerEntry
		var nanos int64
		if _, err := fmt.Sscanf(line, step+" %d %s %s %d\n", &entry.Index, &entry.Node, &entry.Pod, &nanos); err == nil {
			entry.At = time.Unix(0, nanos)
			entries = append(entries, entry)
		}
	}
	return entries
}

// AwaitStarts waits until a step has at least this many entries, and returns them.
func (j *Job) AwaitStarts(step string, attempts int) []LedgerEntry {
	j.ns.t.Helper()
	j.ns.Eventually(func() int { return len(j.Starts(step)) }).Should(gomega.BeNumerically(">=", attempts))
	return j.Starts(step)
}
