package podtemplate

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func templateOf(t *testing.T, job, step string) Template {
	t.Helper()
	jobSpec, stepSpec := parse[v1alpha1.JobSpec](t, job), parse[v1alpha1.Step](t, step)
	template, err := ForStep(jobSpec, stepSpec)
	if err != nil {
		t.Fatal(err)
	}
	same(t, jobSpec, parse[v1alpha1.JobSpec](t, job))
	same(t, stepSpec, parse[v1alpha1.Step](t, step))
	return template
}

func TestAStepIsLaidOverItsJob(t *testing.T) {
	pod := func(spec string) string { return "podTemplate: {spec: {" + spec + "}}" }
	for name, test := range map[string]struct{ job, step, want string }{
		"nothing set": {"", "", "containers: [{name: task}]"},
		"short fields win over the template, and task comes first": {
			"image: job\nresources: {limits: {cpu: 2}}\n" + pod("containers: [{name: side}, {name: task, image: old, workingDir: /w, resources: {limits: {memory: 1Gi}}}]"), "",
			"containers: [{name: task, image: job, workingDir: /w, resources: {limits: {cpu: 2}}}, {name: side}]",
		},
		"a step's resources replace": {
			"{image: job, resources: {limits: {cpu: 2}}}", "{image: step, resources: {requests: {memory: 1Gi}}}",
			"containers: [{name: task, image: step, resources: {requests: {memory: 1Gi}}}]",
		},
		"env keeps the order of first mention": {
			"env: [{name: B, value: job}, {name: A, value: job}]\n" + pod("containers: [{name: task, env: [{name: Z, value: z}, {name: A}]}]"),
			"env: [{name: C, value: $(B)}, {name: B, value: step}]",
			"containers: [{name: task, env: [{name: Z, value: z}, {name: A, value: job}, {name: B, value: step}, {name: C, value: $(B)}]}]",
		},
		"so does env in two templates, where a source replaces a value": {
			pod("containers: [{name: task, env: [{name: A, value: a}, {name: S, value: s}]}]"),
			pod("containers: [{name: task, env: [{name: B, value: $(A)}, {name: S, valueFrom: {secretKeyRef: {key: k}}}]}]"),
			"containers: [{name: task, env: [{name: A, value: a}, {name: S, valueFrom: {secretKeyRef: {key: k}}}, {name: B, value: $(A)}]}]",
		},
		"the Job's init containers run first": {
			pod("initContainers: [{name: first, image: a}]"), pod("initContainers: [{name: second}, {name: first, workingDir: /w}]"),
			"{initContainers: [{name: first, image: a, workingDir: /w}, {name: second}], containers: [{name: task}]}",
		},
		"a template with no containers keeps the Job's": {
			pod("nodeSelector: {a: job, b: job}, containers: [{name: task, workingDir: /w}]"), pod("nodeSelector: {b: step}"),
			"{nodeSelector: {a: job, b: step}, containers: [{name: task, workingDir: /w}]}",
		},
		"a volume has one source": {
			pod("volumes: [{name: v, emptyDir: {}}]"), pod("volumes: [{name: v, hostPath: {path: /h}}]"),
			"{volumes: [{name: v, hostPath: {path: /h}}], containers: [{name: task}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			same(t, templateOf(t, test.job, test.step).Spec, *parse[corev1.PodSpec](t, test.want))
		})
	}
}

func TestHashIgnoresSpelling(t *testing.T) {
	hash := templateOf(t, "{image: i, resources: {limits: {memory: 1Gi}}}", "").Hash()
	same(t, templateOf(t, "podTemplate: {spec: {containers: [{name: task, image: i}]}}", "resources: {limits: {memory: 1024Mi}}").Hash(), hash)
	if templateOf(t, "{image: i, resources: {limits: {memory: 2Gi}}}", "").Hash() == hash {
		t.Error("other resources give the same hash")
	}
}

func TestPersists(t *testing.T) {
	template := templateOf(t, `podTemplate: {spec: {
  volumes: [{name: data, persistentVolumeClaim: {claimName: c}}, {name: tmp, emptyDir: {}}, {name: bare}],
  containers: [{name: task, volumeMounts: [{name: tmp, mountPath: /data/tmp}, {name: data, mountPath: /data/}, {name: bare, mountPath: /bare}]}]}}`, "")
	for path, want := range map[string]bool{"/data": true, "/data/out": true, "/data/tmp2": true, "/data/tmp/out": false, "/database": false, "/bare/out": false} {
		if template.Persists(path) != want {
			t.Errorf("Persists(%s) = %t", path, !want)
		}
	}
}

func TestAStagesPodHasEnoughForEachStep(t *testing.T) {
	for _, test := range []struct{ a, b, want string }{
		{"{}", "{}", "{}"},
		{"{limits: {memory: 1Gi}}", "{limits: {memory: 2Gi, cpu: 1}}", "{limits: {memory: 2Gi, cpu: 1}}"},
		{"{requests: {cpu: 4}}", "{requests: {cpu: 1}, limits: {cpu: 2}}", "{requests: {cpu: 4}, limits: {cpu: 4}}"},
		{"{requests: {cpu: 1}, limits: {cpu: 8}}", "{requests: {cpu: 2}}", "{requests: {cpu: 2}, limits: {cpu: 8}}"},
		// A pod whose request for a device differs from its limit is refused.
		{"{requests: {x.io/gpu: 1}, limits: {x.io/gpu: 1}}", "{limits: {x.io/gpu: 2}}", "{requests: {x.io/gpu: 2}, limits: {x.io/gpu: 2}}"},
		{"{claims: [{name: gpu}]}", "{}", "{claims: [{name: gpu}]}"},
	} {
		spec := "{image: i, steps: [{name: a, resources: " + test.a + "}, {name: b, resources: " + test.b + "}]}"
		job := parse[v1alpha1.JobSpec](t, spec)
		for _, steps := range [][]v1alpha1.StepName{{"a", "b"}, {"b", "a"}} {
			pod, err := ForStage(job, &v1alpha1.StageSpec{Steps: steps})
			same(t, err, nil)
			same(t, pod.Task().Resources, *parse[corev1.ResourceRequirements](t, test.want))
		}
		same(t, job, parse[v1alpha1.JobSpec](t, spec))
	}
}
