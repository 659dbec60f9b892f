package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/onsi/gomega"
)

// Ledger goes in a Job's spec to let its scripts call `eval "$SIGN"`, which notes where and when an
// attempt has started. That tells what really ran, whatever the operator believes.
const Ledger = `
env:
- {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
- {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: SIGN, value: 'echo $MILLRACE_STEP $MILLRACE_INDEX $NODE $POD $(date +%s%N) >>/ledger/$MILLRACE_JOB.ledger'}
podTemplate:
  spec:
    volumes: [{name: ledger, persistentVolumeClaim: {claimName: data}}]
    containers: [{name: task, volumeMounts: [{name: ledger, mountPath: /ledger}]}]
`

// Signature is one attempt's entry in the ledger.
type Signature struct {
	Index     int
	Node, Pod string
	At        time.Time
}

// Signed returns a step's entries so far, in order.
func (j *Job) Signed(step string) (signatures []Signature) {
	ledger, _ := os.ReadFile(filepath.Join(j.ns.Dir, j.Name+".ledger")) // There is none before the first attempt.
	for line := range strings.Lines(string(ledger)) {
		var s Signature
		var nanos int64
		if _, err := fmt.Sscanf(line, step+" %d %s %s %d\n", &s.Index, &s.Node, &s.Pod, &nanos); err == nil {
			s.At = time.Unix(0, nanos)
			signatures = append(signatures, s)
		}
	}
	return signatures
}

// Signs waits until a step has at least this many entries, and returns them.
func (j *Job) Signs(step string, attempts int) []Signature {
	j.ns.t.Helper()
	j.ns.Eventually(func() int { return len(j.Signed(step)) }).Should(gomega.BeNumerically(">=", attempts))
	return j.Signed(step)
}
