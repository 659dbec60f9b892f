package local

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const accessExtension = "millrace.dev/local"

// Access is an extension of a local cluster's kubeconfig that lets the CLI reach the operator and the claims
// directly. The API server cannot help there: it refuses to proxy to loopback, and there is no kubelet for exec.
type Access struct {
	// Operator is the host:port of the API for the CLI, and CA the PEM that its certificate chains to.
	Operator string `json:"operator"`
	CA       []byte `json:"ca"`
	// Claims is the folder with a folder of claims for each namespace.
	Claims string `json:"claims"`
}

// FindAccess returns nil unless the kubeconfig says that this server is a local cluster's.
func FindAccess(kubeconfig clientcmdapi.Config, server string) (*Access, error) {
	for _, cluster := range kubeconfig.Clusters {
		if extension, ok := cluster.Extensions[accessExtension].(*runtime.Unknown); ok && cluster.Server == server {
			access := &Access{}
			return access, json.Unmarshal(extension.Raw, access)
		}
	}
	return nil, nil
}

// Access says how to reach the operator.
func (c *Cluster) Access() Access {
	return Access{Operator: c.operator.options.APIAddress, CA: c.CA(), Claims: filepath.Join(c.dir, "claims")}
}

func (c *Cluster) publishAccess(context.Context) error {
	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig())
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(c.Access())
	if err != nil {
		return err
	}
	for _, cluster := range kubeconfig.Clusters {
		cluster.Extensions[accessExtension] = &runtime.Unknown{Raw: encoded, ContentType: runtime.ContentTypeJSON}
	}
	return clientcmd.WriteToFile(*kubeconfig, c.Kubeconfig())
}

// Environ is the environment that a node would give a pod, with dir as its home and scratch folder.
func (a *Access) Environ(ctx context.Context, reader client.Reader, pod *corev1.Pod, dir string) (environ []string, err error) {
	declared, err := environment{reader: reader, pod: pod}.resolve(ctx)
	variables := imageVariables(dir)
	variables["TERM"] = os.Getenv("TERM")
	maps.Copy(variables, declared)
	maps.Copy(variables, map[string]string{wire.EnvScratch: dir, wire.EnvClaims: a.claimsOf(pod)})
	for name, value := range variables {
		environ = append(environ, name+"="+value)
	}
	return environ, err
}

// WorkingDir returns where a node would start the pod's runner, if dir were its home.
func (a *Access) WorkingDir(pod *corev1.Pod, dir string) string {
	return workingDir(pod, dir, a.claimsOf(pod))
}

func (a *Access) claimsOf(pod *corev1.Pod) string { return filepath.Join(a.Claims, pod.Namespace) }
