package lineage

import "slices"

// demand is what the Job's results ask of a stage now.
type demand struct {
	// wantRun asks for its tasks to have succeeded, wantBlocks for their output to be in the stores.
	wantRun, wantBlocks bool
	// wantKey asks for its cache key.
	wantKey bool
	// working is true if that takes running something.
	working bool
}

// pullDemand passes demand from the results back up the graph.
func (g *graph) pullDemand() {
	for _, s := range g.stages {
		s.demand = demand{wantRun: s.isResult()}
	}
	for _, s := range slices.Backward(g.stages) {
		if s.collects() && !s.done() {
			s.wantBlocks = true
		}
		if s.cached() && s.isResult() && !s.Stages[s.spec.ID].Finished() {
			s.wantBlocks = true // Filling the cache is all that such a stage is for.
		}
		s.working = (s.wantRun && !s.ran()) || (s.wantBlocks && !s.present())

		// Until its key is known, a stage may turn out to be cached and to need no input at all.
		if s.lacksKey() {
			s.wantKey, s.working = s.wantKey || s.working, false
		} else {
			s.wantKey = false
		}
		if s.awaitsStores() {
			continue
		}
		for _, parent := range s.parents {
			parent.wantKey = parent.wantKey || s.wantKey
			parent.wantBlocks = parent.wantBlocks || s.working
		}
		for _, earlier := range s.after {
			earlier.wantRun = earlier.wantRun || s.working || (s.wantKey && s.reads())
		}
	}
}

func (s *stage) present() bool { return s.ran() && s.Stores.Blocks().Has(*s.status.Output) }

// awaitsStores keeps a cache that may yet turn up from waking the ancestors that it skipped.
func (s *stage) awaitsStores() bool { return s.status.Reused && !s.Stores.Settled() }
