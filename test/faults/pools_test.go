package faults

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// pool creates a Pool whose name is the namespace's and a suffix.
func (f fixture) pool(suffix string, spec v1alpha1.PoolSpec) *v1alpha1.Pool {
	f.t.Helper()
	pool := &v1alpha1.Pool{ObjectMeta: metav1.ObjectMeta{Name: f.Name + suffix}, Spec: spec}
	f.Create(pool)
	return pool
}

func (f fixture) awaitUse(pool *v1alpha1.Pool, running, waiting int32) {
	f.t.Helper()
	f.Eventually(func() (*v1alpha1.PoolStatus, error) {
		var current v1alpha1.Pool
		err := f.Client.Get(f.t.Context(), client.ObjectKeyFromObject(pool), &current)
		return current.Status, err
	}).Should(Equal(&v1alpha1.PoolStatus{Running: running, Waiting: waiting}), pool.Name)
}

func TestPoolCapsItsSlotsAndShowsThem(t *testing.T) {
	f := shared(t)
	parent := f.pool("", v1alpha1.PoolSpec{MaxSlots: new(int32(2))})
	child := f.pool("-child", v1alpha1.PoolSpec{Parent: parent.Name})
	job := f.start("job", "pool: "+child.Name+"\nsteps: [{name: work, count: 5, script: $GATE}]", "work")
	f.awaitRun("work", 2)
	f.awaitUse(child, 2, 3)
	f.awaitUse(parent, 2, 3)
	f.Expect(f.runs("work")).To(HaveLen(2))

	f.Patch(parent, `{"spec": {"maxSlots": 3}}`)
	f.awaitUse(parent, 3, 2)
	f.open("work")
	job.Succeeds()
	f.awaitUse(parent, 0, 0)
}

func TestBusyPoolsShareByWeight(t *testing.T) {
	f := shared(t)
	parent := f.pool("", v1alpha1.PoolSpec{Mode: v1alpha1.PoolFair, MaxSlots: new(int32(0))})
	pools := map[int32]*v1alpha1.Pool{}
	for _, weight := range []int32{1, 2} {
		pools[weight] = f.pool(fmt.Sprint("-", weight), v1alpha1.PoolSpec{Parent: parent.Name, Weight: weight})
		f.start(fmt.Sprint("job-", weight), "pool: "+pools[weight].Name+"\nsteps: [{name: work, count: 4, script: $GATE}]", "work")
	}
	f.awaitUse(parent, 0, 8)
	f.Patch(parent, `{"spec": {"maxSlots": 3}}`)
	for weight, pool := range pools {
		f.awaitUse(pool, weight, 4-weight)
	}
}

func TestWaitsForAnUnknownPool(t *testing.T) {
	f := shared(t)
	f.waitsFor("UnknownPool", f.Name, "pool: "+f.Name, func() { f.pool("", v1alpha1.PoolSpec{}) })
}

func TestWaitsForAForbiddenPool(t *testing.T) {
	f := shared(t)
	f.pool("", v1alpha1.PoolSpec{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "blue"}}})
	f.waitsFor("PoolForbidden", f.Name, "pool: "+f.Name, func() { f.Label("team", "blue") })
}

func TestWaitsUnderACycleOfPools(t *testing.T) {
	f := shared(t)
	f.pool("", v1alpha1.PoolSpec{Parent: f.Name + "-other"})
	other := f.pool("-other", v1alpha1.PoolSpec{Parent: f.Name})
	f.waitsFor("PoolCycle", f.Name, "pool: "+f.Name, func() { f.Patch(other, `{"spec": {"parent": null}}`) })
}
