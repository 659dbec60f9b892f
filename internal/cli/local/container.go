package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// container is a pod's main container, from its start until the pod is gone.
type container struct {
	*process
	uid     types.UID
	dir     string
	started metav1.Time
	// renewAt is halfway through the token's lifetime.
	renewAt time.Time
	// killAt is set once the container has been asked to stop.
	killAt time.Time
	// volumes has the files that refreshVolumes has last written, by volume.
	volumes map[string]map[string]string
}

func (c *container) tokenFile() string { return filepath.Join(c.dir, "token") }

// start prepares a pod's folders and environment, and starts its process.
func (k *kubelet) start(ctx context.Context, pod *corev1.Pod) (*container, error) {
	declared, err := environment{reader: k.reader, pod: pod}.resolve(ctx)
	if err != nil {
		return nil, err
	}
	c := &container{uid: pod.UID, dir: filepath.Join(k.dir, "pods", string(pod.UID)), started: metav1.Now().Rfc3339Copy()}
	c.volumes = map[string]map[string]string{}
	home, scratch := filepath.Join(c.dir, "home"), filepath.Join(c.dir, "scratch")
	// Claims are at one place for the whole namespace, because steps pass paths to each other.
	claims := filepath.Join(k.dir, "claims", pod.Namespace)
	logFile := podLogFile(k.dir, client.ObjectKeyFromObject(pod))
	for _, dir := range []string{home, scratch, claims, filepath.Dir(logFile)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(k.mountClaims(ctx, pod, claims), k.refreshVolumes(ctx, pod, c), k.renewToken(ctx, pod, c)); err != nil {
		return nil, err
	}

	variables := imageVariables(home)
	maps.Copy(variables, map[string]string{"HOSTNAME": pod.Name, "TMPDIR": home})
	maps.Copy(variables, declared)
	maps.Copy(variables, map[string]string{wire.EnvTokenFile: c.tokenFile(), wire.EnvScratch: scratch, wire.EnvClaims: claims})
	for variable, dir := range runnerFolders {
		if variables[variable] == dir {
			variables[variable] = c.folderFor(dir)
		}
	}

	spec := mainContainer(pod)
	if len(spec.Command) == 0 {
		return nil, fmt.Errorf("container %s has no command, and a local cluster has no images", spec.Name)
	}
	var args []string
	for _, arg := range append(spec.Command, spec.Args...) {
		args = append(args, expand(arg, declared))
	}
	if args[0] == wire.RunnerPath || args[0] == wire.ImageRunnerPath {
		args = append(append([]string{}, k.runner...), args[1:]...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = workingDir(pod, home, claims)
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}

	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	cmd.Stdout = log
	if k.output != nil {
		cmd.Stdout = io.MultiWriter(log, k.output)
		cmd.WaitDelay = 100 * time.Millisecond // Background processes may hold the pipe open.
	}
	cmd.Stderr = cmd.Stdout
	if c.process, err = startProcess(cmd); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	key := client.ObjectKeyFromObject(pod) // Read now, because the caller's status update overwrites pod.
	go func() {
		<-c.done
		_ = log.Close()
		k.wake(key)
	}()
	return c, nil
}

// imageVariables stand in for an image that sets no working directory. Only the host's PATH is
// passed on, so that commands see neither its credentials nor its locale.
func imageVariables(home string) map[string]string {
	return map[string]string{"PATH": os.Getenv("PATH"), "HOME": home, wire.EnvWorkingDir: wire.WorkingDirFresh}
}

// mountClaims links each claim's name to the hostPath of its volume.
func (k *kubelet) mountClaims(ctx context.Context, pod *corev1.Pod, dir string) error {
	for _, name := range claimNames(pod) {
		var claim corev1.PersistentVolumeClaim
		var volume corev1.PersistentVolume
		if err := k.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, &claim); err != nil {
			return err
		}
		if err := k.client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &volume); err != nil {
			return err
		}
		if volume.Spec.HostPath == nil {
			return fmt.Errorf("volume %s has no hostPath, which is all that a local cluster can mount", volume.Name)
		}
		// Replace the link by a rename, so that another pod never finds it missing.
		fresh := filepath.Join(dir, "."+string(pod.UID))
		if err := os.Symlink(volume.Spec.HostPath.Path, fresh); err != nil {
			return err
		}
		if err := os.Rename(fresh, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// renewToken writes the token that the pod projects at wire.TokenDir, if it is due.
func (k *kubelet) renewToken(ctx context.Context, pod *corev1.Pod, c *container) error {
	projection := tokenProjection(pod)
	if projection == nil || time.Now().Before(c.renewAt) {
		return nil
	}
	lifetime := time.Duration(*projection.ExpirationSeconds) * time.Second
	if err := WriteToken(ctx, k.client, pod, projection.Audience, lifetime, c.tokenFile()); err != nil {
		return err
	}
	c.renewAt = time.Now().Add(lifetime / 2)
	return nil
}

func tokenProjection(pod *corev1.Pod) *corev1.ServiceAccountTokenProjection {
	for _, mount := range mainContainer(pod).VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			if mount.MountPath != wire.TokenDir || volume.Name != mount.Name || volume.Projected == nil {
				continue
			}
			for _, source := range volume.Projected.Sources {
				if source.ServiceAccountToken != nil {
					return source.ServiceAccountToken
				}
			}
		}
	}
	return nil
}

// WriteToken replaces a file with a new token that is bound to the pod.
func WriteToken(ctx context.Context, c client.Client, pod *corev1.Pod, audience string, lifetime time.Duration, file string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences:         []string{audience},
		ExpirationSeconds: new(int64(lifetime.Seconds())),
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	if err := c.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", []byte(request.Status.Token), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func podLogFile(dir string, pod client.ObjectKey) string {
	return filepath.Join(dir, "logs", pod.Namespace, pod.Name+".log")
}
