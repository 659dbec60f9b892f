package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	podPollInterval = 250 * time.Millisecond
	removalTimeout  = 10 * time.Second
)

// replaySecret returns the Secret that gives a debug pod its task. The Job owns the Secret, so that it is deleted
// even if the CLI is cut off.
func replaySecret(job *v1alpha1.Job, order []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: job.Namespace, Name: job.Name + "-debug-" + rand.String(5),
			Labels:          map[string]string{v1alpha1.ComponentLabel: v1alpha1.ComponentDebug},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Job", Name: job.Name, UID: job.UID}},
		},
		Immutable: new(true),
		Data:      map[string][]byte{podspec.ReplayKey: order},
	}
}

func (d *debugger) print(pod *corev1.Pod) error {
	pod.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
	text, err := yaml.Marshal(pod)
	if err != nil {
		return err
	}
	return writeResult(d.Out, d.format, pod, string(text))
}

// inPod creates the pod with the user's own rights, runs the command in it, and removes it.
func (d *debugger) inPod(ctx context.Context, pod *corev1.Pod, secret *corev1.Secret) error {
	for _, object := range []client.Object{secret, pod} {
		if err := d.client.Create(ctx, object); err != nil {
			return err
		}
		defer d.remove(ctx, object)
	}
	d.notef("Starting pod %s.", pod.Name)
	if err := d.awaitPod(ctx, pod); err != nil {
		return err
	}
	err := d.exec(ctx, pod)
	if exit, ok := errors.AsType[utilexec.CodeExitError](err); ok {
		return exitedWith(exit.Code)
	}
	return err
}

func (d *debugger) remove(ctx context.Context, object client.Object) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancel()
	if err := d.client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
		d.warn(fmt.Sprintf("%s stays until its Job is deleted: %v", object.GetName(), err))
	}
}

// awaitPod waits until the task container runs, and prints each new reason why it does not. There is no timeout: the
// user can press Ctrl-C.
func (d *debugger) awaitPod(ctx context.Context, pod *corev1.Pod) error {
	said := ""
	return wait.PollUntilContextCancel(ctx, podPollInterval, false, func(ctx context.Context) (bool, error) {
		var current corev1.Pod
		if err := d.client.Get(ctx, client.ObjectKeyFromObject(pod), &current); err != nil {
			return false, err
		}
		status, obstacle := current.Status, ""
		if status.Phase == corev1.PodFailed || status.Phase == corev1.PodSucceeded {
			return false, fmt.Errorf("pod %s has ended: %s %s", pod.Name, status.Reason, wire.PlainText(status.Message))
		}
		for _, condition := range status.Conditions {
			if condition.Type == corev1.PodScheduled {
				obstacle = condition.Message
			}
		}
		for _, container := range append(status.InitContainerStatuses, status.ContainerStatuses...) {
			if container.Name == v1alpha1.TaskContainer && container.State.Running != nil {
				return true, nil
			}
			if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
				obstacle = wire.PlainText(waiting.Message)
			}
		}
		if obstacle != "" && obstacle != said {
			said = obstacle
			d.notef("waiting: %s", obstacle)
		}
		return false, nil
	})
}

func (d *debugger) exec(ctx context.Context, pod *corev1.Pod) error {
	streams := remotecommand.StreamOptions{Stdin: d.In, Stdout: d.Out, Stderr: d.ErrOut}
	in, _ := d.In.(*os.File)
	if out, _ := d.Out.(*os.File); isTerminal(in) && isTerminal(out) {
		cooked, err := term.MakeRaw(int(in.Fd()))
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(int(in.Fd()), cooked) }() // The terminal may have closed.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		streams.Tty, streams.Stderr, streams.TerminalSizeQueue = true, nil, &terminalSizes{done: ctx.Done(), fd: int(out.Fd())}
	}
	core, err := corev1client.NewForConfig(d.config)
	if err != nil {
		return err
	}
	target := core.RESTClient().Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").VersionedParams(&corev1.PodExecOptions{
		Container: v1alpha1.TaskContainer, Command: append([]string{wire.RunnerPath}, d.runnerArgs(podspec.ReplayPath)...),
		Stdin: true, Stdout: true, Stderr: !streams.Tty, TTY: streams.Tty,
	}, scheme.ParameterCodec).URL()
	session, err := remotecommand.NewWebSocketExecutor(d.config, http.MethodGet, target.String())
	if err != nil {
		return err
	}
	return session.StreamWithContext(ctx, streams)
}

func isTerminal(file *os.File) bool { return file != nil && term.IsTerminal(int(file.Fd())) }

// terminalSizes tells the pod of each new size of the terminal.
type terminalSizes struct {
	done <-chan struct{}
	fd   int
	last remotecommand.TerminalSize
}

// Next implements remotecommand.TerminalSizeQueue.
func (t *terminalSizes) Next() *remotecommand.TerminalSize {
	for {
		width, height, err := term.GetSize(t.fd)
		if size := (remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}); err == nil && size != t.last {
			t.last = size
			return &size
		}
		select {
		case <-t.done:
			return nil
		case <-time.After(podPollInterval):
		}
	}
}
