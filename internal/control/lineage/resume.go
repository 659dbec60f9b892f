package lineage

import (
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
)

// A Stage of a Job that resumes another has the failed Job's work in spec.earlier, which takeover.go fills in by
// comparing the two specs. This file makes the checks that have to wait until the Job runs.

// resumes reports whether the stage may take over tasks of the failed Job.
func (s *stage) resumes() bool { return s.spec.Earlier != nil && s.whyStartOver() == "" }

// whyStartOver says why no task of the failed Job can count, whatever its input was, or returns "".
func (s *stage) whyStartOver() string {
	if why := s.whyStepChanged(); why != "" {
		return why
	}
	if s.followsOtherPod() || s.hashOfAfter() != s.spec.Earlier.After {
		return "a step that it runs after has other input or another pod"
	}
	return ""
}

func (s *stage) followsOtherPod() bool {
	return slices.ContainsFunc(s.after, func(earlier *stage) bool { return earlier.podChange() != "" })
}

func (s *stage) whyStepChanged() string {
	if why := s.spec.Earlier.Unusable; why != "" {
		return why
	}
	return s.podChange()
}

// hashOfAfter identifies the input of the stages that this one runs after. What they did cannot be seen, so the
// stage's own tasks count only if that input is as it was.
func (s *stage) hashOfAfter() v1alpha1.Hash {
	var basis []byte
	for _, earlier := range s.after {
		basis = fmt.Appendf(basis, "%v %v;", earlier.parentDigests(), earlier.surveyDigest())
	}
	if basis == nil {
		return ""
	}
	return hash(basis)
}

func (s *stage) parentDigests() (digests []v1alpha1.Hash) {
	for _, parent := range s.parents {
		if output := parent.status.Output; output != nil && output.Digest != "" {
			digests = append(digests, output.Digest)
		}
	}
	return digests
}

func (s *stage) surveyDigest() v1alpha1.Hash {
	if s.status.Survey == nil {
		return ""
	}
	return s.status.Survey.Digest
}

// resumesOutsideCache reports whether the stage takes over tasks that its cache key would not describe. A file's
// signature does not cover its content, so a stage that reads files must have the very key that it had.
func (s *stage) resumesOutsideCache() bool {
	earlier := s.spec.Earlier
	if earlier == nil || s.spec.Relay || s.status.Probe == nil || s.lacksKey() || s.whyStepChanged() != "" {
		return false
	}
	return !earlier.Cacheable || (s.reads() && !s.perInput() && earlier.Key != s.status.Key)
}

// earlierSurvey returns the failed Job's listing if the stage's tasks are to keep their indexes, or nil.
func (s *stage) earlierSurvey() *v1alpha1.Output {
	if !s.reads() || s.perInput() || !s.resumes() {
		return nil
	}
	return s.spec.Earlier.Survey
}

// stillFinished returns the failed Job's finished tasks whose parents have not changed. It is for a stage whose
// output goes only to the log, and so has left no signatures to compare. That leaves only indexes, which say nothing
// below a parent that has started over or is cached by input, since its tasks may have shifted.
func (s *stage) stillFinished() *roaring.Bitmap {
	earlier := s.spec.Earlier
	finished, digests := indexes.Of(earlier.Done), s.parentDigests()
	if earlier.Output.Tasks != s.status.Output.Tasks || len(earlier.Parents) != len(digests) ||
		(!s.reads() && earlier.Survey != nil && earlier.Survey.Digest != s.surveyDigest()) {
		return roaring.New()
	}
	for position := range s.parents {
		if !s.oneToOne(position) && earlier.Parents[position] != digests[position] {
			return roaring.New()
		}
	}
	s.eachOneToOneParent(func(position int, offset int32) {
		parent := s.parents[position]
		changed := indexes.Below(parent.status.Output.Tasks)
		if earlier.Parents[position] == digests[position] {
			changed.Clear()
		} else if parent.resumes() && !parent.perInput() && parent.spec.Earlier.Output.Digest == earlier.Parents[position] {
			changed.AndNot(parent.reusedAndNotRun())
		}
		finished.AndNot(roaring.AddOffset(changed, uint32(offset)))
	})
	return finished
}

// reusedAndNotRun returns the tasks whose blocks are still the very ones that the failed Job made.
func (s *stage) reusedAndNotRun() *roaring.Bitmap {
	reused := indexes.Of(s.reuse().Tasks)
	for _, set := range s.sets {
		if set.Spec.Kind == v1alpha1.KindRun {
			reused.AndNot(indexes.Of(set.Spec.Indexes))
		}
	}
	return reused
}

// whyNotReused explains a resumed stage that has reused no task.
func (s *stage) whyNotReused() string {
	earlier := s.spec.Earlier
	switch why := s.whyStartOver(); {
	case why != "":
		return why
	case s.reuse().Added != "":
		return "files were added to its input, such as " + s.reuse().Added
	case !slices.Equal(earlier.Parents, s.parentDigests()):
		return "the output of a step that it reads has changed"
	case earlier.Survey != nil && earlier.Survey.Digest != s.surveyDigest():
		return "the files of its finished tasks have changed, or are now divided in another way"
	}
	return "the output of its finished tasks was lost or removed, or was made by a release that recorded no inputs"
}
