package local

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"
)

func TestEnvironment(t *testing.T) {
	g := NewWithT(t)
	named := metav1.ObjectMeta{Namespace: "ns", Name: "it", Labels: map[string]string{"a/b": "label"}}
	reader := fake.NewClientBuilder().WithObjects(
		&corev1.Secret{ObjectMeta: named, Data: map[string][]byte{"KEY": []byte("$(SECRET)")}},
		&corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"KEY": "map", "LOST": "map"}},
	).Build()
	resolve := func(container string) (map[string]string, error) {
		pod := &corev1.Pod{ObjectMeta: named, Spec: corev1.PodSpec{NodeName: "node1", Containers: []corev1.Container{{Name: "sidecar"}, {Name: "task"}}}}
		g.Expect(yaml.UnmarshalStrict([]byte(container), &pod.Spec.Containers[1])).To(Succeed())
		return environment{reader: reader, pod: pod}.resolve(t.Context())
	}

	g.Expect(resolve(`
resources: {limits: {memory: 1Gi}, requests: {cpu: 1500m}}
envFrom: [{configMapRef: {name: it}}, {secretRef: {name: it}, prefix: S_}, {secretRef: {name: absent, optional: true}}]
env:
- {name: LOST, value: "$(KEY) $$(KEY) $(LATER) $KEY $("}
- {name: LATER, valueFrom: {secretKeyRef: {name: it, key: KEY}}}
- {name: UNSET, valueFrom: {configMapKeyRef: {name: it, key: absent, optional: true}}}
- {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
- {name: LABEL, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a/b']"}}}
- {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
- {name: CPU, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}
`)).To(Equal(map[string]string{
		"KEY": "map", "S_KEY": "$(SECRET)", "LOST": "map $(KEY) $(LATER) $KEY $(", "LATER": "$(SECRET)",
		"NODE": "node1", "LABEL": "label", "MEMORY": "1024", "CPU": "2",
	}))

	_, err := resolve(`env: [{name: A, valueFrom: {secretKeyRef: {name: it, key: absent}}}]`)
	g.Expect(err).To(MatchError("couldn't find key absent in Secret ns/it"))
	_, err = resolve(`envFrom: [{configMapRef: {name: absent}}]`)
	g.Expect(err).To(MatchError(`configmap "absent" not found`))
}
