package podspec

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Kind is the pod that a stage's tasks need.
type Kind struct {
	// Name is the id of the first stage that needs such a pod. Unlike a hash, it means the same to
	// every version of the operator.
	Name     string
	Template Template
	Claims   []string
	// MaxTier is the tier at which memory stops growing; see Memory.
	MaxTier int

	templateHash string
	maxMemory    *resource.Quantity
}

// Kinds returns each stage's kind of pod, by stage id.
func Kinds(job *v1alpha1.JobSpec, stages []v1alpha1.Stage) ([]*Kind, error) {
	kinds := make([]*Kind, 0, len(stages))
	for i := range stages {
		stage := &stages[i].Spec
		template, err := ForStep(job, job.Step(stage.Steps[0]))
		if err != nil {
			return nil, err
		}
		kind := &Kind{
			Name: fmt.Sprint(stage.ID), Template: template, Claims: stage.Claims, MaxTier: 1,
			templateHash: template.Hash(), maxMemory: job.Retry.MaxMemory,
		}
		for kind.Memory(kind.MaxTier+1) > kind.Memory(kind.MaxTier) {
			kind.MaxTier++
		}
		if same := slices.IndexFunc(kinds, func(k *Kind) bool { return k.covers(kind) && kind.covers(k) }); same >= 0 {
			kind = kinds[same]
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// Memory is a pod's memory limit in bytes, or else its request, or else 0. Tiers 0 and 1 have the
// user's figure and each further tier double that, up to maxMemory.
func (k *Kind) Memory(tier int) int64 {
	memory := k.Template.Memory()
	for ; tier > 1 && k.maxMemory != nil && memory > 0 && memory < k.maxMemory.Value(); tier-- {
		memory += min(memory, k.maxMemory.Value()-memory)
	}
	return memory
}

// Memory is the task container's limit in bytes, or else its request, or else 0.
func (t Template) Memory() int64 {
	if limit, ok := t.Task().Resources.Limits[corev1.ResourceMemory]; ok {
		return limit.Value()
	}
	return t.Task().Resources.Requests.Memory().Value()
}

// Widen adds the claims of the job's other stages that differ in nothing else, where every node can
// mount them. One pod then serves all those stages, and none has to wait for a new one to start.
// It returns the widened kind and the names of the kinds that it serves.
func (k *Kind) Widen(all []*Kind, shared func(claim string) bool) (*Kind, []string) {
	wide := *k
	wide.Claims = slices.Clone(k.Claims)
	for _, other := range all {
		for _, claim := range other.Claims {
			if other.templateHash == k.templateHash && !slices.Contains(wide.Claims, claim) && shared(claim) {
				wide.Claims = append(wide.Claims, claim)
			}
		}
	}
	var served []string
	for _, other := range all {
		if wide.covers(other) && !slices.Contains(served, other.Name) {
			served = append(served, other.Name)
		}
	}
	return &wide, served
}

func (k *Kind) covers(other *Kind) bool {
	return k.templateHash == other.templateHash &&
		!slices.ContainsFunc(other.Claims, func(claim string) bool { return !slices.Contains(k.Claims, claim) })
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

// AllClaims adds those that the template mounts to those that steps name.
func (k *Kind) AllClaims() []string {
	claims := slices.Clone(k.Claims)
	for _, volume := range k.Template.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil && !slices.Contains(claims, source.ClaimName) {
			claims = append(claims, source.ClaimName)
		}
	}
	return claims
}
