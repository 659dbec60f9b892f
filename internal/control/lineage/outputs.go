package lineage

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// deriveOutputs names the output that each stage must make, parents first, and drops any other from its status.
func (g *graph) deriveOutputs() {
	for again := true; again; again = g.dropDisagreeingCache() {
		for _, s := range g.stages {
			s.deriveOutput()
		}
	}
}

func (s *stage) deriveOutput() {
	s.recordProbe()
	s.deriveKey()
	s.dropStaleKey()
	survey, output := s.expected()
	if survey == nil || s.status.Survey == nil || s.status.Survey.Inputs != survey.Inputs {
		s.status.Survey = survey
	}
	if s.status.Cached || s.reuseCache() {
		return
	}
	if output == nil || s.status.Output == nil || s.status.Output.Inputs != output.Inputs {
		s.status.Output = output
	}
}

// expected returns the Survey and the output that follow from the parents' digests. Either is nil until it is known.
func (s *stage) expected() (*v1alpha1.Survey, *v1alpha1.Output) {
	if s.unfinishedParent() != nil || s.lacksKey() || s.lacksProbe() {
		return nil, nil
	}
	// A keyed stage's hash includes nothing particular to this Job, so that a later Job can rebuild part of a Cache.
	basis := fmt.Appendf(nil, "stage %d", s.spec.ID)
	if s.usesKey() {
		basis = fmt.Appendf(nil, "key %s %t", s.status.Key, s.spec.Relay)
	}
	if s.cachesByInput() {
		basis = append(basis, " by input"...)
	}
	// A staging area that is taken over has files under the failed Job's hash, which may be of another command.
	if s.spec.Earlier != nil && s.spec.Earlier.Staging != "" {
		basis = fmt.Appendf(basis, " in %s", s.Job.UID)
	}
	for _, parent := range s.parents {
		basis = fmt.Appendf(basis, " from %s %s", parent.status.Output.Inputs, parent.status.Output.Digest)
	}
	for _, earlier := range s.after {
		basis = fmt.Appendf(basis, " after %s", earlier.status.Output.Inputs)
	}
	// Blocks that were sorted by an earlier version of the sort order cannot be merged with new ones.
	for _, layout := range s.spec.Layouts {
		if version := layout.Shuffle.OrderVersion(); version > 0 {
			basis = fmt.Appendf(basis, " order %d", version)
		}
	}
	output := &v1alpha1.Output{Scope: s.scope(), Inputs: hash(basis)}
	if !s.surveys() {
		output.Tasks = s.fixedTasks()
		return nil, output
	}

	survey := &v1alpha1.Survey{Output: s.outputOfBuiltin(fmt.Sprintf("survey %d %s", s.spec.ID, basis))}
	recorded := s.status.Survey
	if recorded == nil || recorded.Inputs != survey.Inputs || recorded.Digest == "" {
		return survey, nil
	}
	output.Inputs, output.Tasks = hash(fmt.Appendf(basis, " survey %s", recorded.Digest)), recorded.Found
	return survey, output
}

func (s *stage) unfinishedParent() *stage {
	return cmp.Or(firstStage(s.parents, (*stage).hasNotRun), firstStage(s.after, (*stage).hasNotRun))
}

// fixedTasks returns the number of tasks of a stage that needs no Survey.
func (s *stage) fixedTasks() (tasks int32) {
	switch first := s.first; {
	case s.spec.ListsBadRecords:
		return min(s.parents[0].status.Output.Tasks, 1)
	case s.spec.Packs:
		return packedTasks(&s.parents[0].status, s.Job.Spec.PlannedParallelism(s.spec))
	case s.spec.Relay:
	case first.Count != nil:
		return *first.Count
	case len(first.Items) > 0:
		return int32(len(first.Items))
	case first.Shuffle != nil:
		return max(1, first.Shuffle.Partitions)
	}
	for i, input := range s.spec.Inputs {
		if input.Role == v1alpha1.RoleFrom {
			tasks += s.parents[i].status.Output.Tasks
		}
	}
	return tasks
}

// packedBytes is about what a task of a relay that packs should get. From that size on, the cost of a task is
// small beside that of its bytes.
const packedBytes = 16 << 20

func packedTasks(parent *v1alpha1.StageStatus, parallelism int32) int32 {
	return int32(min(int64(parent.Output.Tasks), max(int64(parallelism), parent.Bytes/packedBytes)))
}

// acceptOutputs records the digest of a needed output that is complete, and reports whether a status
// changed. It stops at the first change, because the outputs of later stages must then be derived again.
func (g *graph) acceptOutputs() (changed bool) {
	return slices.ContainsFunc(g.stages, func(s *stage) bool { return s.needsWork && (s.acceptSurvey() || s.acceptOutput()) })
}

func (s *stage) acceptSurvey() bool {
	survey := s.status.Survey
	if survey == nil {
		return false
	}
	held, complete := s.complete(v1alpha1.KindSurvey, survey.Output)
	if !complete || survey.Digest == v1alpha1.NewHash(held.Digest) {
		return false
	}
	survey.Digest, survey.Found = v1alpha1.NewHash(held.Digest), int32(min(held.Records, wire.MaxTasks+1))
	return true
}

func (s *stage) acceptOutput() bool {
	output := s.status.Output
	if s.status.Cached {
		// Part of the Cache is lost. Stop reusing it once the parents have run, and so can rebuild it.
		_, own := s.expected()
		if own != nil {
			s.stopReusing()
		}
		return own != nil
	}
	if output == nil || s.awaitsReuse() {
		return false
	}
	made := s.withAbsent()
	held, complete := s.complete(v1alpha1.KindRun, made)
	if !s.storesOutput() {
		complete = s.succeeded(v1alpha1.KindRun, made) || (s.current(v1alpha1.KindRun, made) == nil && s.missing().IsEmpty())
	}
	if made.Digest = v1alpha1.NewHash(held.Digest); !complete || made == *output {
		return false
	}
	if _, due := s.recheck(); due {
		return false
	}
	if *output, s.status.Bytes = made, held.Bytes; s.spec.ListsBadRecords {
		s.status.BadRecords = held.Records
	}
	if s.cachesByInput() {
		s.saveInputCache()
	} else if s.cached() && s.usesKey() && s.whole() {
		s.saveCache(held.Bytes)
	}
	return true
}

// complete reports whether the stores hold all of an output. It also waits for the TaskSet to say
// Succeeded, or a finished stage's counts could still change.
func (s *stage) complete(kind v1alpha1.TaskKind, output v1alpha1.Output) (tracker.Summary, bool) {
	held, complete := s.Stores.Blocks().Complete(output)
	set := s.current(kind, output)
	return held, complete && (set == nil || set.Status.Phase == v1alpha1.PhaseSucceeded)
}

// outputOfBuiltin names the result of a built-in task.
func (s *stage) outputOfBuiltin(basis string) v1alpha1.Output {
	return v1alpha1.Output{Scope: string(s.Job.UID), Inputs: hash([]byte(basis)), Tasks: 1}
}

func (s *stage) outputOfCollect() v1alpha1.Output {
	return s.outputOfBuiltin(fmt.Sprintf("collect %s %s", s.status.Output.Inputs, s.status.Output.Digest))
}

// Collected returns the text that a finished stage has collected, and whether the stage collects at all.
func Collected(job *v1alpha1.Job, object *v1alpha1.Stage, sets []v1alpha1.TaskSet) (text string, collects bool) {
	if object.Spec.Relay || !job.Spec.Step(object.Spec.LastStep()).Collect {
		return "", false
	}
	return v1alpha1.LatestTaskSet(sets, object.Spec.ID, v1alpha1.KindCollect).Status.Result, true
}

func hash(basis []byte) v1alpha1.Hash {
	sum := sha256.Sum256(basis)
	return v1alpha1.NewHash(binary.BigEndian.Uint64(sum[:]))
}
