package local

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func controllerOptions(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		SkipNameValidation:      new(true),
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](5*time.Millisecond, time.Second),
	}
}

// controllerManager stands in for the parts of kube-controller-manager that Jobs depend on.
type controllerManager struct {
	// client is uncached.
	client client.Client
	claims map[string]string
}

func (m *controllerManager) setup(manager ctrl.Manager) error {
	return errors.Join(
		ctrl.NewControllerManagedBy(manager).Named("local-namespaces").WithOptions(controllerOptions(2)).
			For(&corev1.Namespace{}).Complete(reconcile.AsReconciler(manager.GetClient(), namespaceController{m})),
		ctrl.NewControllerManagedBy(manager).Named("local-claims").WithOptions(controllerOptions(2)).
			For(&corev1.PersistentVolumeClaim{}).Complete(reconcile.AsReconciler(manager.GetClient(), claimBinder{m})))
}

type namespaceController struct{ *controllerManager }

// Reconcile provisions a namespace, or empties one that is being deleted.
func (m namespaceController) Reconcile(ctx context.Context, namespace *corev1.Namespace) (ctrl.Result, error) {
	if namespace.DeletionTimestamp == nil {
		return ctrl.Result{}, m.provision(ctx, namespace.Name)
	}
	in := client.InNamespace(namespace.Name)
	for _, kind := range []client.Object{
		&v1alpha1.Stream{}, &v1alpha1.Job{}, &v1alpha1.Stage{}, &v1alpha1.TaskSet{}, &v1alpha1.Cache{}, &v1alpha1.LogTicket{}, &v1alpha1.DebugTicket{}, &corev1.Pod{},
		&corev1.PersistentVolumeClaim{}, &corev1.ServiceAccount{}, &corev1.Secret{}, &corev1.ConfigMap{},
	} {
		if err := m.client.DeleteAllOf(ctx, kind, in); err != nil {
			return ctrl.Result{}, err
		}
	}
	var streams v1alpha1.StreamList
	var jobs v1alpha1.JobList
	var pods corev1.PodList
	if err := errors.Join(m.client.List(ctx, &streams, in), m.client.List(ctx, &jobs, in), m.client.List(ctx, &pods, in)); err != nil {
		return ctrl.Result{}, err
	}
	if len(streams.Items)+len(jobs.Items)+len(pods.Items) > 0 {
		return ctrl.Result{RequeueAfter: retryInterval}, nil
	}
	namespace.Spec.Finalizers = nil
	return ctrl.Result{}, client.IgnoreNotFound(m.client.SubResource("finalize").Update(ctx, namespace))
}

// provision gives a namespace its default ServiceAccount and the cluster's claims.
func (m *controllerManager) provision(ctx context.Context, namespace string) error {
	objects := []client.Object{&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}}
	for _, name := range slices.Sorted(maps.Keys(m.claims)) {
		volume, claim := HostClaim(client.ObjectKey{Namespace: namespace, Name: name}, m.claims[name])
		objects = append(objects, volume, claim)
	}
	for _, object := range objects {
		if err := m.client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

type claimBinder struct{ *controllerManager }

// Reconcile binds a claim to the volume that it names.
func (m claimBinder) Reconcile(ctx context.Context, claim *corev1.PersistentVolumeClaim) (ctrl.Result, error) {
	if claim.Spec.VolumeName == "" || claim.Status.Phase == corev1.ClaimBound {
		return ctrl.Result{}, nil
	}
	var volume corev1.PersistentVolume
	if err := m.client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &volume); err != nil {
		return ctrl.Result{}, err
	}
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: volume.Spec.AccessModes, Capacity: volume.Spec.Capacity}
	return ctrl.Result{}, m.client.Status().Update(ctx, claim)
}

// HostClaim returns a ReadWriteMany claim and its volume, for a folder that every node sees.
func HostClaim(key client.ObjectKey, dir string) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Ti")}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: key.Namespace + "." + key.Name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            modes,
			Capacity:               size,
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}},
		},
	}
	return volume, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      modes,
			Resources:        corev1.VolumeResourceRequirements{Requests: size},
			StorageClassName: new(""),
			VolumeName:       volume.Name,
		},
	}
}
