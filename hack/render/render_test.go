package main

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/term"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// documents maps "Kind/name" to a resource's YAML.
type documents map[string]string

func split(t *testing.T, manifest []byte) documents {
	t.Helper()
	found := documents{}
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		object := decode[metav1.PartialObjectMetadata](t, document)
		found[object.Kind+"/"+object.Name] = document
	}
	return found
}

func decode[T appsv1.Deployment | appsv1.DaemonSet | corev1.Service | metav1.PartialObjectMetadata](t *testing.T, document string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.Unmarshal([]byte(document), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func (d documents) manager(t *testing.T) *appsv1.Deployment {
	return decode[appsv1.Deployment](t, d["Deployment/millrace-manager"])
}

func (d documents) store(t *testing.T) *appsv1.DaemonSet {
	return decode[appsv1.DaemonSet](t, d["DaemonSet/millrace-store"])
}

// rendered caches the manifest of each image, since Kustomize is slow.
var rendered = map[string][]byte{}

func installed(t *testing.T, image string) documents {
	t.Helper()
	if rendered[image] == nil {
		manifest, err := install(os.DirFS("../../config"), image)
		if err != nil {
			t.Fatal(err)
		}
		rendered[image] = manifest
	}
	return split(t, rendered[image])
}

func TestImageReachesManagerStoreAndRunner(t *testing.T) {
	for _, image := range []string{"millrace:dev", "registry.example:5000/team/millrace@sha256:" + strings.Repeat("ab", 32)} {
		got := installed(t, image)
		manager := got.manager(t).Spec.Template
		NewWithT(t).Expect([]string{
			manager.Spec.Containers[0].Image,
			manager.Annotations["millrace.dev/runner-image"],
			got.store(t).Spec.Template.Spec.Containers[0].Image,
		}).To(HaveEach(image))
	}
}

func TestManifestsUseTheNamesThatTheCodeDoes(t *testing.T) {
	g := NewWithT(t)
	got := installed(t, "millrace:dev")

	g.Expect(decode[corev1.Service](t, got["Service/millrace"]).Spec.Selector).To(Equal(map[string]string{
		v1alpha1.ComponentLabel: v1alpha1.ComponentManager,
		v1alpha1.LeaderLabel:    "true",
	}))
	g.Expect(got.manager(t).Spec.Template.Labels).To(HaveKeyWithValue(v1alpha1.ComponentLabel, v1alpha1.ComponentManager))

	store := got.store(t).Spec.Template
	g.Expect(store.Labels).To(HaveKeyWithValue(v1alpha1.ComponentLabel, v1alpha1.ComponentStore))
	identity := store.Spec.Volumes[1].Projected.Sources
	g.Expect(identity[0].ServiceAccountToken.Audience).To(Equal(wire.Audience))
	g.Expect(identity[1].ConfigMap.Name).To(Equal(term.CAConfigMap))
	g.Expect(store.Spec.Containers[0].Args).To(ContainElement(HaveSuffix("/" + term.CAKey)))
}

func TestStoreQuotaIsBelowItsVolumeLimit(t *testing.T) {
	g := NewWithT(t)
	pod := installed(t, "millrace:dev").store(t).Spec.Template.Spec
	var flag string
	g.Expect(pod.Containers[0].Args).To(ContainElement(HavePrefix("--quota="), &flag))
	quota := resource.MustParse(strings.TrimPrefix(flag, "--quota="))
	g.Expect(quota.Value()).To(BeNumerically("<", pod.Volumes[0].EmptyDir.SizeLimit.Value()))
}
