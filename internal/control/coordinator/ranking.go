package coordinator

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Ranking is what the API says of the scopes in the stores. It decides what a full store evicts, and what a store
// that is leaving hands off first.
type Ranking struct {
	// InUse are the caches, and the scopes of failed Jobs, that running Jobs use. Output that has just been kept counts too.
	InUse []string
	// Spare are the scopes of Jobs that have failed, have gaps or keep output.
	Spare []string
	// Ended has the Jobs that run no more tasks.
	Ended map[string]bool
	// Namespaces has that of each scope.
	Namespaces map[string]string
}

type ranks struct {
	Ranking
	// spent are the datasets of running Jobs that no stage is still to read.
	spent []tracker.Dataset
}

func (r *ranks) isSpent(dataset tracker.Dataset) bool {
	_, found := slices.BinarySearchFunc(r.spent, dataset, tracker.Dataset.Compare)
	return found
}

func (r *ranks) urgencyOf(dataset tracker.Dataset) urgency {
	switch scope := dataset.Scope; {
	case r.isSpent(dataset):
		return ofSpentStages
	case (wire.IsCacheScope(scope) || slices.Contains(r.Spare, scope)) && !slices.Contains(r.InUse, scope):
		return ofCaches
	}
	return ofRunningJobs
}

// RankScopes tells the stores what to evict when they fill up, and whose room each scope takes.
func (c *Coordinator) RankScopes(ranking Ranking) {
	c.ranks = ranks{Ranking: ranking}
	// A store must know a running Job's namespace before its first block arrives.
	var running []string
	for _, scope := range sortedKeys(ranking.Namespaces) {
		if j := c.job(types.UID(scope)); j != nil && !j.Ending() {
			running, c.ranks.spent = append(running, scope), append(c.ranks.spent, c.spentDatasets(j)...)
		}
	}
	for _, s := range inOrder(c.stores) {
		order := &wire.Ranking{InUse: ranking.InUse, Spare: ranking.Spare, Namespaces: map[string]string{}}
		jobs := jobsOf(s.use.GetJournalScopes())
		for _, scope := range slices.Concat(running, s.use.GetBlockScopes(), jobs) {
			order.Namespaces[scope] = ranking.Namespaces[scope]
		}
		order.Ended = slices.DeleteFunc(jobs, func(job string) bool { return !ranking.Ended[job] })
		for _, dataset := range c.ranks.spent {
			if c.blocks.Holding(dataset, s.id()) != nil {
				order.Spent = append(order.Spent, dataset.Wire())
			}
		}
		c.sendToStore(s.id(), &wire.StoreOrder{Order: &wire.StoreOrder_Ranking{Ranking: order}})
	}
}

// jobsOf lists the Jobs that some series of journals, in order, belong to.
func jobsOf(series []string) (jobs []string) {
	for _, scope := range series {
		jobs = append(jobs, wire.Family(scope))
	}
	return slices.Compact(jobs)
}

// spentDatasets lists a Job's datasets whose readers have all finished, and those that are void. They are of use
// only if later output is lost.
func (c *Coordinator) spentDatasets(j *job) []tracker.Dataset {
	read, awaited := map[int32]bool{}, map[int32]bool{}
	for i := range j.stages {
		stage := &j.stages[i]
		if output := stage.Status.Output; output != nil && output.Absent != "" {
			return nil // A _FAILED names its gaps from the blocks of earlier stages.
		}
		for _, input := range stage.Spec.Inputs {
			read[input.Stage], awaited[input.Stage] = true, awaited[input.Stage] || !stage.Finished()
		}
	}
	var needed []v1alpha1.Output
	for i := range j.stages {
		stage, id := &j.stages[i], j.stages[i].Spec.ID
		if stage.Status.Survey != nil {
			needed = append(needed, stage.Status.Survey.Output)
		}
		kept := !stage.Spec.Relay && j.Spec.Step(stage.Spec.LastStep()).KeepOutput
		if stage.Status.Output != nil && (!stage.Finished() || !read[id] || awaited[id] || kept) {
			needed = append(needed, *stage.Status.Output)
		}
	}
	for _, s := range j.sets {
		needed = slices.Concat(needed, []v1alpha1.Output{s.Spec.Output}, reads(&s.Spec), mayRead(&s.Spec))
	}
	return slices.DeleteFunc(c.blocks.In(string(j.UID)), func(dataset tracker.Dataset) bool {
		return slices.ContainsFunc(needed, func(output v1alpha1.Output) bool { return tracker.Of(output) == dataset })
	})
}
