package local

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Ending is how the kubelet explains a pod's death.
type Ending int

const (
	// Killed is exit code 137 with no explanation.
	Killed Ending = iota
	// OOMKilled is a kill of the whole container for memory, as under cgroup v2.
	OOMKilled
	// Evicted is an eviction under node pressure.
	Evicted
)

// EndPod kills every process of a running pod at once.
func (c *Cluster) EndPod(pod client.ObjectKey, how Ending) error {
	running, err := c.running(pod)
	if err != nil {
		return err
	}
	c.kubelet.mu.Lock()
	c.kubelet.endings[running.uid] = how
	c.kubelet.mu.Unlock()
	running.kill()
	return nil
}

// FreezePod stops every process of a running pod, so that it falls silent with its connections open.
func (c *Cluster) FreezePod(pod client.ObjectKey) error { return c.signalPod(pod, unix.SIGSTOP) }

// ThawPod undoes FreezePod.
func (c *Cluster) ThawPod(pod client.ObjectKey) error { return c.signalPod(pod, unix.SIGCONT) }

func (c *Cluster) signalPod(pod client.ObjectKey, signal unix.Signal) error {
	running, err := c.running(pod)
	if err == nil {
		running.signalAll(signal)
	}
	return err
}

func (c *Cluster) running(pod client.ObjectKey) (*container, error) {
	running := c.kubelet.container(pod)
	if running == nil || running.exited() {
		return nil, fmt.Errorf("pod %s is not running", pod)
	}
	return running, nil
}

// SetPullable says whether pods that have yet to start can pull an image.
func (c *Cluster) SetPullable(image string, pullable bool) {
	c.kubelet.mu.Lock()
	defer c.kubelet.mu.Unlock()
	c.kubelet.unpullable[image] = !pullable
}

// SetPodsPerNode limits the pods on a node, not counting its store, or lifts the limit if n is 0. The
// scheduler applies the new limit at the next change to a pod or node.
func (c *Cluster) SetPodsPerNode(n int) { c.scheduler.capacity.Store(int64(n)) }

// SetNodeReady cuts a node's kubelet off from the API, or reconnects it. A node that is not ready
// gets no new pods, and its pods are neither updated nor removed. Their processes and the node's
// store keep running; freeze or kill them too to simulate a power cut.
func (c *Cluster) SetNodeReady(ctx context.Context, name string, ready bool) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	patch := client.MergeFrom(node.DeepCopy())
	node.Status.Conditions = nodeConditions(ready)
	return c.Client.Status().Patch(ctx, node, patch)
}

// StopAPIServer begins an outage of the API. The rest of the cluster keeps running.
func (c *Cluster) StopAPIServer() error { return c.plane.StopAPIServer() }

// StartAPIServer ends the outage.
func (c *Cluster) StartAPIServer() error { return c.plane.StartAPIServer() }
