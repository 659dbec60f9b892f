package planner

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/location"
)

// validate finds the faults that the API's own rules cannot: those that span steps, and settings
// that would have no effect.
func validate(job *v1alpha1.Job, steps []*step) error {
	for _, s := range steps {
		if err := cmp.Or(checkCommand(s), checkResident(&job.Spec, s), checkRead(s.Read), checkShuffle(s.Shuffle), checkInputs(s), checkOutput(s), checkKeptOutput(job, s), checkTable(s),
			checkGaps(s), checkSource(&job.Spec, s), checkCache(s), checkPaths(s, steps), checkRepeatedRead(job, s), checkRepeatedWrite(job, s),
			checkCheckpoint(&job.Spec, s)); err != nil {
			return fmt.Errorf("step %s: %w", s.Name, err)
		}
	}
	return checkMaxMemory(job.Spec.Retry.MaxMemory, steps)
}

func checkMaxMemory(most *resource.Quantity, steps []*step) error {
	limited := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return s.pod.Memory() == 0 })
	switch {
	case most == nil:
		return nil
	case len(limited) == 0:
		return errors.New("retry.maxMemory has nothing to double: no step sets resources.limits.memory")
	case !slices.ContainsFunc(limited, func(s *step) bool { return most.CmpInt64(s.pod.Memory()) >= 0 }):
		return fmt.Errorf("retry.maxMemory is %s, which is less than step %s starts with", most, limited[0].Name)
	}
	return nil
}

func checkCommand(s *step) error {
	task := s.pod.Task()
	both := slices.IndexFunc(s.FatalExitCodes, func(code v1alpha1.ExitCode) bool { return slices.Contains(s.SuccessCodes(), code) })
	switch {
	case len(task.Command) > 0 || len(task.Args) > 0:
		return errors.New("the template's task container sets command or args; use the step's command")
	case !s.PassesThrough() && task.Image == "":
		return errors.New("has no image; set image on the step or on the Job")
	case both >= 0:
		return fmt.Errorf("exit code %d is both a success and fatal", s.FatalExitCodes[both])
	}
	return nil
}

func checkInputs(s *step) error {
	var onDisk []*step
	for _, e := range s.inputs {
		if e.role == v1alpha1.RoleFrom && !e.parent.files {
			continue
		}
		if slices.Contains(onDisk, e.parent) {
			return fmt.Errorf("takes %s in two ways, which would both be $MILLRACE_INPUTS/%[1]s", e.parent.Name)
		}
		onDisk = append(onDisk, e.parent)
	}
	switch {
	case s.takes(true) && s.takes(false) && (s.Shuffle != nil || s.PassesThrough()):
		return errors.New("from mixes steps that give Files with steps that give Lines")
	case s.PassesThrough() && len(s.Join)+len(s.Broadcast) > 0:
		return errors.New("has join or broadcast, but no command or script to read them")
	}
	return nil
}

func checkOutput(s *step) error {
	switch {
	case !s.files:
		return nil
	case s.PassesThrough() && !s.takes(true):
		return errors.New("has output: Files, but no command or script to leave any")
	case s.Collect:
		return errors.New("collect needs output: Lines")
	case s.Write != nil && s.Write.Compression != "":
		return errors.New("write.compression needs output: Lines; files are published as they are")
	}
	return nil
}

func checkKeptOutput(job *v1alpha1.Job, s *step) error {
	switch {
	case !s.KeepOutput:
		return nil
	case s.files:
		return errors.New("keepOutput needs output: Lines; use write for files")
	case s.Collect:
		return errors.New("has both collect and keepOutput; choose collect for up to 256 KiB of text, and keepOutput for more")
	case job.Spec.Batch != nil:
		return errors.New("keepOutput cannot be used in a Stream, which deletes its Jobs; use write or collect")
	case s.Cache != nil:
		return fmt.Errorf("has both cache and keepOutput, but a cache may expire first; add a step with from: [%s] and keepOutput", s.Name)
	}
	return nil
}

func checkPaths(s *step, steps []*step) error {
	if s.Write == nil {
		return nil
	}
	if s.writes.Scheme == location.Volume && !s.pod.Persists(path.Join("/", s.writes.Path)) {
		return fmt.Errorf("write.path %s is not on a volume that outlives the pod; mount one in podTemplate, or use pvc://CLAIM/PATH", s.paths.Write)
	}
	for _, other := range steps {
		if other != s && other.Write != nil && location.Overlap(s.writes, other.writes) {
			return fmt.Errorf("write.path %s overlaps %s, which step %s writes", s.paths.Write, other.paths.Write, other.Name)
		}
		for i, pattern := range other.reads {
			if location.Reads(pattern, s.writes) {
				return fmt.Errorf("writes %s, under which step %s reads %s", s.paths.Write, other.Name, other.paths.Read[i])
			}
		}
	}
	return nil
}

func checkSize(job *v1alpha1.Job) error {
	if size := job.StoredBytes(); size > v1alpha1.MaxStoredBytes {
		return fmt.Errorf("the Job takes %d KiB as JSON, and the API server has room for only %d KiB beside its status; "+
			"put long lists of items in a file, and use read with shuffle: {by: Each}", (size+1023)>>10, v1alpha1.MaxStoredBytes>>10)
	}
	return nil
}
