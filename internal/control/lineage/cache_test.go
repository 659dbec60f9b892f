package lineage

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// The expected keys are those that the first release computed. If they change, an upgrade loses every Cache.
func TestKeysOutlastUpgrades(t *testing.T) {
	g := NewWithT(t)
	job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}, Spec: v1alpha1.JobSpec{
		PodFields: v1alpha1.PodFields{Image: "debian:stable-slim", Env: []corev1.EnvVar{{Name: "RATE", Value: "2"}}},
		Steps: []v1alpha1.Step{
			{Name: "source", Items: []string{"a", "b"}, Script: "cat"},
			{
				Name: "kept", From: []v1alpha1.StepName{"source"}, Shuffle: &v1alpha1.Shuffle{By: v1alpha1.ByHash},
				Command: []string{"uniq", "-c"}, Cache: &v1alpha1.CachePolicy{},
			},
		},
	}}
	const result = "0000000000000000 debian@sha256:1"
	probe := v1alpha1.ParseProbe(result)
	g.Expect(probe.String()).To(Equal(result))
	source := stepKey(job, &job.Spec.Steps[0], probe, nil)
	g.Expect(source).To(Equal("ca3003f4ea229b01b3a620c529046f3d"))
	g.Expect(stepKey(job, &job.Spec.Steps[1], probe, []string{source})).To(Equal("0a5263c7400f157fbbcb60a5575f3a54"))
}

func TestResourcesAreInTheKeyOnlyIfAVariableShowsThem(t *testing.T) {
	g := NewWithT(t)
	key := func(memory string, env ...corev1.EnvVar) string {
		resources := &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}}
		job := &v1alpha1.Job{Spec: v1alpha1.JobSpec{
			PodFields: v1alpha1.PodFields{Image: "tools", Env: env, Resources: resources}, Steps: []v1alpha1.Step{{Name: "a", Script: "env"}},
		}}
		return stepKey(job, &job.Spec.Steps[0], v1alpha1.Probe{}, nil)
	}
	limit := corev1.EnvVar{Name: "LIMIT", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.memory"}}}
	g.Expect(key("1Gi")).To(Equal(key("2Gi")))
	g.Expect(key("1Gi", limit)).NotTo(Equal(key("2Gi", limit)))
}
