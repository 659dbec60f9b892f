package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/controllers"
)

// NewClient returns an uncached client for the kinds of Kubernetes and of Millrace.
func NewClient(restConfig *rest.Config) (client.WithWatch, error) {
	return client.NewWithWatch(restConfig, client.Options{Scheme: controllers.NewScheme()})
}

// InstallRBAC creates Millrace's service accounts, roles and bindings, and their namespace unless it exists.
func (p *Plane) InstallRBAC(ctx context.Context) error {
	objects, err := config.RBAC()
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: config.Namespace}}
	if err := p.Client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	for _, object := range objects {
		if err := p.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// ManagerConfig returns a new configuration with only the rights that InstallRBAC gives the manager.
func (p *Plane) ManagerConfig() *rest.Config {
	restConfig := rest.CopyConfig(p.Config)
	restConfig.Impersonate.UserName = "system:serviceaccount:" + config.Namespace + ":" + config.ManagerServiceAccount
	return restConfig
}
