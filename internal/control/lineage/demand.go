package lineage

import "slices"

// demand is what the Job's results need from a stage now.
type demand struct {
	// wantRun needs the stage's tasks to have succeeded, and wantBlocks their output to be in the stores.
	wantRun, wantBlocks bool
	// wantKey needs the stage's cache key, which is not yet known.
	wantKey bool
	// wantInput needs what names its tasks' inputs to be in the stores, for a _FAILED that lists its gaps.
	wantInput bool
	// needsWork is true if tasks must run to meet wantRun or wantBlocks.
	needsWork bool
}

// pullDemand works out every stage's demand, from the Job's results back to its sources.
func (g *graph) pullDemand() {
	for _, s := range g.stages {
		s.demand = demand{wantRun: s.isResult()}
	}
	for _, s := range slices.Backward(g.stages) {
		if (s.collects() && !s.done()) || s.keepsOutput() {
			s.wantBlocks = true
		}
		if s.fillsCache() && s.isResult() && !s.Stages[s.spec.ID].Finished() {
			s.wantBlocks = true // The stage exists to fill its Cache, so its blocks are the result.
		}
		if s.spec.Writes && s.ran() && !s.done() {
			for _, source := range s.withGaps() {
				source.wantInput = true
			}
			for _, earlier := range s.after {
				earlier.wantBlocks = earlier.wantBlocks || earlier.spec.ListsBadRecords
			}
		}
		s.needsWork = (s.wantRun && !s.ran()) || (s.wantBlocks && !s.inStores()) || (s.wantInput && s.lacksSurvey())

		// Until its key is known, a stage may turn out to be cached and to need no input at all.
		if s.lacksKey() {
			s.wantKey, s.needsWork = s.wantKey || s.needsWork, false
		} else {
			s.wantKey = false
		}
		if s.awaitsStores() {
			continue
		}
		for _, parent := range s.parents {
			parent.wantKey = parent.wantKey || s.wantKey
			parent.wantBlocks = parent.wantBlocks || s.needsWork || (s.wantInput && s.inheritsInput())
		}
		for _, earlier := range s.after {
			earlier.wantRun = earlier.wantRun || s.needsWork || (s.wantKey && s.reads())
		}
	}
}

func (s *stage) inStores() bool { return s.ran() && s.Stores.Blocks().Has(*s.status.Output) }

func (s *stage) lacksSurvey() bool {
	return s.status.Survey != nil && !s.Stores.Blocks().Has(s.status.Survey.Output)
}

// awaitsStores reports whether the blocks of a reused Cache may still be reported. Until that is
// known, its ancestors must not run, or a new leader would rebuild a Cache that is intact.
func (s *stage) awaitsStores() bool { return s.status.Cached && !s.Stores.Settled() }
