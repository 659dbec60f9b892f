package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/cli/local"
)

// Namespace is one test's part of a cluster, with the claim "data". Its methods fail the test on an
// error, and its Eventually waits up to Patience.
type Namespace struct {
	*gomega.WithT
	*Cluster
	Name string
	// Dir is this machine's view of the claim.
	Dir string

	t testing.TB
}

// New marks a test as parallel and gives it a fresh namespace of the shared cluster.
func New(t *testing.T) *Namespace {
	t.Helper()
	t.Parallel()
	return shared.Namespace(t)
}

// Alone is New for a test that runs while no other does. It may break the cluster, if it mends it again.
func Alone(t *testing.T) *Namespace {
	t.Helper()
	return shared.Namespace(t)
}

// Namespace makes a namespace that lasts as long as the test. A test that fails prints what is in it.
func (c *Cluster) Namespace(t testing.TB) *Namespace {
	t.Helper()
	ns := &Namespace{WithT: gomega.NewWithT(t), Cluster: c, t: t}
	ns.SetDefaultEventuallyTimeout(Patience)
	ns.SetDefaultEventuallyPollingInterval(pollInterval)

	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "millrace-test-"}}
	ns.Must(c.Client.Create(t.Context(), object))
	ns.Name, ns.Dir = object.Name, filepath.Join(c.hostData, object.Name)
	ns.mkdir(ns.Dir)
	t.Cleanup(func() {
		ctx := context.Background()
		if t.Failed() {
			t.Log(ns.describe(ctx))
		}
		ns.Must(client.IgnoreNotFound(c.Client.Delete(ctx, object)))
		// What root wrote in a container may not be ours to remove.
		_ = os.RemoveAll(ns.Dir)
	})
	ns.AddClaim("data")
	ns.Eventually(func() error {
		return c.Client.Get(t.Context(), ns.Key("default"), &corev1.ServiceAccount{})
	}).Should(gomega.Succeed())
	return ns
}

// Must fails the test on an error.
func (ns *Namespace) Must(err error) {
	ns.t.Helper()
	if err != nil {
		ns.t.Fatal(err)
	}
}

// Key names an object of the namespace.
func (ns *Namespace) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: ns.Name, Name: name}
}

// Image returns what stands for Debian or Busybox on this cluster.
func (c *Cluster) Image(name string) string { return cmp.Or(c.images[name], name) }

// AddClaim adds another name for the same folder. It is ReadWriteMany unless modes say otherwise.
func (ns *Namespace) AddClaim(name string, modes ...corev1.PersistentVolumeAccessMode) {
	ns.t.Helper()
	ns.AddClaimOf(name, ns, modes...)
}

// AddClaimOf is AddClaim for the folder of any namespace.
func (ns *Namespace) AddClaimOf(name string, owner *Namespace, modes ...corev1.PersistentVolumeAccessMode) {
	ns.t.Helper()
	volume, claim := local.HostClaim(ns.Key(name), filepath.Join(ns.nodeData, owner.Name))
	if len(modes) > 0 {
		volume.Spec.AccessModes, claim.Spec.AccessModes = modes, modes
	}
	ns.Create(volume)
	ns.Create(claim)
}

// Create creates an object in the namespace, or, if its kind has none, until the test ends.
func (ns *Namespace) Create(object client.Object) {
	ns.t.Helper()
	ns.Must(ns.create(object))
}

func (ns *Namespace) create(object client.Object) error {
	namespaced, err := ns.Client.IsObjectNamespaced(object)
	if err != nil {
		return err
	}
	if namespaced {
		object.SetNamespace(ns.Name)
	}
	if err := ns.Client.Create(ns.t.Context(), object, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		return err
	}
	if !namespaced {
		ns.t.Cleanup(func() { ns.Must(client.IgnoreNotFound(ns.Client.Delete(context.Background(), object))) })
	}
	return nil
}

// Manifest makes a Job's manifest of its name and its spec in YAML. The image is Debian unless the spec says otherwise.
func Manifest(name, spec string) string {
	if !strings.Contains("\n"+spec, "\nimage:") {
		spec = "image: " + Debian + "\n" + spec
	}
	return fmt.Sprintf("apiVersion: %s\nkind: Job\nmetadata: {name: %s}\nspec:\n  %s\n",
		v1alpha1.GroupVersion, name, strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  "))
}

// Start creates a Job named "job" from its spec in YAML.
func (ns *Namespace) Start(spec string) *Job {
	ns.t.Helper()
	return ns.Apply(Manifest("job", spec))
}

// Apply creates the objects of a manifest, and returns the last Job among them.
func (ns *Namespace) Apply(manifest string) *Job {
	ns.t.Helper()
	job, err := ns.TryApply(manifest)
	ns.Must(err)
	return job
}

// TryApply is Apply, but returns the API server's refusal.
func (ns *Namespace) TryApply(manifest string) (job *Job, err error) {
	ns.t.Helper()
	objects, err := jobfile.Objects(strings.NewReader(ns.WithImages(manifest)))
	ns.Must(err)
	for _, object := range objects {
		if err := ns.create(object); err != nil {
			return nil, err
		}
		if object.GroupVersionKind() == v1alpha1.GroupVersion.WithKind("Job") {
			job = &Job{Name: object.GetName(), UID: object.GetUID(), ns: ns}
		}
	}
	return job, nil
}

// WithImages puts this cluster's images in a manifest.
func (c *Cluster) WithImages(manifest string) string {
	return strings.NewReplacer(Debian, c.Image(Debian), Busybox, c.Image(Busybox)).Replace(manifest)
}

func (ns *Namespace) describe(ctx context.Context) string {
	var jobs v1alpha1.JobList
	var stages v1alpha1.StageList
	var taskSets v1alpha1.TaskSetList
	var pods corev1.PodList
	var events corev1.EventList
	for _, list := range []client.ObjectList{&jobs, &stages, &taskSets, &pods, &events} {
		if err := ns.Client.List(ctx, list, client.InNamespace(ns.Name)); err != nil {
			return err.Error()
		}
	}
	lines := []string{"namespace " + ns.Name}
	addf := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, job := range jobs.Items {
		job.Status.Conditions, job.Status.Results = nil, nil
		status, _ := yaml.Marshal(job.Status)
		addf("job %s:\n%s", job.Name, status)
	}
	for _, stage := range stages.Items {
		addf("stage %s: %s %s %s", stage.Name, stage.Status.Phase, stage.Status.Progress, stage.Status.Message)
	}
	for _, set := range taskSets.Items {
		addf("taskset %s: %s %s %s, %d launched %s", set.Name, set.Spec.Kind, set.Status.Phase, set.Status.Progress, set.Status.Launched, set.Spec.Why)
	}
	for _, pod := range pods.Items {
		addf("pod %s: %s on %s", pod.Name, pod.Status.Phase, pod.Spec.NodeName)
	}
	for _, event := range events.Items {
		addf("event %s %s: %s", event.InvolvedObject.Name, event.Reason, event.Message)
	}
	return strings.Join(append(lines, ns.describePods(ns.Name)), "\n")
}
