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
	"github.com/millrace-dev/millrace/internal/control/scheduler"
)

// Reasons for which a Job may not use its pool.
const (
	reasonUnknownPool   = "UnknownPool"
	reasonPoolForbidden = "PoolForbidden"
	reasonPoolCycle     = "PoolCycle"
)

type poolCoordinator interface {
	SetPools([]scheduler.PoolSpec)
	PoolUses() map[string]scheduler.PoolUse
}

// poolReconciler tells the scheduler of Pools, and writes how many tasks run and wait in each.
type poolReconciler struct {
	*Environment
	coordinator poolCoordinator

	told      *[]scheduler.PoolSpec
	writtenAt time.Time
}

func (r *poolReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	pools, err := r.pools(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	if specs := pools.specs(); r.told == nil || !reflect.DeepEqual(specs, *r.told) {
		r.coordinator.SetPools(specs)
		r.told = &specs
	}
	if len(pools) == 0 {
		return reconcile.Result{}, nil
	}
	// Each write wakes this reconciler again, so without a limit it would write as fast as tasks start and end.
	if r.Clock.Since(r.writtenAt) >= poolRecheck {
		r.writtenAt = r.Clock.Now()
		uses := r.coordinator.PoolUses()
		for _, pool := range pools {
			if status := (v1alpha1.PoolStatus{Running: int32(uses[pool.Name].Running), Waiting: int32(uses[pool.Name].Waiting)}); pool.Status == nil || *pool.Status != status {
				pool.Status = &status
				err = cmp.Or(r.UpdateStatus(ctx, &pool), err)
			}
		}
	}
	return outcome(reconcile.Result{RequeueAfter: poolRecheck}, err)
}

// poolTree is all the Pools, sorted by name.
type poolTree []v1alpha1.Pool

func (e *Environment) pools(ctx context.Context) (poolTree, error) {
	var pools v1alpha1.PoolList
	err := e.List(ctx, &pools)
	slices.SortFunc(pools.Items, func(a, b v1alpha1.Pool) int { return cmp.Compare(a.Name, b.Name) })
	return pools.Items, err
}

// poolRefusal says why a Job may not use its pool.
func (e *Environment) poolRefusal(ctx context.Context, job *v1alpha1.Job) (*v1alpha1.Cause, error) {
	pools, err := e.pools(ctx)
	if err != nil {
		return nil, err
	}
	ancestry, broken := pools.ancestry(job.Spec.Pool)
	for _, pool := range ancestry {
		if pool.Spec.NamespaceSelector == nil {
			continue
		}
		var namespace corev1.Namespace
		if err := e.Get(ctx, client.ObjectKey{Name: job.Namespace}, &namespace); err != nil {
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

// ancestry returns a pool and its ancestors, or says that one is missing or that they form a cycle.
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
