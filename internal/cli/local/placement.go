package local

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// placement records which pods take up room on each node.
type placement struct {
	nodes []corev1.Node
	pods  map[string][]*corev1.Pod
	// capacity is the most pods on one node, or 0 for no limit.
	capacity int
}

// choose returns the node for a pod, or else the reason why none fits, in kube-scheduler's words. It picks
// the most preferred node, then the node with the fewest pods of the same Job, then the emptiest.
func (p *placement) choose(pod *corev1.Pod) (node, refusal string) {
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	refusals := map[string]int{}
	var fitting []*corev1.Node
	for i := range p.nodes {
		node := &p.nodes[i]
		// A term that cannot be parsed matches no node.
		matches, _ := required.Match(node)
		switch {
		case !nodeReady(node):
			refusals["node(s) had untolerated taint {"+corev1.TaintNodeUnreachable+": }"]++
		case node.Spec.Unschedulable:
			refusals["node(s) were unschedulable"]++
		case !matches:
			refusals["node(s) didn't match Pod's node affinity/selector"]++
		case p.capacity > 0 && len(p.pods[node.Name]) >= p.capacity:
			refusals["Insufficient cpu"]++
		default:
			fitting = append(fitting, node)
		}
	}
	if len(fitting) == 0 {
		var counts []string
		for _, reason := range slices.Sorted(maps.Keys(refusals)) {
			counts = append(counts, fmt.Sprintf("%d %s", refusals[reason], reason))
		}
		return "", p.unavailable(strings.Join(counts, ", "))
	}
	return slices.MinFunc(fitting, func(a, b *corev1.Node) int {
		return cmp.Or(
			cmp.Compare(preference(pod, b), preference(pod, a)),
			cmp.Compare(p.podsOfSameJob(pod, a), p.podsOfSameJob(pod, b)),
			cmp.Compare(len(p.pods[a.Name]), len(p.pods[b.Name])),
			cmp.Compare(a.Name, b.Name))
	}).Name, ""
}

func (p *placement) unavailable(cause string) string {
	return fmt.Sprintf("0/%d nodes are available: %s.", len(p.nodes), cause)
}

func (p *placement) podsOfSameJob(pod *corev1.Pod, node *corev1.Node) (count int) {
	for _, other := range p.pods[node.Name] {
		if other.Labels[v1alpha1.JobUIDLabel] == pod.Labels[v1alpha1.JobUIDLabel] {
			count++
		}
	}
	return count
}

func preference(pod *corev1.Pod, node *corev1.Node) int64 {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return 0
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return 0
	}
	return terms.Score(node)
}

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
