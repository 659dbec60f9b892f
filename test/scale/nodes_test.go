package scale

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// fakeNodes stands in for kube-scheduler, the kubelets and the runners. Its tasks take no time.
type fakeNodes struct {
	// Tasks do not end while gate is locked.
	gate                               sync.RWMutex
	pods, launches, orderBytes, placed atomic.Int64
}

func (c *cluster) watchPods() {
	informer, err := c.cache.GetInformer(c.ctx, &corev1.Pod{})
	c.check(err)
	stops := map[types.UID]context.CancelFunc{}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) {
			pod := object.(*corev1.Pod).DeepCopy()
			ctx, stop := context.WithCancel(c.ctx)
			stops[pod.UID] = stop
			c.pods.Add(1)
			c.background(func(context.Context) error { return c.runUntilDeleted(ctx, pod) })
		},
		UpdateFunc: func(_, object any) {
			if pod := object.(*corev1.Pod); pod.DeletionTimestamp != nil {
				stops[pod.UID]()
			}
		},
		DeleteFunc: func(object any) {
			if pod, ok := object.(*corev1.Pod); ok {
				stops[pod.UID]()
			}
		},
	})
	c.check(err)
}

// runUntilDeleted runs a pod until ctx ends, and then removes it as a kubelet would.
func (c *cluster) runUntilDeleted(ctx context.Context, pod *corev1.Pod) error {
	defer c.pods.Add(-1)
	binding := &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: nodeName(int(c.placed.Add(1)))}}
	err := c.client.SubResource("binding").Create(ctx, pod, binding)
	if err == nil {
		err = c.runPod(ctx, pod)
	}
	select {
	case <-ctx.Done(): // A pod that is deleted as it starts makes those requests fail.
		return client.IgnoreNotFound(c.client.Delete(c.ctx, pod, client.GracePeriodSeconds(0)))
	case <-time.After(time.Minute):
		return err
	}
}

func (c *cluster) runPod(ctx context.Context, pod *corev1.Pod) error {
	tokenFile, err := c.markRunning(ctx, pod)
	if err != nil {
		return err
	}
	toOperator, err := link.New(link.Config{Address: c.operator, CA: c.ca, TokenFile: tokenFile})
	if err == nil {
		toOperator.Maintain(ctx, c.serve, func(error) {})
	}
	return err
}

// markRunning reports a pod as running, and returns the file that holds its token.
func (c *cluster) markRunning(ctx context.Context, pod *corev1.Pod) (tokenFile string, err error) {
	before, now, container := pod.DeepCopy(), metav1.Now(), pod.Spec.Containers[0]
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: container.Name, Image: container.Image, ImageID: container.Image,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
	}}
	if err := c.client.Status().Patch(ctx, pod, client.MergeFrom(before)); err != nil {
		return "", err
	}
	tokenFile = filepath.Join(c.dir, string(pod.UID))
	return tokenFile, local.WriteToken(ctx, c.client, pod, wire.Audience, time.Hour, tokenFile)
}

// serve plays a runner's side of one stream.
func (f *fakeNodes) serve(ctx context.Context, operator wire.DispatchClient) error {
	stream, err := operator.Run(ctx)
	if err != nil {
		return err
	}
	var sending sync.Mutex
	send := func(report *wire.RunnerReport) {
		sending.Lock()
		defer sending.Unlock()
		_ = stream.Send(report) // Recv reports a broken stream.
	}
	send(&wire.RunnerReport{Report: &wire.RunnerReport_Hello{Hello: &wire.RunnerHello{Revision: wire.Revision}}})
	go func() {
		for beat := time.Tick(wire.HeartbeatInterval); ctx.Err() == nil; <-beat {
			send(&wire.RunnerReport{Report: &wire.RunnerReport_Heartbeat{Heartbeat: &wire.RunnerHeartbeat{}}})
		}
	}()
	for {
		order, err := stream.Recv()
		if err != nil {
			return err
		}
		f.orderBytes.Add(int64(proto.Size(order)))
		tasks := order.GetStandbys().GetTasks()
		if task := order.GetLaunch(); task != nil {
			tasks = append(tasks, task)
		}
		if len(tasks) > 0 {
			f.launches.Add(int64(len(tasks)))
			f.gate.RLock()
			send(successes(tasks))
			f.gate.RUnlock()
		}
	}
}

func successes(tasks []*wire.Task) *wire.RunnerReport {
	const size = 1 << 20
	results := &wire.Results{}
	for _, task := range tasks {
		results.Results = append(results.Results, &wire.Result{
			Progress: &wire.Progress{
				AttemptId: task.GetAttemptId(), Work: task.GetWork(), Index: task.GetIndex(), Attempt: task.GetAttempt(), OutputBytes: size,
			},
			Store: task.GetStore().GetId(),
			Block: &wire.Block{Index: task.GetIndex(), Digest: uint64(task.GetIndex()), Bytes: size, Records: 1},
		})
	}
	return &wire.RunnerReport{Report: &wire.RunnerReport_Results{Results: results}}
}
