package controllers

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	sweepInterval = time.Second
	// keptOutputGrace is how long after a Job's end a full store spares its kept output, so that whoever waits can read it.
	keptOutputGrace = 10 * time.Minute
)

type retentionCoordinator interface {
	// HeldScopes lists the Jobs and Caches of which the stores hold blocks, and journals.
	HeldScopes() (blocks, journals []string)
	// RankScopes says what a full store may evict, and whose room each scope takes.
	RankScopes(coordinator.Ranking)
	ReleaseScope(scope string, journals bool)
}

// retentionReconciler frees what the stores hold and nothing needs. It compares the two every second
// instead of reacting to deletions, so a store that was away at the time is swept when it returns.
type retentionReconciler struct {
	*Environment
	coordinator retentionCoordinator
	// namespaces maps each scope that is needed to its namespace. An entry stays while any store holds the scope.
	namespaces map[string]string
	// spare remembers the same of needs, for as long.
	spare map[string]bool
}

// needs are the scopes whose blocks, and whose journals, must be kept.
type needs struct {
	blocks, journals map[string]bool
	namespaces       map[string]string
	// inUse are the caches that unfinished Jobs read or fill, the scopes of the Jobs that they resume, and newly kept output.
	inUse []string
	// spare are the scopes of Jobs that have failed, have gaps or keep output, deleted ones included if a successor needs them.
	spare map[string]bool
	// ended are the Jobs that run no more tasks.
	ended   map[string]bool
	expired []v1alpha1.Cache
}

func (n *needs) lacks(scope string) bool { return !n.blocks[scope] && !n.journals[scope] }

func (r *retentionReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	// The stores are read before the API. A Job exists before its blocks do, so a later read cannot miss their owner.
	blocks, journals := r.coordinator.HeldScopes()
	held := slices.Concat(blocks, journals)
	needed := &needs{blocks: map[string]bool{}, journals: map[string]bool{}, namespaces: map[string]string{}, spare: map[string]bool{}, ended: map[string]bool{}}
	if err := r.addNeeds(ctx, needed, r.Client, metav1.NamespaceAll); err != nil {
		return reconcile.Result{}, err
	}
	r.remember(needed, held)
	r.coordinator.RankScopes(coordinator.Ranking{
		InUse: needed.inUse, Spare: slices.DeleteFunc(slices.Clone(blocks), func(scope string) bool { return !needed.spare[scope] }),
		Ended: maps.Clone(needed.ended), Namespaces: r.namespaces,
	})
	// A Cache that cannot be deleted still counts as needed, so it need not hold up the rest of the sweep.
	var undeleted error
	for _, cache := range needed.expired {
		undeleted = cmp.Or(client.IgnoreNotFound(r.Delete(ctx, &cache, client.Preconditions{ResourceVersion: &cache.ResourceVersion})), undeleted)
	}
	for _, namespace := range r.namespacesToConfirm(needed, held) {
		if err := r.addNeeds(ctx, needed, r.Uncached, namespace); err != nil {
			return reconcile.Result{}, err
		}
	}
	for _, scope := range held {
		if needed.lacks(scope) || (!needed.blocks[scope] && slices.Contains(blocks, scope)) {
			r.coordinator.ReleaseScope(scope, !needed.journals[scope])
		}
	}
	return outcome(reconcile.Result{RequeueAfter: sweepInterval}, undeleted)
}

func (r *retentionReconciler) remember(cached *needs, held []string) {
	earlier, spare := r.namespaces, r.spare
	r.namespaces, r.spare = maps.Clone(cached.namespaces), maps.Clone(cached.spare)
	for _, scope := range held {
		if namespace, known := earlier[scope]; known {
			r.namespaces[scope], r.spare[scope] = namespace, r.spare[scope] || spare[scope]
		}
	}
}

// namespacesToConfirm says where the API server must be read before scopes are freed, since the
// informers may only be lagging. A Job that they once showed needs no such read: it has been deleted, and
// its UID never returns. A Cache object, however, can be made again with the same scope, and a failed Job may
// have a successor.
func (r *retentionReconciler) namespacesToConfirm(cached *needs, held []string) (namespaces []string) {
	for _, scope := range held {
		switch namespace, known := r.namespaces[scope]; {
		case !cached.lacks(scope):
		case !known:
			return []string{metav1.NamespaceAll}
		case (wire.IsCacheScope(scope) || r.spare[scope]) && !slices.Contains(namespaces, namespace):
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

// addNeeds adds what one namespace, or all, need. It reads Jobs before Caches: a Job makes its Caches
// before it succeeds, so cached blocks are always seen to be needed by one or the other.
func (r *retentionReconciler) addNeeds(ctx context.Context, n *needs, reader client.Reader, namespace string) error {
	held := r.held.heldStages() // They are read first, since they may be written, and dropped from memory, in between.
	var jobs v1alpha1.JobList
	var stages v1alpha1.StageList
	var caches v1alpha1.CacheList
	for _, list := range []client.ObjectList{&jobs, &stages, &caches} {
		if err := reader.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
	}
	byUID := map[string]*v1alpha1.Job{}
	for i := range jobs.Items {
		job, uid := &jobs.Items[i], string(jobs.Items[i].UID)
		// A Job with failed tasks keeps its blocks too, so that it can be debugged or resumed.
		succeeded := job.Status.Phase == v1alpha1.PhaseSucceeded
		keepsOutput := succeeded && slices.ContainsFunc(job.Spec.Steps, func(step v1alpha1.Step) bool { return step.KeepOutput })
		spare := keepsOutput || job.Failing() || job.Status.Reason == v1alpha1.ReasonSucceededWithGaps
		n.journals[uid], n.blocks[uid], n.namespaces[uid] = true, spare || !succeeded, job.Namespace
		byUID[uid], n.spare[uid], n.ended[uid] = job, spare, job.Status.Phase.Finished()
		if ended := job.Status.CompletionTime; keepsOutput && ended != nil && r.Clock.Now().Sub(ended.Time) < keptOutputGrace {
			n.inUse = append(n.inUse, uid)
		}
	}
	stages.Items = append(stages.Items, held...)
	for i := range stages.Items {
		stage := &stages.Items[i]
		job := byUID[stage.Labels[v1alpha1.JobUIDLabel]]
		if job == nil {
			continue
		}
		for _, scope := range lineage.Scopes(job, stage) {
			n.blocks[scope], n.namespaces[scope], n.spare[scope] = true, stage.Namespace, !wire.IsCacheScope(scope)
			if !job.Ending() {
				n.inUse = append(n.inUse, scope)
			}
		}
	}
	for _, cache := range caches.Items {
		scope := cache.Spec.Output.Scope
		n.blocks[scope], n.namespaces[scope] = true, cache.Namespace
		if r.Clock.Now().After(cache.Spec.Expires.Time) {
			n.expired = append(n.expired, cache)
		}
	}
	return nil
}
