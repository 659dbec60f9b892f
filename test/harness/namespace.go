package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/cli/local"
)

// Namespace is one test's part of a cluster, with the claim "data". Its methods fail the test on an
// error, and its Eventually waits up to Timeout.
type Namespace struct {
	*gomega.WithT
	*Cluster
	Name string
	// Dir is this machine's view of the claim.
	Dir string

	t testing.TB
	// keepIfIdle leaves the namespace to end with its cluster unless a Job is still at work there.
	// Deleting every namespace would take about a tenth of a suite's CPU time.
	keepIfIdle bool
}

// New marks a test as parallel and gives it a fresh namespace of the shared cluster.
func New(t *testing.T) *Namespace {
	t.Helper()
	t.Parallel()
	sharing <- struct{}{}
	t.Cleanup(func() { <-sharing })
	ns := shared.Namespace(t)
	ns.SetDefaultEventuallyPollingInterval(sharedPollInterval)
	ns.keepIfIdle = shared.Local != nil
	return ns
}

// Alone is New for a test that runs while no other does. The test may break the cluster, but must repair it.
func Alone(t *testing.T) *Namespace {
	t.Helper()
	return shared.Namespace(t)
}

// Namespace makes a namespace that lasts as long as the test. A test that fails prints what is in it.
func (c *Cluster) Namespace(t testing.TB) *Namespace {
	t.Helper()
	ns := &Namespace{WithT: gomega.NewWithT(t), Cluster: c, t: t}
	ns.SetDefaultEventuallyTimeout(Timeout)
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
		if !ns.keepIfIdle || !ns.idle(ctx) {
			ns.Must(client.IgnoreNotFound(c.Client.Delete(ctx, object)))
		}
		// This user may be unable to remove files that a container wrote as root.
		_ = os.RemoveAll(ns.Dir)
	})
	ns.AddClaim("data")
	// Pods are refused until a controller has created the default ServiceAccount.
	ns.Eventually(func() error {
		return c.Client.Get(t.Context(), ns.Key("default"), &corev1.ServiceAccount{})
	}).Should(gomega.Succeed())
	return ns
}

// For returns the same namespace for a subtest, which it then fails in the place of its own test.
func (ns *Namespace) For(t testing.TB) *Namespace {
	lent := *ns
	lent.t, lent.WithT = t, gomega.NewWithT(t)
	lent.SetDefaultEventuallyTimeout(Timeout)
	lent.SetDefaultEventuallyPollingInterval(pollInterval)
	return &lent
}

func (ns *Namespace) idle(ctx context.Context) bool {
	var jobs v1alpha1.JobList
	var streams v1alpha1.StreamList
	ns.Must(errors.Join(ns.Client.List(ctx, &jobs, client.InNamespace(ns.Name)), ns.Client.List(ctx, &streams, client.InNamespace(ns.Name))))
	return len(streams.Items) == 0 && !slices.ContainsFunc(jobs.Items, func(job v1alpha1.Job) bool { return !job.Status.Phase.Finished() || job.Status.HoldsOutput })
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

// Image returns what stands for Debian, Busybox or Python on this cluster.
func (c *Cluster) Image(name string) string { return cmp.Or(c.images[name], name) }

// AddClaim adds another claim for the namespace's folder. The claim is ReadWriteMany unless modes say otherwise.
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

// Create creates an object in the namespace. A cluster-scoped object is deleted when the test ends.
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

// Patch applies a JSON merge patch, which is formatted as by fmt.Sprintf.
func (ns *Namespace) Patch(object client.Object, format string, args ...any) {
	ns.t.Helper()
	ns.Must(ns.Client.Patch(ns.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// Label sets a label on the namespace itself.
func (ns *Namespace) Label(key, value string) {
	ns.t.Helper()
	ns.Patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}}, `{"metadata": {"labels": {%q: %q}}}`, key, value)
}

// AwaitGone waits until an object no longer exists.
func (ns *Namespace) AwaitGone(object client.Object) {
	ns.t.Helper()
	ns.Eventually(func() error {
		return ns.Client.Get(ns.t.Context(), client.ObjectKeyFromObject(object), object)
	}).Should(gomega.MatchError(apierrors.IsNotFound, "IsNotFound"))
}

// Events returns the namespace's Events, each as "OBJECT: REASON: MESSAGE".
func (ns *Namespace) Events() (lines []string, err error) {
	var events corev1.EventList
	err = ns.Client.List(context.Background(), &events, client.InNamespace(ns.Name))
	for _, event := range events.Items {
		lines = append(lines, event.InvolvedObject.Name+": "+event.Reason+": "+event.Message)
	}
	return lines, err
}

// NoImage is a line of a spec that keeps Manifest from giving the Job an image.
const NoImage = "# no image\n"

func needsImage(spec string) bool {
	return !strings.Contains("\n"+spec, "\nimage:") && !strings.Contains(spec, NoImage)
}

// Manifest makes a Job's manifest from its name and its spec in YAML. The image is Debian unless the spec says otherwise.
func Manifest(name, spec string) string {
	if needsImage(spec) {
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
			job = ns.Job(object)
		}
	}
	return job, nil
}

// Job returns the handle of a Job that the test has created.
func (ns *Namespace) Job(created metav1.Object) *Job {
	return &Job{Name: created.GetName(), UID: created.GetUID(), ns: ns}
}

// WithImages puts this cluster's images in a manifest.
func (c *Cluster) WithImages(manifest string) string {
	return strings.NewReplacer(Debian, c.Image(Debian), Busybox, c.Image(Busybox), Python, c.Image(Python)).Replace(manifest)
}

func (ns *Namespace) describe(ctx context.Context) string {
	var jobs v1alpha1.JobList
	var streams v1alpha1.StreamList
	var stages v1alpha1.StageList
	var taskSets v1alpha1.TaskSetList
	var pods corev1.PodList
	for _, list := range []client.ObjectList{&streams, &jobs, &stages, &taskSets, &pods} {
		if err := ns.Client.List(ctx, list, client.InNamespace(ns.Name)); err != nil {
			return err.Error()
		}
	}
	lines := []string{"namespace " + ns.Name}
	addf := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, stream := range streams.Items {
		stream.Status.Conditions, stream.Status.Recent = nil, nil
		status, _ := yaml.Marshal(stream.Status)
		addf("stream %s:\n%s", stream.Name, status)
	}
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
	events, err := ns.Events()
	if err != nil {
		return err.Error()
	}
	for _, event := range events {
		addf("event %s", event)
	}
	return strings.Join(append(lines, ns.describePods(ns.Name)), "\n")
}
