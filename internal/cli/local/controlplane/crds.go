package controlplane

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// crdPollInterval is short because the user is waiting for the cluster.
const crdPollInterval = 20 * time.Millisecond

// installCRDs returns once objects of all the kinds can be created without delay.
func installCRDs(ctx context.Context, restConfig *rest.Config, crds []*apiextensionsv1.CustomResourceDefinition) error {
	c, err := apiextensions.NewForConfig(restConfig)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for _, crd := range crds {
		group.Go(func() error {
			if err := installCRD(ctx, c.CustomResourceDefinitions(), crd); err != nil {
				return fmt.Errorf("installing the CRD %s: %w", crd.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return envtest.WaitForCRDs(restConfig, crds, envtest.CRDInstallOptions{MaxTime: time.Minute, PollInterval: crdPollInterval})
}

// installCRD makes the CRD look an hour old. While one is new, the API server sleeps for two seconds before it creates
// each object, so that other API servers can catch up. Here there are no others.
func installCRD(ctx context.Context, c apiextensions.CustomResourceDefinitionInterface, crd *apiextensionsv1.CustomResourceDefinition) error {
	crd, err := c.Create(ctx, crd, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	changes, err := c.Watch(ctx, metav1.SingleObject(crd.ObjectMeta))
	if err != nil {
		return err
	}
	_, err = watchtools.UntilWithoutRetry(ctx, changes, func(change watch.Event) (bool, error) {
		current, isCRD := change.Object.(*apiextensionsv1.CustomResourceDefinition)
		if !isCRD {
			return false, apierrors.FromObject(change.Object)
		} else if !apihelpers.IsCRDConditionTrue(current, apiextensionsv1.Established) {
			return false, nil
		}
		apihelpers.FindCRDCondition(current, apiextensionsv1.Established).LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
		_, err := c.UpdateStatus(ctx, current, metav1.UpdateOptions{})
		if apierrors.IsConflict(err) { // The watch brings the newer version.
			return false, nil
		}
		return true, err
	})
	return err
}
