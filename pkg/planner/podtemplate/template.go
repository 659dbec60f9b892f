// Package podtemplate works out the pod that a step asks for, from the pod fields of the step and of
// its Job. Start at [ForStep]. The planner compares the results to decide which steps can share a pod.
package podtemplate

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Template is a step's pod as the user describes it. Its first container is the task's.
type Template struct {
	corev1.PodTemplateSpec
}

// ForStep lays a step's pod fields over its Job's.
func ForStep(job *v1alpha1.JobSpec, step *v1alpha1.Step) (Template, error) {
	merged, err := mergeTemplates(job.PodTemplate, step.PodTemplate)
	if err != nil {
		return Template{}, fmt.Errorf("podTemplate does not merge with the Job's: %w", err)
	}
	task := corev1.Container{Name: v1alpha1.TaskContainer}
	if i := slices.IndexFunc(merged.Spec.Containers, isTask); i >= 0 {
		task = merged.Spec.Containers[i]
	}
	for _, fields := range []*v1alpha1.PodFields{&job.PodFields, &step.PodFields} {
		if fields.Image != "" {
			task.Image = fields.Image
		}
		if fields.Resources != nil {
			task.Resources = *fields.Resources.DeepCopy()
		}
		task.Env = MergeEnv(task.Env, fields.Env)
	}
	merged.Spec.Containers = slices.Insert(slices.DeleteFunc(merged.Spec.Containers, isTask), 0, task)
	return Template{merged}, nil
}

// ForStage returns the pod of a stage's steps. Those of a resumed stage can differ in their resources, and the pod
// then has the most that any asks for.
func ForStage(job *v1alpha1.JobSpec, stage *v1alpha1.StageSpec) (pod Template, err error) {
	for i, name := range stage.Steps {
		next, err := ForStep(job, job.Step(name))
		if err != nil {
			return pod, err
		}
		if i > 0 {
			next.Task().Resources = enoughForBoth(pod.Task().Resources, next.Task().Resources)
		}
		pod = next
	}
	return pod, nil
}

func enoughForBoth(a, b corev1.ResourceRequirements) corev1.ResourceRequirements {
	both := corev1.ResourceRequirements{Requests: most(a.Requests, b.Requests), Limits: most(a.Limits, b.Limits), Claims: slices.Clone(a.Claims)}
	for name := range both.Requests {
		for _, one := range []corev1.ResourceRequirements{a, b} {
			// Kubernetes takes a limit that stands alone as the request too.
			if _, requested := one.Requests[name]; !requested {
				raise(both.Requests, name, one.Limits[name])
			}
		}
		if _, limited := both.Limits[name]; limited {
			raise(both.Limits, name, both.Requests[name])
		}
	}
	for _, claim := range b.Claims {
		if !slices.Contains(both.Claims, claim) {
			both.Claims = append(both.Claims, claim)
		}
	}
	return both
}

// most returns the greater amount of each resource that is in either list.
func most(a, b corev1.ResourceList) corev1.ResourceList {
	if a == nil {
		return b.DeepCopy()
	}
	list := a.DeepCopy()
	for name, amount := range b {
		raise(list, name, amount)
	}
	return list
}

func raise(list corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) {
	if own, has := list[name]; !has || amount.Cmp(own) > 0 {
		list[name] = amount
	}
}

// Task is the container that runs the commands.
func (t Template) Task() *corev1.Container { return &t.Spec.Containers[0] }

// Hash is equal for steps that can share a pod.
func (t Template) Hash() string {
	data, _ := json.Marshal(t.PodTemplateSpec) // API types always marshal.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// HashWithoutResources is equal for steps whose pods differ at most in the task container's resources.
func (t Template) HashWithoutResources() string {
	bare := Template{*t.DeepCopy()}
	bare.Task().Resources = corev1.ResourceRequirements{}
	return bare.Hash()
}

// DropPlacement removes the resources, and all that only says where and when the pod may run.
func (t *Template) DropPlacement() {
	spec := &t.Spec
	spec.NodeName, spec.NodeSelector, spec.Affinity, spec.Tolerations, spec.TopologySpreadConstraints = "", nil, nil, nil, nil
	spec.SchedulerName, spec.SchedulingGates, spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = "", nil, "", nil, nil
	spec.ImagePullSecrets, spec.TerminationGracePeriodSeconds, spec.Resources = nil, nil, nil
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].Resources = corev1.ResourceRequirements{}
		}
	}
}

// Memory is the task container's limit in bytes, or else its request, or else 0.
func (t Template) Memory() int64 {
	if limit, ok := t.Task().Resources.Limits[corev1.ResourceMemory]; ok {
		return limit.Value()
	}
	return t.Task().Resources.Requests.Memory().Value()
}

// Persists reports whether what a task writes at this absolute path outlives its pod.
func (t Template) Persists(path string) bool {
	var nearest corev1.VolumeMount
	for _, mount := range t.Task().VolumeMounts {
		if strings.HasPrefix(path+"/", strings.TrimSuffix(mount.MountPath, "/")+"/") && len(mount.MountPath) > len(nearest.MountPath) {
			nearest = mount
		}
	}
	return slices.ContainsFunc(t.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.Name == nearest.Name && volume.EmptyDir == nil && volume.Ephemeral == nil &&
			volume.VolumeSource != corev1.VolumeSource{}
	})
}

func isTask(container corev1.Container) bool { return container.Name == v1alpha1.TaskContainer }

// MergeEnv lays variables over base. It keeps the order of first mention, on which $(VAR) references depend.
func MergeEnv(base, over []corev1.EnvVar) []corev1.EnvVar {
	for _, variable := range over {
		if i := slices.IndexFunc(base, func(v corev1.EnvVar) bool { return v.Name == variable.Name }); i >= 0 {
			base[i] = *variable.DeepCopy()
		} else {
			base = append(base, *variable.DeepCopy())
		}
	}
	return base
}

func mergeTemplates(base, over *corev1.PodTemplateSpec) (merged corev1.PodTemplateSpec, err error) {
	switch {
	case base == nil && over == nil:
		return merged, nil
	case base == nil:
		return *over.DeepCopy(), nil
	case over == nil:
		return *base.DeepCopy(), nil
	}
	patch := over.DeepCopy()
	if patch.Spec.Containers == nil {
		patch.Spec.Containers = []corev1.Container{} // In a patch, null would delete the Job's containers.
	}
	base = base.DeepCopy()
	dropReplacedSources(&base.Spec, &patch.Spec)
	baseJSON, _ := json.Marshal(base) // API types always marshal.
	patchJSON, _ := json.Marshal(patch)
	mergedJSON, err := strategicpatch.StrategicMergePatch(baseJSON, patchJSON, merged)
	if err != nil {
		return merged, err
	}
	if err := json.Unmarshal(mergedJSON, &merged); err != nil {
		return merged, err
	}
	merged.Spec.InitContainers = restoreOrder(merged.Spec.InitContainers, base.Spec.InitContainers, patch.Spec.InitContainers)
	merged.Spec.Containers = restoreOrder(merged.Spec.Containers, base.Spec.Containers, patch.Spec.Containers)
	return merged, nil
}

// restoreOrder undoes two effects of a strategic merge on containers. The merge puts a patch's new entries first,
// which would run a step's init containers before the Job's and break $(VAR) references. It can also leave a
// variable with both a value and a source.
func restoreOrder(merged, base, patch []corev1.Container) (ordered []corev1.Container) {
	for _, source := range slices.Concat(base, patch) {
		named := func(container corev1.Container) bool { return container.Name == source.Name }
		i := slices.IndexFunc(ordered, named)
		if i < 0 {
			i, ordered = len(ordered), append(ordered, merged[slices.IndexFunc(merged, named)])
			ordered[i].Env = nil
		}
		ordered[i].Env = MergeEnv(ordered[i].Env, source.Env)
	}
	return ordered
}

// dropReplacedSources keeps a merge from giving one volume two sources.
func dropReplacedSources(base, patch *corev1.PodSpec) {
	base.Volumes = slices.DeleteFunc(base.Volumes, func(volume corev1.Volume) bool {
		return slices.ContainsFunc(patch.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name })
	})
}
