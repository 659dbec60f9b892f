package scheduler

import (
	"maps"
	"slices"
)

// A stage may have a parallelism of its own. It limits all of the stage's sets together, built-in tasks and copies
// included, and so also the pods that are created for them.

// unknownStage is the stage of an adopted attempt whose set is gone. Until it ends, it counts against every stage.
const unknownStage = -1

// stageIsFull reports whether a stage runs as many attempts as its own parallelism allows.
func (j *job) stageIsFull(stage int) bool {
	most, capped := j.StageParallelism[stage]
	return capped && j.runningIn[stage]+j.runningIn[unknownStage] >= most
}

// stageIsOver reports whether a stage runs more than that, as it can when a silent pod is heard again.
func (j *job) stageIsOver(stage int) bool {
	most, capped := j.StageParallelism[stage]
	return capped && j.runningIn[stage]+j.runningIn[unknownStage] > most
}

// count adds an attempt to the numbers that are running in its stage, job and pools, or with -1 takes it away.
func (j *job) count(a *Attempt, n int) {
	j.runningIn[a.stage] += n
	j.addRunning(n)
}

// stageRoom is how many slots are left to each stage that has a parallelism of its own.
type stageRoom map[int]int

func (j *job) stageRoom() stageRoom { return maps.Clone(j.StageParallelism) }

// take gives a stage as many of these slots as it has room for.
func (room stageRoom) take(stage, slots int) (taken int) {
	if left, capped := room[stage]; capped {
		slots = min(slots, left)
		room[stage] -= slots
	}
	return slots
}

func (room stageRoom) spent(stage int) bool {
	left, capped := room[stage]
	return capped && left == 0
}

// postpone cuts the uncovered needs by the attempts that still run on pods that are no longer needed. A new pod
// could do nothing until those have ended.
func (room stageRoom) postpone(needs []need, unneeded []*pod) {
	for _, p := range unneeded {
		for _, a := range p.attempts {
			if room.take(a.stage, 1) > 0 {
				continue
			}
			at := slices.IndexFunc(needs, func(n need) bool { return n.slots > 0 && n.stage == a.stage })
			if at < 0 { // Its need may be covered by a pod that was created for another stage of the same kind.
				at = slices.IndexFunc(needs, func(n need) bool { return n.slots > 0 && p.serves(n.kind) && room.spent(n.stage) })
			}
			if at >= 0 {
				needs[at].slots--
			}
		}
	}
}

// hasEnoughWithout reports whether every unfinished stage that an idle pod serves has a parallelism of its own, and
// can fill it with the slots that are kept for its kind.
func (j *job) hasEnoughWithout(p *pod, kept keptSlots) (enough bool) {
	for _, upcoming := range j.Upcoming {
		if p.serves(upcoming.Kind) {
			most, capped := j.StageParallelism[upcoming.Stage]
			if enough = capped && kept.byKind[upcoming.Kind] >= most; !enough {
				return false
			}
		}
	}
	return enough
}
