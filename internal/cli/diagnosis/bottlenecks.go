package diagnosis

import (
	"cmp"
	"fmt"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

const (
	// leastBottleneckMillis keeps advice away from stages that are over too soon to matter.
	leastBottleneckMillis = 3000
	// fullShare is how much of its slots' time a stage must use to count as having filled them.
	fullShare = 0.8
)

// Bottleneck is a stage that would be at least twice as fast if more of its work ran at once.
type Bottleneck struct {
	Stage   int32  `json:"stage"`
	Summary string `json:"summary"`
	Remedy  string `json:"remedy"`
}

func findBottleneck(stage *Stage, spec *v1alpha1.StageSpec, job *v1alpha1.JobSpec) (Bottleneck, bool) {
	ran := stage.end - stage.start
	if job.Parallelism == 0 || stage.longest == nil || ran < leastBottleneckMillis || spec.Relay {
		return Bottleneck{}, false
	}
	slots, owner := job.Parallelism, "the Job's"
	if own := job.OwnParallelism(spec); own > 0 && own <= slots {
		slots, owner = own, "the step's"
	}
	switch read := job.Step(spec.Steps[0]).Read; {
	case stage.Tasks > slots && ran >= 2*stage.longest.Millis && float64(stage.runMillis) >= fullShare*float64(ran)*float64(slots):
		return Bottleneck{
			Stage:   stage.ID,
			Summary: fmt.Sprintf("its %d tasks took turns for %s, %d at a time", stage.Tasks, Millis(ran), slots),
			Remedy:  fmt.Sprintf("raise %s parallelism from %d, if there are processors to spare", owner, slots),
		}, true
	case read != nil && 2*stage.Tasks <= slots && stage.longest.Millis >= leastBottleneckMillis && !givesWholeFiles(read):
		return Bottleneck{
			Stage:   stage.ID,
			Summary: fmt.Sprintf("its input made tasks for only %d of its %d slots", stage.Tasks, slots),
			Remedy:  "set a smaller read.splitSize, in place of any filesPerTask. A compressed file cannot be cut, so store it as several",
		}, true
	}
	return Bottleneck{}, false
}

// givesWholeFiles reports whether the command needs each file in one piece.
func givesWholeFiles(read *v1alpha1.Read) bool {
	format := cmp.Or(read.Format, v1alpha1.FormatLines)
	return format == v1alpha1.FormatBytes || format == v1alpha1.FormatPaths
}
