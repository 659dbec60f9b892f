package diagnosis

import (
	"fmt"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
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
	if stage.Tasks > slots && ran >= 2*stage.longest.Millis && float64(stage.runMillis) >= fullShare*float64(ran)*float64(slots) {
		return Bottleneck{
			Stage:   stage.ID,
			Summary: fmt.Sprintf("its %d tasks took turns for %s, %d at a time", stage.Tasks, Millis(ran), slots),
			Remedy:  fmt.Sprintf("raise %s parallelism from %d, if there are processors to spare", owner, slots),
		}, true
	}
	if 2*stage.Tasks > slots || stage.longest.Millis < leastBottleneckMillis {
		return Bottleneck{}, false
	}
	remedy := howToMakeMoreTasks(stage, spec, job, slots)
	return Bottleneck{Stage: stage.ID, Summary: fmt.Sprintf("its input made tasks for only %d of its %d slots", stage.Tasks, slots), Remedy: remedy}, remedy != ""
}

// howToMakeMoreTasks returns "" if no setting would divide the stage's input further.
func howToMakeMoreTasks(stage *Stage, spec *v1alpha1.StageSpec, job *v1alpha1.JobSpec, slots int32) string {
	switch first := job.Step(spec.Steps[0]); {
	case first.Read != nil && !first.Read.Format.LeavesFilesWhole():
		return "set a smaller read.splitSize, in place of any filesPerTask. A compressed file cannot be cut, so store it as several"
	case first.Shuffle == nil || first.Shuffle.By == v1alpha1.BySingle || first.Shuffle.By == v1alpha1.ByEach || first.Shuffle.SplitHotKeys:
		return ""
	case stage.longest.HasHotKey:
		return coordinator.SkewRemedy(job, spec)
	}
	return fmt.Sprintf("set shuffle.partitions to %d or more", slots)
}
