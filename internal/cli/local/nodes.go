package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Nodes returns the nodes' names.
func (c *Cluster) Nodes() []string {
	names := make([]string, c.options.Nodes)
	for i := range names {
		names[i] = fmt.Sprintf("node%d", i+1)
	}
	return names
}

func (c *Cluster) createNodes(ctx context.Context) error {
	for _, name := range c.Nodes() {
		if err := c.Client.Create(ctx, &corev1.Node{
			// Task pods select Linux, so a node says that it is on any host.
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				corev1.LabelHostname: name, corev1.LabelOSStable: string(corev1.Linux), corev1.LabelArchStable: runtime.GOARCH,
			}},
			Status: corev1.NodeStatus{
				Capacity:   nodeResources(),
				Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback}},
				Conditions: nodeConditions(true),
			},
		}); err != nil {
			return err
		}
	}
	return nil
}

func nodeConditions(ready bool) []corev1.NodeCondition {
	condition := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now()}
	if !ready {
		condition.Status, condition.Reason = corev1.ConditionUnknown, "NodeStatusUnknown"
	}
	return []corev1.NodeCondition{condition}
}

// startNodes starts the stand-ins for the scheduler, the kubelets and the controller manager.
func (c *Cluster) startNodes(ctx context.Context) error {
	manager, err := ctrl.NewManager(c.Config, ctrl.Options{
		Scheme:  c.Client.Scheme(),
		Logger:  c.options.Log.WithName("nodes"),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	c.kubelet = &kubelet{
		client:     manager.GetClient(),
		reader:     c.Client,
		dir:        c.dir,
		runner:     c.options.Runner,
		output:     c.options.PodOutput,
		containers: map[client.ObjectKey]*container{},
		endings:    map[types.UID]Ending{},
		unpullable: map[string]bool{},
	}
	c.scheduler = &scheduler{client: manager.GetClient()}
	c.controllers = &controllerManager{client: c.Client, claims: c.options.Claims}
	if err := errors.Join(c.kubelet.setup(manager), c.scheduler.setup(manager), c.controllers.setup(manager)); err != nil {
		return err
	}
	stop := c.background("nodes", manager.Start)
	c.undo = append(c.undo, func() error {
		stop()
		c.kubelet.killAll()
		return nil
	})
	return c.CreateNamespace(ctx, metav1.NamespaceDefault)
}

// CreateNamespace returns once a namespace exists and is ready for pods, with its ServiceAccount and claims.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	if err := c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return c.controllers.provision(ctx, name)
}
