package controllers

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// view is a cache or an API server that has these objects. It notes the namespace of each list of Jobs.
type view struct {
	Client
	jobs   []v1alpha1.Job
	caches []v1alpha1.Cache
	listed []string
}

func (v *view) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	switch list := list.(type) {
	case *v1alpha1.JobList:
		list.Items, v.listed = v.jobs, append(v.listed, new(client.ListOptions).ApplyOptions(options).Namespace)
	case *v1alpha1.CacheList:
		list.Items = v.caches
	}
	return nil
}

func (*view) Delete(context.Context, client.Object, ...client.DeleteOption) error {
	return forbidden("a policy protects it")
}

// stores hold blocks of one scope.
type stores struct {
	scope    string
	released bool
	ranking  coordinator.Ranking
}

func (s *stores) HeldScopes() (blocks, journals []string) { return []string{s.scope}, nil }
func (s *stores) RankScopes(ranking coordinator.Ranking)  { s.ranking = ranking }
func (s *stores) ReleaseScope(string, bool)               { s.released = true }

func TestRetention(t *testing.T) {
	const cacheScope = wire.CacheScopePrefix + "key"
	none := view{}
	job := view{jobs: []v1alpha1.Job{{ObjectMeta: metav1.ObjectMeta{Namespace: "team", UID: "job"}}}}
	succeeded := func(reason string) view {
		ended := job.jobs[0]
		ended.Status.Phase, ended.Status.Reason = v1alpha1.PhaseSucceeded, reason
		return view{jobs: []v1alpha1.Job{ended}}
	}
	whole, withGaps := succeeded(""), succeeded(v1alpha1.ReasonSucceededWithGaps)
	cache := view{caches: []v1alpha1.Cache{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team"},
		Spec:       v1alpha1.CacheSpec{Output: v1alpha1.Output{Scope: cacheScope}, Expires: metav1.NewTime(time.Now().Add(time.Hour))},
	}}}
	for name, test := range map[string]struct {
		scope string
		// Two sweeps see these caches, and the same API server.
		first, second, server view
		released              bool
		listed                []string
	}{
		"a Job that the cache has is kept":                           {"job", job, job, job, false, nil},
		"a Job that has left the cache is freed without a list":      {"job", job, none, none, true, nil},
		"a Job that only the API server has is kept on every sweep":  {"job", none, none, job, false, []string{"", ""}},
		"a Job that has succeeded is freed":                          {"job", job, whole, whole, true, nil},
		"a Job with gaps is kept, for debug":                         {"job", job, withGaps, withGaps, false, nil},
		"a Job that nobody has is freed":                             {"job", none, none, none, true, []string{"", ""}},
		"a Cache that has gone is confirmed in its namespace":        {cacheScope, cache, none, none, true, []string{"team"}},
		"a Cache that has been made again in the API server is kept": {cacheScope, cache, none, cache, false, []string{"team"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, held := NewWithT(t), &stores{scope: test.scope}
			r := &retentionReconciler{Environment: &Environment{Uncached: &test.server, Clock: clock.RealClock{}, held: &holder{}}, coordinator: held}
			for _, r.Client = range []Client{&test.first, &test.second} {
				g.Expect(r.Reconcile(t.Context(), reconcile.Request{})).To(Equal(reconcile.Result{RequeueAfter: sweepInterval}))
			}
			g.Expect(held.released).To(Equal(test.released))
			g.Expect(test.server.listed).To(Equal(test.listed))
		})
	}
}

func TestACacheThatCannotBeDeletedKeepsOnlyItsOwnBlocks(t *testing.T) {
	const cacheScope = wire.CacheScopePrefix + "expired"
	expired := &view{caches: []v1alpha1.Cache{{Spec: v1alpha1.CacheSpec{Output: v1alpha1.Output{Scope: cacheScope}}}}}
	for scope, released := range map[string]bool{cacheScope: false, "a deleted job": true} {
		g, held := NewWithT(t), &stores{scope: scope}
		r := &retentionReconciler{Environment: &Environment{Client: expired, Uncached: expired, Clock: clock.RealClock{}, held: &holder{}}, coordinator: held}
		g.Expect(r.Reconcile(t.Context(), reconcile.Request{})).Error().To(MatchError(ContainSubstring("a policy protects it")))
		g.Expect(held.released).To(Equal(released), scope)
	}
}

func TestKeptOutputStaysButGivesWaySoonerAfterItsGrace(t *testing.T) {
	for age, inUse := range map[time.Duration][]string{keptOutputGrace - time.Minute: {"job"}, keptOutputGrace: nil} {
		g, held := NewWithT(t), &stores{scope: "job"}
		api := &view{jobs: []v1alpha1.Job{{
			ObjectMeta: metav1.ObjectMeta{UID: "job"},
			Spec:       v1alpha1.JobSpec{Steps: []v1alpha1.Step{{}, {KeepOutput: true}}},
			Status:     v1alpha1.JobStatus{Phase: v1alpha1.PhaseSucceeded, CompletionTime: new(metav1.NewTime(time.Now().Add(-age)))},
		}}}
		r := &retentionReconciler{Environment: &Environment{Client: api, Uncached: api, Clock: clock.RealClock{}, held: &holder{}}, coordinator: held}
		g.Expect(r.Reconcile(t.Context(), reconcile.Request{})).Error().To(Succeed())
		g.Expect(held.released).To(BeFalse())
		g.Expect(held.ranking).To(And(HaveField("Spare", []string{"job"}), HaveField("InUse", inUse)))

		api.jobs = nil
		g.Expect(r.Reconcile(t.Context(), reconcile.Request{})).Error().To(Succeed())
		g.Expect(held.released).To(BeTrue(), "once the Job is deleted")
	}
}
