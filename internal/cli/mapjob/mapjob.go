// Package mapjob turns the command line of `millrace map` into a Job of one step. [Request.Job] makes the Job,
// [ReadItems] reads its items, and [Manifest] prints it.
package mapjob

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/location"
)

const (
	// Step is the name of the Job's one step.
	Step = "map"
	// lifetime is how long a finished Job stays, for `results`, `logs` and `resume`. Nobody has a file to delete it by.
	lifetime = 24 * time.Hour
	// maxSlots is the most tasks that one pod can run at once.
	maxSlots = 1024
)

// Request is what the user asked for. Its text is plain: nothing in it is taken for a $(VAR).
type Request struct {
	// Name is "" for a name that the server makes up.
	Name, Image string
	Command     []string
	// Placeholder stands for the item or the file in Command. Left out, it is {}.
	Placeholder string

	// Either Items or Read is set.
	Items        []string
	Read         []string
	Format       v1alpha1.Format
	SplitSize    *resource.Quantity
	FilesPerTask int32

	// Write is "" for output that is printed.
	Write     string
	Overwrite bool

	// Env has been escaped already.
	Env []corev1.EnvVar
	// FilePaths are where Files were read from.
	Files          map[string]string
	FilePaths      []string
	Secrets        []string
	ServiceAccount string

	Parallelism, Attempts int32
	SuccessExitCodes      []int32
	MaxFailedTasks        string
	KeepGoing             bool

	// Local is nil on a cluster.
	Local *Machine
}

// Machine is where a local job runs.
type Machine struct {
	// Folder is the user's working directory, in which commands start.
	Folder string
	CPUs   int32
	// Exists reports whether the machine has a folder.
	Exists func(folder string) bool
}

// Job returns the Job that does what was asked. It leaves out whatever is the default.
func (r *Request) Job() (*v1alpha1.Job, error) {
	step, err := r.step()
	if err != nil {
		return nil, err
	}
	job := &v1alpha1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Name: r.Name},
		Spec: v1alpha1.JobSpec{
			Steps: []v1alpha1.Step{step}, Files: r.Files, Parallelism: r.Parallelism, Retry: v1alpha1.Retry{MaxAttempts: r.Attempts},
			PodFields: v1alpha1.PodFields{Image: r.Image, Env: r.Env, PodTemplate: r.podTemplate()}, KeepGoing: r.KeepGoing,
		},
	}
	if r.Name == "" {
		job.GenerateName = Step + "-"
	}
	if spec := &job.Spec; r.Local == nil {
		spec.TTLSecondsAfterFinished = new(int32(lifetime.Seconds()))
	} else {
		// One process starts sooner than many, and there is no other node on which a failed task might do better.
		spec.Parallelism, spec.Retry.MaxAttempts = cmp.Or(r.Parallelism, r.Local.CPUs), cmp.Or(r.Attempts, 1)
		spec.SlotsPerPod = min(spec.Parallelism, maxSlots)
	}
	return job, nil
}

func (r *Request) step() (step v1alpha1.Step, err error) {
	step = v1alpha1.Step{Name: Step, Items: r.Items, KeepOutput: r.Write == ""}
	var namesInput bool
	if step.Command, namesInput, err = r.command(); err != nil {
		return step, err
	}
	if len(r.Read) == 0 && !namesInput {
		step.Command = append(step.Command, itemReference)
	} else if len(r.Read) > 0 {
		if step.Read, err = r.read(namesInput); err != nil {
			return step, err
		}
	}
	if r.Write != "" {
		step.Write = &v1alpha1.Write{Overwrite: r.Overwrite}
		step.Write.Path, err = r.locate("--write", r.Write, func(folder string) string { return folder })
	}
	for _, code := range r.SuccessExitCodes {
		step.SuccessExitCodes = append(step.SuccessExitCodes, v1alpha1.ExitCode(code))
	}
	if r.MaxFailedTasks != "" {
		step.MaxFailedTasks = new(intstr.Parse(r.MaxFailedTasks))
	}
	return step, err
}

// read gives each task one whole file unless it is told otherwise, since nothing says that the command can take a part of one.
func (r *Request) read(namesFile bool) (*v1alpha1.Read, error) {
	read := &v1alpha1.Read{Format: r.Format, SplitSize: r.SplitSize, FilesPerTask: r.FilesPerTask}
	if namesFile && (r.SplitSize != nil || r.FilesPerTask > 1) {
		return nil, fmt.Errorf("%s stands for one whole file, so it cannot go with --split-size or --files-per-task; "+
			"with --format Paths, the command gets its files' paths on standard input", r.placeholder())
	} else if namesFile {
		read.Format = cmp.Or(read.Format, v1alpha1.FormatPaths)
	}
	if read.SplitSize == nil && !read.Format.LeavesFilesWhole() {
		read.FilesPerTask = cmp.Or(read.FilesPerTask, 1)
	}
	for _, pattern := range r.Read {
		located, err := r.locate("--read", pattern, location.QuoteGlob)
		if err != nil {
			return nil, err
		}
		read.Paths = append(read.Paths, located)
	}
	return read, nil
}

// locate returns a path as a Job names it. quote makes the name of the working directory plain text in it.
func (r *Request) locate(flag, given string, quote func(string) string) (string, error) {
	switch {
	case given == "":
		return "", errors.New(flag + " is empty")
	case isAddress(given):
	case r.Local == nil:
		return "", fmt.Errorf("%s %s is a path of this machine, which a cluster cannot reach; add --local, or use pvc://CLAIM/PATH or a bucket such as s3://BUCKET/PATH", flag, given)
	case path.IsAbs(given):
		given = path.Clean(given)
	default:
		given = path.Join(quote(r.Local.Folder), given)
	}
	return strings.ReplaceAll(given, "$(", "$$("), nil
}

func isAddress(given string) bool {
	scheme, _, found := strings.Cut(given, "://")
	return found && !strings.Contains(scheme, "/")
}

// podTemplate returns nil if the pods need nothing special.
func (r *Request) podTemplate() *corev1.PodTemplateSpec {
	pod, task := corev1.PodSpec{ServiceAccountName: r.ServiceAccount}, corev1.Container{Name: v1alpha1.TaskContainer}
	for _, name := range r.Secrets {
		task.EnvFrom = append(task.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}})
	}
	if r.Local == nil && len(r.Secrets) == 0 && r.ServiceAccount == "" {
		return nil
	} else if r.Local != nil {
		task.WorkingDir = r.Local.Folder
	}
	if r.Local != nil && r.Write != "" && !isAddress(r.Write) {
		// Output must be on a volume. The folder above it is the smallest that can hold its staging area too.
		volume := r.Local.existingParent(r.Write)
		pod.Volumes = []corev1.Volume{{Name: "output", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: volume}}}}
		task.VolumeMounts = []corev1.VolumeMount{{Name: "output", MountPath: volume}}
	}
	pod.Containers = []corev1.Container{task}
	return &corev1.PodTemplateSpec{Spec: pod}
}

func (m *Machine) existingParent(name string) string {
	if !path.IsAbs(name) {
		name = path.Join(m.Folder, name)
	}
	for name = path.Dir(path.Clean(name)); name != "/" && !m.Exists(name); {
		name = path.Dir(name)
	}
	return name
}
