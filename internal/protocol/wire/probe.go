package wire

import "strings"

// ReasonNotAsProbed is given by a task that finds something other than what its stage's cache key was
// made of. It does not fail the Job: the stage starts again, and goes without the cache.
const ReasonNotAsProbed = "NotAsProbed"

// EnvFromPrefix starts the names of a second copy of the variables that envFrom sets. Without the
// copy, the runner could not tell them from the container's other variables.
const EnvFromPrefix = "MILLRACE_RUNNER_FROM_"

// CheckPod fails if a pod has another image or configuration than was probed.
func (p *Probe) CheckPod(image string, configuration uint64) error {
	switch {
	case ImageDigest(image) != ImageDigest(p.GetImage()):
		return Fatalf(ReasonNotAsProbed, "its pod has the image %s, but the cache key has %s; name the image by its digest", image, p.GetImage())
	case p.GetConfiguration() != 0 && configuration != p.GetConfiguration():
		return ErrConfigurationChanged
	}
	return nil
}

// The failures of a task whose configuration or input differs from what was probed.
var (
	ErrConfigurationChanged = Fatalf(ReasonNotAsProbed, "a ConfigMap or Secret of its pod changed after the cache key was made")
	ErrFilesChanged         = Fatalf(ReasonNotAsProbed, "its input files changed after the cache key was made")
)

// ImageDigest drops the repository, since nodes may have one image from different mirrors.
func ImageDigest(image string) string { return image[strings.LastIndex(image, "@")+1:] }
