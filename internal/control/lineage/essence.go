package lineage

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/pkg/planner"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// essence is the part of a step's spec that decides what a task makes of its input. It leaves out where the output
// goes, where and how often tasks run, and when they are given up.
type essence struct {
	// Program is what resume.keep lets differ.
	Program string
	Rest    string
}

func essenceOf(job *v1alpha1.JobSpec, step *v1alpha1.Step) essence {
	pod, _ := podtemplate.ForStep(job, step) // The planner has already accepted the template.
	task, spec := pod.Task(), *step
	program := corev1.Container{Command: spec.Command, Args: []string{spec.Script}, Image: task.Image, Env: task.Env, EnvFrom: task.EnvFrom}
	if slices.ContainsFunc(task.Env, showsResources) {
		program.Resources = task.Resources
	}
	task.Image, task.Env, task.EnvFrom, task.ImagePullPolicy = "", nil, nil, ""
	pod.DropPlacement()

	spec.Command, spec.Script, spec.PodFields = nil, "", v1alpha1.PodFields{PodTemplate: &pod.PodTemplateSpec}
	spec.Write, spec.Collect, spec.KeepOutput, spec.Cache = nil, false, false, nil
	spec.Timeout, spec.FatalExitCodes, spec.MaxFailedTasks, spec.Parallelism, spec.SlotsPerPod = nil, nil, nil, 0, 0
	if step.Read != nil { // The files that the patterns match are compared one by one.
		spec.Read = step.Read.DeepCopy()
		spec.Read.Paths, spec.Read.AllowEmpty = nil, false
	}
	if step.CachedPerInput() { // Such a step sees other variables.
		spec.Cache = &v1alpha1.CachePolicy{Per: v1alpha1.PerInput}
	}
	programJSON, _ := json.Marshal(program) // API types always marshal.
	restJSON, _ := json.Marshal(spec)
	return essence{Program: string(withFiles(programJSON, job, step)), Rest: string(withNeeds(restJSON, job, step))}
}

// withFiles adds the Job's files, if it has any and the step has a command that could read them.
func withFiles(basis []byte, job *v1alpha1.JobSpec, step *v1alpha1.Step) []byte {
	if len(job.Files) == 0 || step.PassesThrough() {
		return basis
	}
	return append(basis, " files "+planner.FilesDigest(job)...)
}

// withNeeds adds what later steps need of a step's records, if that decides which of them it leaves out.
func withNeeds(basis []byte, job *v1alpha1.JobSpec, step *v1alpha1.Step) []byte {
	if step.MaxBadRecords() == 0 {
		return basis
	}
	needs, _ := json.Marshal(planner.NeedsOf(job, step)) // API types always marshal.
	return append(basis, needs...)
}
