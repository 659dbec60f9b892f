package config_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

func jobManifest(name, spec string) string {
	return fmt.Sprintf("{apiVersion: millrace.dev/v1alpha1, kind: Job, metadata: {name: %s}, spec: {%s}}", name, spec)
}

// applyJob is `kubectl apply --server-side`.
func (c cluster) applyJob(t *testing.T, name, spec string) error {
	return send(t, c.RESTClient().Patch(types.ApplyPatchType).AbsPath(jobsPath, name).Param("fieldManager", "test"), jobManifest(name, spec))
}

func plan(t *testing.T, manifests string) error {
	_, err := jobfile.Read(t.Context(), strings.NewReader(manifests))
	return err
}

// withNulls maps the path of each optional field of a schema to the smallest object that has null there.
func withNulls(path string, schema apiextensionsv1.JSONSchemaProps) map[string]string {
	objects := map[string]string{}
	if schema.Items != nil {
		for path, item := range withNulls(path+"[0]", *schema.Items.Schema) {
			objects[path] = "[" + item + "]"
		}
	}
	for name, field := range schema.Properties {
		if nulls.Allowed(name) {
			continue
		}
		values := withNulls(path+"."+name, field)
		if !slices.Contains(schema.Required, name) {
			values[path+"."+name] = "null"
		}
		for at, value := range values {
			if _, named := schema.Properties["name"]; named {
				value += ", name: a"
			}
			objects[at] = fmt.Sprintf("{%s: %s}", name, value)
		}
	}
	return objects
}

func (c cluster) testNulls(t *testing.T) {
	g := NewWithT(t)
	crds, err := config.CRDs()
	g.Expect(err).NotTo(HaveOccurred())
	var job *apiextensionsv1.CustomResourceDefinition
	g.Expect(crds).To(ContainElement(HaveField("Spec.Names.Kind", "Job"), &job))
	specs := withNulls("spec", job.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
	g.Expect(specs).To(And(HaveKey("spec.speculation"), HaveKey("spec.steps[0].write"), HaveKey("spec.steps[0].shuffle.sortBy[0].numeric")))
	for path, spec := range specs {
		spec = spec[1 : len(spec)-1]
		refusal := MatchError(And(ContainSubstring(path+": Unsupported value"), ContainSubstring("or remove it")))
		g.Expect(c.createJob(t, "bare", spec)).To(refusal)
		g.Expect(c.applyJob(t, "bare", spec)).To(refusal)
		g.Expect(plan(t, jobManifest("j", spec))).To(MatchError(ContainSubstring(path + ": has no value; ")))
	}
	g.Expect(c.createJob(t, "item", "steps: [{name: a, items: [x, null]}]")).To(MatchError(ContainSubstring("spec.steps[0].items[1]")))

	const harmless = "parallelism: null, ttlSecondsAfterFinished: null, env: null, resources: null, podTemplate: {metadata: {creationTimestamp: null}}, " +
		"steps: [{name: a, count: 1, env: [{name: A, value: null}]}]"
	g.Expect(c.createJob(t, "created", harmless)).To(Succeed())
	documents, err := jobfile.Read(t.Context(), strings.NewReader(jobManifest("run", harmless)))
	g.Expect(err).NotTo(HaveOccurred())
	documents[0].Object.SetNamespace("default")
	run := client.ApplyConfigurationFromUnstructured(documents[0].Object)
	g.Expect(c.objects.Apply(t.Context(), run, client.FieldOwner("test"))).To(Succeed())
	for _, ttl := range []string{"60", "null"} {
		patch := c.RESTClient().Patch(types.MergePatchType).AbsPath(jobsPath, "created")
		g.Expect(send(t, patch, "spec: {ttlSecondsAfterFinished: "+ttl+"}")).To(Succeed())
	}
}

func (c cluster) testPlanAgrees(t *testing.T) {
	g := NewWithT(t)
	const steps = "steps: [{name: a, count: 1}]"
	// inPlainWords has what plan says in place of the API server's words.
	inPlainWords := map[string]string{
		"cannot unmarshal number": "data.rate: ", `unknown field "dat"`: "dat: unknown field", "Too long": "more than 1 MiB",
	}
	refuses := func(path, manifest, planned, want string) {
		g.Expect(send(t, c.RESTClient().Post().AbsPath(path), manifest)).To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("protobuf")))))
		g.Expect(plan(t, planned)).To(MatchError(ContainSubstring(cmp.Or(inPlainWords[want], want))))
	}
	const batch = "stream: s, streamUID: u, serial: 1, number: 0, revision: '0123456789abcdef', time: '2027-01-01T00:00:00Z'"
	for field, spec := range map[string]string{
		"at most 512 KiB":   steps + ", files: {a: a, b: " + strings.Repeat("b", 512<<10) + "}",
		"a relative path":   steps + ", files: {../up.py: a}",
		"timeout":           "steps: [{name: a, count: 1, timeout: 10 minutes}]",
		"168h":              "steps: [{name: a, count: 1, cache: {ttl: 7d}}]",
		"heartbeatTimeout":  steps + ", heartbeatTimeout: '30'",
		"localityWait":      steps + ", localityWait: soon",
		"tasksPerPod":       steps + ", tasksPerPod: 3000000000",
		"maxFailedTasks":    "steps: [{name: a, count: 1, maxFailedTasks: 3000000000}]",
		"port":              steps + ", podTemplate: {spec: {containers: [{name: task, livenessProbe: {tcpSocket: {port: 3000000000}}}]}}",
		"creationTimestamp": steps + ", podTemplate: {metadata: {creationTimestamp: '2027-01-01t00:00:00z'}}",
		"batch.started":     steps + ", batch: {" + batch + ", started: '2027-01-01T00:00:00Z'}",
		"limits.cpu":        steps + ", resources: {limits: {cpu: '1e999'}}",
		"volumes[0].name":   steps + ", podTemplate: {spec: {volumes: [{emptyDir: {}}]}}",
		"joinKeys":          "steps: [{name: a, from: [b], shuffle: {key: [2]}, join: [c]}]",
	} {
		manifest := jobManifest("bad", spec)
		refuses(jobsPath, manifest, manifest, field)
	}

	for fields, want := range map[string]string{
		"every: 1d":                   "24h",
		"every: -1s":                  "such as 1s, 10m or 24h",
		"every: 1s, checkpoint: here": "must be pvc://CLAIM/FOLDER",
		"schedule: '@daily', startTime: '2027-01-01t00:00:00z'":      "spec.startTime",
		"schedule: '@daily', startTime: '2027-01-01T00:00:00+99:99'": "spec.startTime",
		"schedule: '@daily', startTime: '2027-01-01T00:00:00x5Z'":    "spec.startTime",
	} {
		manifest := fmt.Sprintf("{apiVersion: millrace.dev/v1alpha1, kind: Stream, metadata: {name: bad}, spec: {%s, job: {%s}}}", fields, steps)
		refuses(strings.TrimSuffix(jobsPath, "jobs")+"streams", manifest, manifest, want)
	}

	const corePath = "/api/v1/namespaces/default/"
	for rest, want := range map[string]string{
		"metadata: {name: m}, data: {rate: 2}":                                  "cannot unmarshal number",
		"metadata: {name: m}, dat: {a: b}":                                      `unknown field "dat"`,
		"metadata: {name: M}":                                                   "metadata.name",
		"metadata: {name: m}, data: {'a b': YQ==}":                              "a valid config key",
		"metadata: {name: m}, data: {a: " + strings.Repeat("A", 1400<<10) + "}": "Too long",
	} {
		for kind, resource := range map[string]string{"ConfigMap": "configmaps", "Secret": "secrets"} {
			manifest := fmt.Sprintf("{apiVersion: v1, kind: %s, %s}", kind, rest)
			refuses(corePath+resource, manifest, manifest+"\n---\n"+jobManifest("j", steps), want)
		}
	}
	g.Expect(c.objects.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "default"}})).To(Succeed())
	for _, test := range []struct{ meta, spec, task, want string }{
		{meta: "labels: {team: 'a b'}", want: "metadata.labels"},
		{meta: "annotations: {'a b': c}", want: "metadata.annotations"},
		{spec: "nodeSelector: {disk: 'a b'}", want: "nodeSelector"},
		{task: "env: [{name: A=B}]", want: "a valid environment variable name"},
		{task: "env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", want: "valueFrom"},
		{task: "resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}", want: "resources.requests"},
	} {
		pod := fmt.Sprintf("metadata: {name: p, %s}, spec: {containers: [{name: task, image: x, %s}], %s}", test.meta, test.task, test.spec)
		refuses(corePath+"pods", "{apiVersion: v1, kind: Pod, "+pod+"}", jobManifest("j", steps+", podTemplate: {"+pod+"}"), test.want)
	}
}
