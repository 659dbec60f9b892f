package podspec

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestConfigurationLeavesOutWhatDiffersByPod(t *testing.T) {
	g := NewWithT(t)
	found := Configuration(paramsFor(t, `
env:
- {name: LITERAL, value: a}
- {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: RATE, valueFrom: {configMapKeyRef: {name: m, key: k}}}
- {name: WORD, valueFrom: {secretKeyRef: {name: s, key: k}}}
podTemplate:
  spec:
    volumes:
    - {name: map, configMap: {name: m}}
    - {name: secret, secret: {secretName: s}}
    - {name: work, emptyDir: {}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
    - {name: mixed, projected: {sources: [{secret: {name: s}}, {serviceAccountToken: {path: id/token}}, {downwardAPI: {items: [{path: pod}]}}]}}
    containers:
    - name: task
      volumeMounts:
      - {name: map, mountPath: /map/}
      - {name: work, mountPath: /map/work}
      - {name: secret, mountPath: /etc/word, subPath: word}
      - {name: token, mountPath: /token}
      - {name: mixed, mountPath: /mixed}
      - {name: mixed, mountPath: /id, subPath: id}
      - {name: mixed, mountPath: /pod, subPath: pod}`).Kind.Template)
	g.Expect(found.GetVariables()).To(Equal([]string{"RATE", "WORD"}))
	skipped := map[string][]string{}
	for _, mount := range found.GetMounts() {
		skipped[mount.GetPath()] = mount.GetSkipped()
	}
	g.Expect(skipped).To(Equal(map[string][]string{"/map": {"work"}, "/etc/word": nil, "/mixed": {"id/token", "pod"}, "/id": {"token"}}))

	g.Expect(Configuration(paramsFor(t, "env: [{name: LITERAL, value: a}]").Kind.Template)).To(BeNil())
}

func TestEnvFromIsRepeatedUnderAPrefix(t *testing.T) {
	g := NewWithT(t)
	params := paramsFor(t, "podTemplate: {spec: {containers: [{name: task, envFrom: [{prefix: DB_, secretRef: {name: s}}]}]}}")
	g.Expect(Configuration(params.Kind.Template)).NotTo(BeNil())
	g.Expect(settings.Build(params).Spec.Containers[0].EnvFrom).To(HaveExactElements(
		HaveField("Prefix", "DB_"), And(HaveField("Prefix", wire.EnvFromPrefix+"0_"), HaveField("SecretRef.Name", "s"))))
}
