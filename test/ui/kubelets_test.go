//go:build ui && e2e

package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/test/harness"
)

// ticking prints 400 numbered lines, and waits before each hundred for a file named after its last line.
// It runs on a given node, so that the task and its log can outlive the leader's.
const ticking = `
podTemplate:
  spec:
    nodeSelector: {kubernetes.io/hostname: %s}
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
    containers: [{name: task, volumeMounts: [{name: data, mountPath: /gates}]}]
steps:
- name: tick
  count: 1
  script: |
    for n in $(seq 400); do
      until [ -e /gates/$(((n + 99) / 100 * 100)) ]; do sleep 0.1; done
      printf '\033[32mtick\033[0m %%d.\n' $n >&2
    done
    echo $n
- {name: total, from: [tick], shuffle: {by: Single}, script: "sed 's/$/ ticks/'", collect: true}
`

func TestOnKubeletsThePageOutlastsTheLeader(t *testing.T) {
	t.Run("its pod is deleted", func(t *testing.T) {
		ns := harness.Alone(t)
		watchAChangeOfLeader(t, ns, func(leader *corev1.Pod, _ logPanel) {
			ns.Must(ns.Client.Delete(t.Context(), leader, client.GracePeriodSeconds(0)))
		}, func(*corev1.Pod) {})
	})
	// No connection is closed, so the API server's requests to the old leader hang.
	t.Run("its node is cut off", func(t *testing.T) {
		if testing.Short() {
			t.Skip("it takes a minute, and needs E2E_FAULTS")
		}
		ns := harness.Alone(t)
		ns.AwaitHealthy()
		watchAChangeOfLeader(t, ns, func(leader *corev1.Pod, p logPanel) {
			ns.Fault("cut", leader.Spec.NodeName)
			t.Cleanup(func() { ns.Fault("heal", leader.Spec.NodeName) })
			p.shows(".log-note", ContainSubstring("the operator"))
			p.shows("#unread", ContainSubstring("the operator"))
		}, func(leader *corev1.Pod) { ns.Fault("heal", leader.Spec.NodeName) })
	})
}

func watchAChangeOfLeader(t *testing.T, ns *harness.Namespace, depose func(*corev1.Pod, logPanel), repair func(*corev1.Pod)) {
	leader := ns.Leader()
	job := ns.Start(fmt.Sprintf(ticking, ns.NonLeaderNode()))
	printUpTo := func(line int) { ns.Put(strconv.Itoa(line), "") }
	p := openLog(t, serve(t, ns), ns.Name)
	seen := p.inView(".log-text")
	printUpTo(100)
	p.click("#tasks tbody button")
	p.shows(".logs h2", Equal("Log of task 0"))
	p.Eventually(seen).Should(ContainSubstring("tick 100."))
	p.scroll("180")
	p.shows("#log-end", Equal("Go to the end"))
	before := seen()

	depose(leader, p)
	printUpTo(200)
	p.shows(".log-total", Equal("200 lines"))
	ns.Eventually(ns.Leader).ShouldNot(HaveField("UID", leader.UID))
	printUpTo(300)
	p.shows(".log-total", Equal("300 lines"))
	p.Expect(seen()).To(Equal(before))
	p.shows("#tasks .phase", Equal("Running"))
	p.picture("log-new-leader")

	repair(leader)
	p.click("#log-end")
	printUpTo(400)
	p.Eventually(seen).Should(ContainSubstring("tick 400."))
	job.Succeeds()
	p.shows(".title .phase", Equal("Succeeded"))
	p.shows("#outputs pre", Equal("400 ticks\n"))
	p.shows("#tasks .phase", Equal("Succeeded\nSucceeded"))
	p.shows("#attempts", Equal("3 attempts")) // The third collects the result.
	p.shows("#trouble, #unread, .log-note", BeEmpty())

	var once strings.Builder
	for n := 1; n <= 400; n++ {
		fmt.Fprintf(&once, "[tick/0] tick %d.\n", n)
	}
	ns.Same(regexp.MustCompile(`(?m)^\S+ `).ReplaceAllString(p.download(t, "job-task-0.log"), ""), once.String())
}
