//go:build e2e

package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/local/controlplane"
)

// connect joins the cluster that the environment describes. Millrace must be installed there.
//
//	E2E_KUBECONFIG     an administrator's kubeconfig; the default one is never used
//	E2E_DATA           a folder of this machine that every node sees
//	E2E_NODE_DATA      its path on the nodes, if that differs
//	E2E_DEBIAN_IMAGE   what to use for debian:stable-slim
//	E2E_BUSYBOX_IMAGE  what to use for busybox:stable
//	E2E_PYTHON_IMAGE   what to use for python:3-slim
//	E2E_HOST           an address of this machine that pods can reach, for the tests' own Kafka
//	E2E_NETNS          the network namespace that has that address, such as /run/netns/NAME, if not the test's own
//	E2E_KAFKA          real brokers, separated by commas, in place of the tests' own
func connect() (*Cluster, error) {
	c := &Cluster{
		Kubeconfig: os.Getenv("E2E_KUBECONFIG"),
		hostData:   os.Getenv("E2E_DATA"),
		nodeData:   cmp.Or(os.Getenv("E2E_NODE_DATA"), os.Getenv("E2E_DATA")),
		images:     map[string]string{Debian: os.Getenv("E2E_DEBIAN_IMAGE"), Busybox: os.Getenv("E2E_BUSYBOX_IMAGE"), Python: os.Getenv("E2E_PYTHON_IMAGE")},
	}
	if c.Kubeconfig == "" || c.hostData == "" {
		return nil, errors.New("set E2E_KUBECONFIG to the cluster's kubeconfig, and E2E_DATA to a folder that all its nodes see")
	}
	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		return nil, err
	}
	if err := clientcmd.ResolveLocalPaths(kubeconfig); err != nil {
		return nil, err
	}
	if c.Config, err = clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig(); err != nil {
		return nil, err
	}
	c.Config.QPS = -1
	if c.Client, err = controlplane.NewClient(c.Config); err != nil {
		return nil, err
	}
	clientset, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	c.describePods = func(namespace string) (text string) {
		var pods corev1.PodList
		if err := c.Client.List(context.Background(), &pods, client.InNamespace(namespace)); err != nil {
			return err.Error()
		}
		for _, pod := range pods.Items {
			options := &corev1.PodLogOptions{Container: v1alpha1.TaskContainer}
			log, _ := clientset.CoreV1().Pods(namespace).GetLogs(pod.Name, options).DoRaw(context.Background())
			text += fmt.Sprintf("%s:\n%s\n", pod.Name, tail(string(log)))
		}
		return text
	}
	return c, nil
}
