package local

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// volumeRefresh is how soon a change to a Secret or ConfigMap shows in the volumes that the runner reads.
const volumeRefresh = time.Second

// runnerFolders are where the runner expects Secrets and ConfigMaps, by the variable that tells it so.
var runnerFolders = map[string]string{wire.EnvKafkaSecrets: wire.KafkaSecretsDir, wire.EnvWatched: wire.WatchedDir}

// folderFor returns what stands for one of the runnerFolders.
func (c *container) folderFor(dir string) string { return filepath.Join(c.dir, path.Base(dir)) }

// refreshVolumes fills the runnerFolders.
func (k *kubelet) refreshVolumes(ctx context.Context, pod *corev1.Pod, c *container) error {
	for _, mount := range mainContainer(pod).VolumeMounts {
		dir := path.Dir(mount.MountPath)
		for _, volume := range pod.Spec.Volumes {
			if volume.Name != mount.Name || (dir != wire.KafkaSecretsDir && dir != wire.WatchedDir) {
				continue
			}
			files, err := environment{reader: k.reader, pod: pod}.files(ctx, volume.VolumeSource)
			if written, has := c.volumes[volume.Name]; err == nil && (!has || !maps.Equal(files, written)) {
				err = writeVolume(filepath.Join(c.folderFor(dir), path.Base(mount.MountPath)), files)
				c.volumes[volume.Name] = files
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// files returns what a volume of a Secret or a ConfigMap has in it, by key.
func (e environment) files(ctx context.Context, volume corev1.VolumeSource) (data map[string]string, err error) {
	var items []corev1.KeyToPath
	if secret := volume.Secret; secret != nil {
		items = secret.Items
		data, err = e.secret(ctx, secret.SecretName, secret.Optional)
	} else if configMap := volume.ConfigMap; configMap != nil {
		items = configMap.Items
		data, err = e.configMap(ctx, configMap.Name, configMap.Optional)
	}
	if len(items) == 0 {
		return data, err
	}
	chosen := map[string]string{}
	for _, item := range items {
		chosen[item.Key] = data[item.Key]
	}
	return chosen, err
}

// writeVolume changes all of a volume's files at once, as a kubelet does: they are in a folder that the link ..data leads to.
func writeVolume(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	version, err := os.MkdirTemp(dir, "..")
	if err != nil {
		return err
	}
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(version, name), []byte(content), 0o600))
		_ = os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)) // It may be there already.
	}
	return errors.Join(err, os.Symlink(filepath.Base(version), version+".link"), os.Rename(version+".link", filepath.Join(dir, "..data")))
}
