package local

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func podOf(job string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.JobUIDLabel: job}}}
}

func TestChoose(t *testing.T) {
	var nodes []corev1.Node
	for _, name := range []string{"a", "b", "c", "cordoned", "down"} {
		nodes = append(nodes, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}},
			Spec:       corev1.NodeSpec{Unschedulable: name == "cordoned"},
			Status:     corev1.NodeStatus{Conditions: nodeConditions(name != "down")},
		})
	}
	pods := map[string][]*corev1.Pod{"a": {podOf("x"), podOf("x")}, "b": {podOf("y")}, "c": {podOf("x"), podOf("y")}}
	const (
		required  = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [c]}]}]}}}"
		preferred = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: name, operator: In, values: [c]}]}}]}}"
	)
	for _, c := range []struct {
		name, job, spec string
		capacity        int
		want            string
	}{
		{"emptiest", "z", "", 0, "b"},
		{"away from pods of its job", "y", "", 0, "a"},
		{"selector", "z", "nodeSelector: {name: a}", 0, "a"},
		{"required", "z", required, 0, "c"},
		{"preferred", "z", preferred, 0, "c"},
		{"preferred but full", "z", preferred, 2, "b"},
		{"required but full", "z", required, 2, "0/5 nodes are available: 1 Insufficient cpu, 2 node(s) didn't match Pod's node affinity/selector, " +
			"1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }, 1 node(s) were unschedulable."},
	} {
		pod := podOf(c.job)
		if err := yaml.UnmarshalStrict([]byte(c.spec), &pod.Spec); err != nil {
			t.Fatal(err)
		}
		node, refusal := (&placement{nodes: nodes, pods: pods, capacity: c.capacity}).choose(pod)
		if got := node + refusal; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
