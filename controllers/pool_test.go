package controllers

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
)

func TestOnlyPoolsThatLeadToTheTopReachTheScheduler(t *testing.T) {
	g := NewWithT(t)
	var tree poolTree
	for _, pool := range [][2]string{{"a", "b"}, {"b", "a"}, {"child", "default"}, {"orphan", "missing"}, {"top", ""}} {
		tree = append(tree, v1alpha1.Pool{ObjectMeta: metav1.ObjectMeta{Name: pool[0]}, Spec: v1alpha1.PoolSpec{Parent: pool[1]}})
	}
	g.Expect(tree.specs()).To(Equal([]scheduler.PoolSpec{{Name: "child", Parent: "default"}, {Name: "top"}}))

	_, broken := tree.ancestry("a")
	g.Expect(broken).To(Equal(&v1alpha1.Cause{Reason: "PoolCycle", Message: "the parents of pool a form a cycle: a in b in a"}))
	_, broken = tree.ancestry("orphan")
	g.Expect(broken).To(Equal(&v1alpha1.Cause{Reason: "UnknownPool", Message: "waiting for pool missing, which does not exist"}))
}
