package behaviour

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func skipWithoutPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("a local cluster has no images, so this needs python3")
	}
}

func checkModel(t *testing.T, ns *harness.Namespace, manifest string) {
	skipWithoutPython(t)
	var want strings.Builder
	for book := range 6 {
		ns.Put(fmt.Sprintf("books/%d.txt", book), fmt.Sprintf("a good and fine book\nbook %d is poor\n", book))
		fmt.Fprintf(&want, "2\ta good and fine book\n-1\tbook %d is poor\n", book)
	}
	job := ns.Apply(manifest).Succeeds()
	ns.Same(ns.Output("scores"), want.String())
	ns.Expect(job.Stage("score").Launched).To(BeEquivalentTo(6))
}

func checkModelShell(t *testing.T, ns *harness.Namespace, manifest string) {
	bad := ns.Apply(strings.NewReplacer("name: model-shell", "name: bad", `"100"`, "ten").Replace(manifest))
	ns.Same(ns.Apply(manifest).Succeeds().Result("primes"), "10\t4\n100\t25\n1000\t168\n10000\t1229\n")
	bad.Fails(wire.ReasonBadInput, "not a number from 1 to 10000")
	replay := millraceProgram(t, ns, "debug", "bad", "primes", "0", "--", "sh", "-c", "sh $MILLRACE_REPLAY")
	ns.Same(replay.stdout, "10\t4\n")
}

// These tasks are short, so most of them are standbys.
func TestAResidentCommandLoadsOnceInEachSlotOfEachPod(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 2
slotsPerPod: 2
tasksPerPod: 150
steps:
- name: model
  count: 300
  resident: true
  collect: true
  script: |
    loaded=loaded
    while read -r task; do
      [[ $task =~ \"index\":([0-9]+).*\"output\":\"([^\"]*) ]]
      echo ${BASH_REMATCH[1]} $loaded >${BASH_REMATCH[2]}
      loaded=
      echo ok >&3
    done
`).Succeeds()
	result := job.Result("model")
	ns.Same(strings.ReplaceAll(result, " loaded", ""), ns.Shell("seq 0 299"))
	ns.Expect(strings.Count(result, "loaded")).To(And(BeNumerically(">=", 2), BeNumerically("<=", 4)))
	ns.Expect(job.Stage("model").Launched).To(BeEquivalentTo(300))
}
