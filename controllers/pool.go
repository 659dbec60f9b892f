package controllers

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
)

// Reasons for which a job may not use its pool.
const (
	reasonUnknownPool   = "UnknownPool"
	reasonPoolForbidden = "PoolForbidden"
	reasonPoolCycle     = "PoolCycle"
)

// poolReconciler tells the driver of Pools, and writes their use.
type poolReconciler struct {
	*shared
	told      []scheduler.PoolSpec
	writtenAt time.Time
}

func (r *poolReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	pools, err := r.pools(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	var uses map[string]scheduler.PoolUse
	r.dispatcher.Do(func(d *coordinator.Coordinator) {
		if specs := pools.specs(); !reflect.DeepEqual(specs, r.told) {
			d.SetPools(specs)
			r.told = specs
		}
		uses = d.PoolUses()
	})
	if len(pools) == 0 {
		return reconcile.Result{}, nil
	}
	// Each write brings another pass, so only the clock limits them.
	if time.Since(r.writtenAt) >= poolRecheck {
		r.writtenAt = time.Now()
		for _, pool := range pools {
			if status := (v1alpha1.PoolStatus{Running: int32(uses[pool.Name].Running), Waiting: int32(uses[pool.Name].Waiting)}); pool.Status == nil || *pool.Status != status {
				pool.Status = &status
				err = cmp.Or(r.Status().Update(ctx, &pool), err)
			}
		}
	}
	return outcome(reconcile.Result{RequeueAfter: poolRecheck}, err)
}

// poolTree is all the declared Pools, by name.
type poolTree []v1alpha1.Pool

func (s *shared) pools(ctx context.Context) (poolTree, error) {
	var pools v1alpha1.PoolList
	err := s.List(ctx, &pools)
	slices.SortFunc(pools.Items, func(a, b v1alpha1.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools.Items, err
}

// barredFromPool says why a Job may not use its pool.
func (s *shared) barredFromPool(ctx context.Context, job *v1alpha1.Job) (*v1alpha1.Cause, error) {
	pools, err := s.pools(ctx)
	if err != nil {
		return nil, err
	}
	ancestry, broken := pools.ancestry(job.Spec.Pool)
	for _, pool := range ancestry {
		if pool.Spec.NamespaceSelector == nil {
			continue
		}
		var namespace corev1.Namespace
		if err := s.Get(ctx, client.ObjectKey{Name: job.Namespace}, &namespace); err != nil {
			return nil, err
		}
		message := fmt.Sprintf("pool %s does not admit namespace %s", pool.Name, job.Namespace)
		if selector, fault := metav1.LabelSelectorAsSelector(pool.Spec.NamespaceSelector); fault != nil {
			message += ": " + fault.Error()
		} else if selector.Matches(labels.Set(namespace.Labels)) {
			continue
		}
		return &v1alpha1.Cause{Reason: reasonPoolForbidden, Message: message}, nil
	}
	return broken, nil
}

// ancestry returns a pool and those that it is inside, or why they do not lead to the top.
func (t poolTree) ancestry(name string) (pools []*v1alpha1.Pool, broken *v1alpha1.Cause) {
	for trail := []string{}; name != ""; name = pools[len(pools)-1].Spec.Parent {
		if slices.Contains(trail, name) {
			return nil, &v1alpha1.Cause{Reason: reasonPoolCycle, Message: "the parents of pool " + trail[0] + " form a cycle: " + strings.Join(append(trail, name), " in ")}
		}
		trail = append(trail, name)
		i, declared := slices.BinarySearchFunc(t, name, func(pool v1alpha1.Pool, name string) int { return cmp.Compare(pool.Name, name) })
		if !declared && name == v1alpha1.DefaultPool {
			break
		} else if !declared {
			return nil, &v1alpha1.Cause{Reason: reasonUnknownPool, Message: fmt.Sprintf("waiting for pool %s, which does not exist", name)}
		}
		pools = append(pools, &t[i])
	}
	return pools, nil
}

func (t poolTree) specs() (specs []scheduler.PoolSpec) {
	for _, pool := range t {
		if _, broken := t.ancestry(pool.Name); broken != nil {
			continue
		}
		spec := scheduler.PoolSpec{
			Name: pool.Name, Parent: pool.Spec.Parent, Fair: pool.Spec.Mode == v1alpha1.PoolFair,
			Weight: int(pool.Spec.Weight), MinShare: int(pool.Spec.MinShare),
		}
		if pool.Spec.MaxSlots != nil {
			spec.MaxSlots = new(int(*pool.Spec.MaxSlots))
		}
		specs = append(specs, spec)
	}
	return specs
}
