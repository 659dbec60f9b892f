package controllers

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// rememberedWrites covers the moment that the cache takes to show a write.
const rememberedWrites = 1024

// managerClient is the Client of a real operator. A reconciler often runs again before the cache shows its last write, and
// decides on the same write again. The API server would refuse that, at nearly the cost of accepting it, so it is not sent.
type managerClient struct {
	client.Client
	// replaced has the versions of objects that this client's writes have put an end to.
	replaced *lru.Cache
}

type objectVersion struct {
	uid             types.UID
	resourceVersion string
}

func newManagerClient(c client.Client) managerClient {
	return managerClient{Client: c, replaced: lru.New(rememberedWrites)}
}

// UpdateStatus implements Client.
func (c managerClient) UpdateStatus(ctx context.Context, object client.Object) error {
	before := objectVersion{object.GetUID(), object.GetResourceVersion()}
	if _, stale := c.replaced.Get(before); stale {
		return apierrors.NewConflict(schema.GroupResource{}, object.GetName(), errors.New("the cache has yet to show an earlier write"))
	}
	err := c.Status().Update(ctx, object)
	if err == nil && object.GetResourceVersion() != before.resourceVersion { // A write that changes nothing keeps the version.
		c.replaced.Add(before, nil)
	}
	return err
}
