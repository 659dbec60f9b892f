package podspec

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// Configuration lists the variables and mounts that a pod gets from ConfigMaps and Secrets, which a cache key must
// include. It returns nil if the pod gets nothing from them.
func Configuration(t podtemplate.Template) *wire.Configuration {
	task, found := t.Task(), &wire.Configuration{}
	for _, variable := range task.Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef == nil && from.ResourceFieldRef == nil {
			found.Variables = append(found.Variables, variable.Name)
		}
	}
	for _, mount := range task.VolumeMounts {
		i := volumeIndex(&t.Spec, mount.Name)
		if i < 0 {
			continue
		}
		if configures, perPod := volumeContents(t.Spec.Volumes[i]); configures && !slices.Contains(perPod, path.Clean(mount.SubPath)) {
			skipped := pathsUnder(mount.SubPath, perPod)
			for _, other := range task.VolumeMounts {
				skipped = append(skipped, pathsUnder(mount.MountPath, []string{other.MountPath})...)
			}
			found.Mounts = append(found.Mounts, &wire.Configuration_Mount{Path: path.Join("/", mount.MountPath), Skipped: skipped})
		}
	}
	if len(found.GetVariables())+len(found.GetMounts())+len(task.EnvFrom) == 0 {
		return nil
	}
	return found
}

// volumeContents reports whether a volume holds configuration, and lists its files that differ from pod to pod.
func volumeContents(volume corev1.Volume) (configures bool, perPod []string) {
	if volume.Projected == nil {
		return volume.ConfigMap != nil || volume.Secret != nil, nil
	}
	for _, source := range volume.Projected.Sources {
		switch {
		case source.ServiceAccountToken != nil:
			perPod = append(perPod, source.ServiceAccountToken.Path)
		case source.DownwardAPI != nil:
			for _, item := range source.DownwardAPI.Items {
				perPod = append(perPod, item.Path)
			}
		case source.PodCertificate != nil:
			certificate := source.PodCertificate
			perPod = append(perPod, certificate.CredentialBundlePath, certificate.KeyPath, certificate.CertificateChainPath)
		default:
			configures = true
		}
	}
	return configures, pathsUnder("", perPod)
}

// pathsUnder returns the paths that lie under a folder, relative to that folder.
func pathsUnder(folder string, paths []string) (inside []string) {
	prefix := strings.TrimSuffix(path.Join("/", folder), "/") + "/"
	for _, name := range paths {
		if rest, ok := strings.CutPrefix(path.Join("/", name), prefix); ok && rest != "" {
			inside = append(inside, rest)
		}
	}
	return inside
}

// repeatEnvFrom repeats each envFrom source under a prefix. The runner could not otherwise tell which of its
// variables came from those sources, and so belong in the hash of its configuration.
func repeatEnvFrom(task *corev1.Container) {
	for i, source := range slices.Clone(task.EnvFrom) {
		source.Prefix = fmt.Sprintf("%s%d_", wire.EnvFromPrefix, i)
		task.EnvFrom = append(task.EnvFrom, source)
	}
}
