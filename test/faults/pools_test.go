package faults

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// pool creates a Pool whose name is the namespace's and a suffix.
func (r rig) pool(suffix string, spec v1alpha1.PoolSpec) *v1alpha1.Pool {
	r.t.Helper()
	pool := &v1alpha1.Pool{ObjectMeta: metav1.ObjectMeta{Name: r.Name + suffix}, Spec: spec}
	r.Create(pool)
	return pool
}

func (r rig) awaitUse(pool *v1alpha1.Pool, running, waiting int32) {
	r.t.Helper()
	r.Eventually(func() (*v1alpha1.PoolStatus, error) {
		var current v1alpha1.Pool
		err := r.Client.Get(r.t.Context(), client.ObjectKeyFromObject(pool), &current)
		return current.Status, err
	}).Should(Equal(&v1alpha1.PoolStatus{Running: running, Waiting: waiting}), pool.Name)
}

func TestPoolCapsItsSlotsAndShowsThem(t *testing.T) {
	r := beside(t)
	parent := r.pool("", v1alpha1.PoolSpec{MaxSlots: new(int32(2))})
	child := r.pool("-child", v1alpha1.PoolSpec{Parent: parent.Name})
	job := r.start("job", "pool: "+child.Name+"\nsteps: [{name: work, count: 5, script: $GATE}]", "work")
	r.awaitRun("work", 2)
	r.awaitUse(child, 2, 3)
	r.awaitUse(parent, 2, 3)
	r.Expect(r.runs("work")).To(HaveLen(2))

	r.patch(parent, `{"spec": {"maxSlots": 3}}`)
	r.awaitUse(parent, 3, 2)
	r.open("work")
	job.Succeeds()
	r.awaitUse(parent, 0, 0)
}

func TestBusyPoolsShareByWeight(t *testing.T) {
	r := beside(t)
	parent := r.pool("", v1alpha1.PoolSpec{Mode: v1alpha1.PoolFair, MaxSlots: new(int32(0))})
	pools := map[int32]*v1alpha1.Pool{}
	for _, weight := range []int32{1, 2} {
		pools[weight] = r.pool(fmt.Sprint("-", weight), v1alpha1.PoolSpec{Parent: parent.Name, Weight: weight})
		r.start(fmt.Sprint("job-", weight), "pool: "+pools[weight].Name+"\nsteps: [{name: work, count: 4, script: $GATE}]", "work")
	}
	r.awaitUse(parent, 0, 8)
	r.patch(parent, `{"spec": {"maxSlots": 3}}`)
	for weight, pool := range pools {
		r.awaitUse(pool, weight, 4-weight)
	}
}

func TestWaitsForAnUnknownPool(t *testing.T) {
	r := beside(t)
	r.waitsFor("UnknownPool", r.Name, "pool: "+r.Name, func() { r.pool("", v1alpha1.PoolSpec{}) })
}

func TestWaitsForAForbiddenPool(t *testing.T) {
	r := beside(t)
	r.pool("", v1alpha1.PoolSpec{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "blue"}}})
	r.waitsFor("PoolForbidden", r.Name, "pool: "+r.Name, func() {
		r.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Name}}, `{"metadata": {"labels": {"team": "blue"}}}`)
	})
}

func TestWaitsUnderACycleOfPools(t *testing.T) {
	r := beside(t)
	r.pool("", v1alpha1.PoolSpec{Parent: r.Name + "-other"})
	other := r.pool("-other", v1alpha1.PoolSpec{Parent: r.Name})
	r.waitsFor("PoolCycle", r.Name, "pool: "+r.Name, func() { r.patch(other, `{"spec": {"parent": null}}`) })
}
