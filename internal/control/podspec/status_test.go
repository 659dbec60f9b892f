package podspec

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	running   = "{name: task, state: {running: {}}}"
	disrupted = "conditions: [{type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]"
	deleted   = "metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}\n"
)

func exited(name string, code int, reason string) string {
	return fmt.Sprintf("{name: %s, state: {terminated: {exitCode: %d, reason: %s, startedAt: '2030-01-01T00:00:00Z'}}}", name, code, reason)
}

func status(phase, containers string, more ...string) string {
	return fmt.Sprintf("status: {phase: %s, containerStatuses: [%s], %s}", phase, containers, strings.Join(more, ", "))
}

func evicted(message string) string {
	return status("Failed", exited("task", 137, "Error"), "reason: Evicted", "message: '"+message+"'")
}

func TestWhyEnded(t *testing.T) {
	const interrupted, failed, outOfMemory = wire.Failure_CLASS_INTERRUPTED, wire.Failure_CLASS_FAILED, wire.Failure_CLASS_OUT_OF_MEMORY
	for name, test := range map[string]struct {
		pod   string
		class wire.Failure_Class
		says  string
	}{
		"new":                 {pod: ""},
		"about to be evicted": {pod: status("Running", running, disrupted)},
		"a sidecar ended":     {pod: status("Running", exited("side", 1, "Error")+", "+running)},
		"a native sidecar ended": {pod: "spec: {initContainers: [{name: side, restartPolicy: Always}]}\n" +
			status("Running", running, "initContainerStatuses: ["+exited("side", 1, "Error")+"]")},
		"stopped, with the reason yet to come": {pod: status("Running", exited("task", 0, "Completed"))},

		"deleted":                 {deleted + status("Running", running), interrupted, "was deleted"},
		"preempted":               {deleted + status("Running", exited("task", 137, "OOMKilled"), disrupted), interrupted, "PreemptionByScheduler"},
		"killed":                  {status("Failed", exited("task", 137, "Error")), interrupted, "no reason given (exit code 137)"},
		"lost by its runtime":     {status("Failed", exited("task", 137, "ContainerStatusUnknown")), interrupted, "from outside"},
		"killed beside a sidecar": {status("Running", exited("task", 137, "Error")+", {name: side, state: {running: {}}}"), interrupted, "exit code 137"},
		"rebooted":                {status("Failed", exited("task", 255, "Unknown")), interrupted, "exit code 255"},
		"rejected":                {status("Failed", "", "reason: OutOfcpu"), interrupted, "was ended by its node: OutOfcpu"},
		"rejected, with statuses": {status("Failed", "{name: task, state: {terminated: {exitCode: 137, reason: ContainerStatusUnknown}}}",
			"reason: Evicted", "message: 'The node had condition: [DiskPressure]. '"), interrupted, "was ended by its node: The node had condition"},
		"node pressure": {evicted("The node was low on resource: memory. Container task was using 9Mi, which exceeds its request of 0. "), interrupted, "from outside"},

		"container's storage": {evicted(`Container task exceeded its local ephemeral storage limit "1Mi". `), failed, "its own limit"},
		"pod's storage":       {evicted("Pod ephemeral local storage usage exceeds the total limit of containers 1Mi. "), failed, "its own limit"},
		"emptyDir":            {evicted(`Usage of EmptyDir volume "v" exceeds the limit "1Mi". `), failed, "its own limit"},
		"out of memory":       {status("Running", exited("task", 137, "OOMKilled")), outOfMemory, "ran out of memory"},
		"cannot start":        {status("Failed", exited("task", 128, "StartError")), failed, "container task ended with exit code 128: StartError"},
		"init failed":         {status("Pending", "", "initContainerStatuses: ["+exited("setup", 3, "Error")+"]"), failed, "container setup ended with exit code 3"},
	} {
		end := WhyEnded(parse[corev1.Pod](t, test.pod))
		if (end == nil) != (test.says == "") || end.GetClass() != test.class || !strings.Contains(end.GetMessage(), test.says) {
			t.Errorf("%s: got %v of class %v", name, end, end.GetClass())
		}
	}
}

func TestWhyPending(t *testing.T) {
	unschedulable := func(why string) string {
		return status("Pending", "", "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/3 nodes are available: "+why+"'}]")
	}
	waiting := func(name, reason string) string {
		return "{name: " + name + ", image: img, state: {waiting: {reason: " + reason + ", message: 'rpc error: code = Unknown desc = why'}}}"
	}
	for _, test := range []struct {
		pod, reason, says string
		lacksRoom         bool
	}{
		{pod: ""},
		{pod: status("Pending", waiting("task", "ContainerCreating"))},
		{pod: status("Pending", running+", "+waiting("side", "ErrImagePull"))},
		{"spec: {schedulingGates: [{name: kueue}]}", ReasonSchedulingGated, "gate kueue", false},
		{unschedulable("1 node(s) had untolerated taint(s), 2 Insufficient cpu."), ReasonUnschedulable, "Insufficient cpu", true},
		{unschedulable("3 Too many pods."), ReasonUnschedulable, "Too many pods", true},
		{unschedulable("pod has unbound immediate PersistentVolumeClaims."), ReasonUnschedulable, "unbound", false},
		{status("Pending", waiting("task", "ImagePullBackOff")), ReasonImagePull, "the image img: why", false},
		{status("Pending", waiting("task", "RegistryUnavailable")), ReasonImagePull, "the image img: why", false},
		{status("Pending", waiting("task", "PodInitializing"), "initContainerStatuses: ["+waiting("setup", "ErrImageNeverPull")+"]"), ReasonImagePull, "img", false},
		{status("Pending", waiting("task", "CreateContainerConfigError")), ReasonContainerConfig, "container task: why", false},
	} {
		got := WhyPending(parse[corev1.Pod](t, test.pod))
		if got == nil && test.reason == "" {
			continue
		}
		if got == nil || got.Reason != test.reason || !strings.Contains(got.Message, test.says) || LacksRoom(got) != test.lacksRoom {
			t.Errorf("%s: got %+v", test.pod, got)
		}
	}
}
