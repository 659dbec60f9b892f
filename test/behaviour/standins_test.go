//go:build !e2e

package behaviour

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/test/harness"
)

// plainPod is a pod of no job, for testing the stand-in nodes without the operator.
type plainPod struct {
	*harness.Namespace
	t   *testing.T
	key client.ObjectKey
}

func startPod(t *testing.T, ns *harness.Namespace, name, script string, adjust func(*corev1.PodSpec)) plainPod {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(1)),
		Containers:                    []corev1.Container{{Name: "task", Image: name + ":1", Command: []string{"sh", "-c", "cd '" + ns.Dir + "'; " + script}}},
	}}
	if adjust != nil {
		adjust(&pod.Spec)
	}
	ns.Create(pod)
	return plainPod{ns, t, ns.Key(name)}
}

func (p plainPod) get() (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	return pod, p.Client.Get(p.t.Context(), p.key, pod)
}

// shows waits for the pod's status to have each of the phrases.
func (p plainPod) shows(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		p.Eventually(func() (string, error) {
			pod, err := p.get()
			return pod.Status.String(), err
		}).Should(ContainSubstring(phrase))
	}
}

func (p plainPod) delete() {
	p.t.Helper()
	pod, err := p.get()
	p.Must(err)
	p.Must(p.Client.Delete(p.t.Context(), pod))
	p.AwaitGone(pod)
}

// awaitPID returns the process id that a command has written to a file.
func awaitPID(g Gomega, file string) (pid int) {
	g.Eventually(func() error {
		text, _ := os.ReadFile(file)
		var err error
		pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
		return err
	}).Should(Succeed())
	return pid
}

// processState is the letter that ps shows, or "" if the process has ended.
func processState(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, rest, _ := strings.Cut(string(stat), ") ")
	if unix.Kill(pid, 0) != nil || strings.HasPrefix(rest, "Z") {
		return ""
	}
	return (rest + "?")[:1]
}

func TestStandInKubelet(t *testing.T) {
	ns := harness.New(t)
	const ignoresSIGTERM = "trap '' TERM; sleep 3600 & echo $! >$HOSTNAME.pid; wait"
	startPod(t, ns, "fine", "exit 0", nil).shows("Phase:Succeeded", "Reason:Completed", "ImageID:fine@sha256:")
	startPod(t, ns, "broken", "exit 3", nil).shows("Phase:Failed", "ExitCode:3")

	for name, c := range map[string]struct {
		end   func(plainPod)
		shows []string
	}{
		"deleted": {plainPod.delete, nil},
		"killed":  {func(p plainPod) { ns.Must(ns.Local.EndPod(p.key, local.Killed)) }, []string{"ExitCode:137", "Reason:Error"}},
		"oom":     {func(p plainPod) { ns.Must(ns.Local.EndPod(p.key, local.OOMKilled)) }, []string{"Phase:Failed", "Reason:OOMKilled"}},
		"evicted": {func(p plainPod) { ns.Must(ns.Local.EndPod(p.key, local.Evicted)) }, []string{"Reason:Evicted", "Type:DisruptionTarget"}},
	} {
		pod := startPod(t, ns, name, ignoresSIGTERM, nil)
		child := awaitPID(ns, filepath.Join(ns.Dir, name+".pid"))
		pod.shows("Phase:Running")
		ns.Must(ns.Local.FreezePod(pod.key))
		ns.Eventually(processState).WithArguments(child).Should(Equal("T"))
		ns.Must(ns.Local.ThawPod(pod.key))
		ns.Eventually(processState).WithArguments(child).Should(Equal("S"))
		c.end(pod)
		pod.shows(c.shows...)
		ns.Eventually(processState).WithArguments(child).Should(BeEmpty(), name)
	}

	ns.Local.SetPullable("blocked:1", false)
	pod := startPod(t, ns, "blocked", `[ "$A_B" = c ]`, func(spec *corev1.PodSpec) {
		spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{Prefix: "A_", SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "late"}}}}
	})
	pod.shows("ImagePullBackOff")
	ns.Local.SetPullable("blocked:1", true)
	pod.shows("CreateContainerConfigError", `secret "late" not found`)
	ns.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "late"}, StringData: map[string]string{"B": "c"}})
	pod.shows("Phase:Succeeded")
}

func TestStandInSchedulerWaitsForRoom(t *testing.T) {
	ns := harness.Alone(t)
	setOthersReady := func(ready bool) {
		for _, node := range ns.Local.Nodes()[1:] {
			ns.Must(ns.Local.SetNodeReady(t.Context(), node, ready))
		}
	}
	ns.Local.SetPodsPerNode(1)
	defer ns.Local.SetPodsPerNode(0)
	defer setOthersReady(true)
	setOthersReady(false)

	startPod(t, ns, "first", "exec sleep 3600", nil).shows("Phase:Running")
	second := startPod(t, ns, "second", "exit 0", nil)
	second.shows("Unschedulable", "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint")
	setOthersReady(true)
	second.shows("Phase:Succeeded")
}
