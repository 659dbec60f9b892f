package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const sweepInterval = time.Second

// retentionReconciler frees what the stores hold and nothing needs. It compares, rather than acting
// on deletions, so that a store that was away at the time is swept when it returns.
type retentionReconciler struct{ *shared }

// needs are the scopes whose blocks, and whose journals, must be kept.
type needs struct {
	blocks, journals map[string]bool
	// cachesInUse are those that unfinished Jobs read or fill.
	cachesInUse []string
	expired     []v1alpha1.Cache
}

func (r *retentionReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	// What is held is read first, so that whatever made it is in any later view of the API.
	var blocks, journals []string
	r.dispatcher.Do(func(d *coordinator.Coordinator) { blocks, journals = d.Scopes() })
	needed, err := findNeeds(ctx, r.Client)
	if err != nil {
		return reconcile.Result{}, err
	}
	r.dispatcher.Do(func(d *coordinator.Coordinator) { d.Protect(needed.cachesInUse) })
	for _, cache := range needed.expired {
		err = cmp.Or(client.IgnoreNotFound(r.Delete(ctx, &cache, client.Preconditions{ResourceVersion: &cache.ResourceVersion})), err)
	}

	// A Job that the cache shows has succeeded has done so for good. Absence must be confirmed.
	inDoubt := func(scope string) bool { return !needed.blocks[scope] && !needed.journals[scope] }
	if err == nil && slices.ContainsFunc(slices.Concat(blocks, journals), inDoubt) {
		needed, err = findNeeds(ctx, r.uncached)
	}
	if err != nil {
		return outcome(reconcile.Result{}, err)
	}
	r.dispatcher.Do(func(d *coordinator.Coordinator) {
		for _, scope := range slices.Concat(blocks, journals) {
			if inDoubt(scope) || (!needed.blocks[scope] && slices.Contains(blocks, scope)) {
				d.Release(scope, !needed.journals[scope])
			}
		}
	})
	return reconcile.Result{RequeueAfter: sweepInterval}, nil
}

// findNeeds reads Jobs before Caches, since a Job makes its Caches before it succeeds.
func findNeeds(ctx context.Context, reader client.Reader) (needs, error) {
	var jobs v1alpha1.JobList
	var stages v1alpha1.StageList
	var caches v1alpha1.CacheList
	for _, list := range []client.ObjectList{&jobs, &stages, &caches} {
		if err := reader.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return needs{}, err
		}
	}
	n := needs{blocks: map[string]bool{}, journals: map[string]bool{}}
	running := map[string]bool{}
	for i := range jobs.Items {
		job, uid := &jobs.Items[i], string(jobs.Items[i].UID)
		// A failed Job keeps its blocks, to be debugged.
		n.journals[uid], n.blocks[uid], running[uid] = true, job.Status.Phase != v1alpha1.PhaseSucceeded, !job.Ending()
	}
	for i := range stages.Items {
		uid, output := stages.Items[i].Labels[v1alpha1.JobUIDLabel], stages.Items[i].Status.Output
		if output != nil && running[uid] && wire.IsCacheScope(output.Scope) {
			n.blocks[output.Scope], n.cachesInUse = true, append(n.cachesInUse, output.Scope)
		}
	}
	for _, cache := range caches.Items {
		if n.blocks[cache.Spec.Output.Scope] = true; time.Now().After(cache.Spec.Expires.Time) {
			n.expired = append(n.expired, cache)
		}
	}
	return n, nil
}
