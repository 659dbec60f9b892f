package local

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// runnerMounts are where the operator mounts what the runner needs. The kubelet has a stand-in for each.
var runnerMounts = []string{wire.RunnerDir, wire.TokenDir, wire.ScratchDir, wire.KafkaSecretsDir, wire.WatchedDir}

// review compares what a pod asks for with what a process on this machine can have. warnings are for what is left out,
// and which a job may well do without. An error is for what would have a command read or write the wrong files.
// claims are the folders of the cluster's claims, by name.
func review(pod *corev1.Pod, claims map[string]string, nodes []string) (warnings []string, err error) {
	if node := pod.Spec.NodeName; node != "" && !slices.Contains(nodes, node) { // No scheduler would see it, and so none would say why it waits.
		return nil, fmt.Errorf("a local cluster has no node %s; leave out nodeName", node)
	}
	task := mainContainer(pod)
	for _, other := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if other.Name != task.Name && other.Name != podspec.InstallContainer {
			warnings = append(warnings, fmt.Sprintf("container %s does not run on a local cluster, which has no images", other.Name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(task.Resources.Limits)) {
		if strings.Contains(string(name), "/") {
			warnings = append(warnings, fmt.Sprintf("a local cluster sets no %s aside; commands see what this machine has", name))
		}
	}
	if len(task.Resources.Claims)+len(task.VolumeDevices) > 0 {
		warnings = append(warnings, "a local cluster attaches no devices; commands see what this machine has")
	}
	if dir := task.WorkingDir; dir != "" && !isIn(dir, wire.ClaimsDir) && !exists(dir) {
		warnings = append(warnings, fmt.Sprintf("this machine has no workingDir %s, so commands start in an empty folder", dir))
	}
	for _, mount := range task.VolumeMounts {
		at := slices.IndexFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		isRunners := slices.ContainsFunc(runnerMounts, func(dir string) bool { return isIn(mount.MountPath, dir) })
		if at < 0 || isRunners { // The API server refuses a mount with no volume.
			continue
		}
		warning, remedy := reviewMount(mount, pod.Spec.Volumes[at].VolumeSource, claims)
		if remedy != "" {
			return nil, fmt.Errorf("a local cluster has no containers, so it cannot mount the volume %s at %s; %s", mount.Name, mount.MountPath, remedy)
		} else if warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

// reviewMount returns a remedy if the mount cannot be had.
func reviewMount(mount corev1.VolumeMount, volume corev1.VolumeSource, claims map[string]string) (warning, remedy string) {
	isAt := func(dir string) bool {
		return dir != "" && mount.SubPathExpr == "" && isSameFile(filepath.Join(dir, mount.SubPath), mount.MountPath)
	}
	switch {
	case volume.PersistentVolumeClaim != nil:
		name := volume.PersistentVolumeClaim.ClaimName
		if path.Clean(mount.MountPath) != path.Join(wire.ClaimsDir, name) && !isAt(claims[name]) {
			return "", fmt.Sprintf("use pvc://%s/PATH in the job, or --claim %[1]s=%s if this machine has that folder", name, mount.MountPath)
		}
	case volume.HostPath != nil:
		if !isAt(volume.HostPath.Path) {
			return "", "mount a hostPath that this machine has, at that same path"
		}
	case volume.ConfigMap != nil:
		return "", "put its text in the Job's files, which are in $MILLRACE_FILES, or read the ConfigMap with env or envFrom"
	case volume.Secret != nil:
		return "", "read the Secret with env or envFrom"
	case volume.Projected != nil || volume.DownwardAPI != nil || volume.Image != nil:
		return "", "give the commands what it holds in env or in the Job's files"
	case !exists(mount.MountPath):
		return "", "make that folder on this machine, or use $TMPDIR for scratch space"
	default:
		return fmt.Sprintf("the volume %s is not mounted on a local cluster; commands get this machine's own %s", mount.Name, mount.MountPath), ""
	}
	return "", ""
}

// isIn reports whether a path is a folder or lies under it.
func isIn(name, dir string) bool { return strings.HasPrefix(path.Clean(name)+"/", dir+"/") }

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// workingDir returns the folder of this machine in which a pod's process starts, given its home and where its claims are.
func workingDir(pod *corev1.Pod, home, claims string) string {
	dir := mainContainer(pod).WorkingDir
	// A folder made for a claim that the pod lacks would take the place of that claim's link.
	if slices.ContainsFunc(claimNames(pod), func(name string) bool { return isIn(dir, path.Join(wire.ClaimsDir, name)) }) {
		dir = claims + strings.TrimPrefix(path.Clean(dir), wire.ClaimsDir)
		_ = os.MkdirAll(dir, 0o755) // A container runtime makes the folder too. If that fails, home serves.
	}
	if !exists(dir) {
		return home
	}
	return dir
}
