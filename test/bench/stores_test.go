//go:build e2e

package bench

import (
	"context"
	"encoding/json"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

// summary is the part of a kubelet's statistics that watchStores reads.
type summary struct {
	Pods []struct {
		PodRef struct{ UID string }
		Memory struct{ RSSBytes float64 }
	}
}

// watchStores samples the stores until the function that it returns is called. That function returns the most
// memory that any store used, apart from the page cache.
func watchStores(ns *harness.Namespace) func() float64 {
	clientset, err := kubernetes.NewForConfig(ns.Config)
	ns.Must(err)
	ctx, stop := context.WithCancel(context.Background())
	var stores corev1.PodList
	ns.Must(ns.Client.List(ctx, &stores, client.MatchingLabels{v1alpha1.ComponentLabel: v1alpha1.ComponentStore}))

	var largest float64
	sample := func(context.Context) (done bool, err error) {
		for _, store := range stores.Items {
			var stats summary
			text, err := clientset.RESTClient().Get().AbsPath("/api/v1/nodes", store.Spec.NodeName, "proxy/stats/summary").DoRaw(context.Background())
			if err == nil {
				err = json.Unmarshal(text, &stats)
			}
			if err != nil {
				return false, err
			}
			for _, pod := range stats.Pods {
				if pod.PodRef.UID == string(store.UID) {
					largest = max(largest, pod.Memory.RSSBytes)
				}
			}
		}
		return ctx.Err() != nil, nil
	}
	var sampling errgroup.Group
	sampling.Go(func() error { return wait.PollUntilContextCancel(context.Background(), 3*time.Second, true, sample) })
	return func() float64 {
		stop()
		ns.Must(sampling.Wait())
		ns.Expect(largest).To(BeNumerically(">", 0), "no kubelet reported a store's memory")
		return largest
	}
}
