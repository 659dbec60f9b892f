package v1alpha1

import (
	"fmt"
	"strings"
)

// Probe is the part of a stage's cache key that only a running pod can find out.
type Probe struct {
	// Image is the image's digest, as the pod's status gives it.
	Image string `json:"image"`

	// Fingerprint is a hash of the input files' paths, sizes and modification times or ETags.
	Fingerprint Hash `json:"fingerprint"`

	// Content is a hash of the bytes of the input files that are on volumes.
	// +optional
	Content Hash `json:"content,omitempty"`

	// Touched is a hash of the change times of the input files on volumes. It is not in the key. If it
	// changes while the stage runs, the files' content is hashed again.
	// +optional
	Touched Hash `json:"touched,omitempty"`

	// Configuration is a salted hash of what the pod gets from ConfigMaps and Secrets.
	// +optional
	Configuration Hash `json:"configuration,omitempty"`
}

// String formats the Probe as a TaskSet's result.
func (p Probe) String() string {
	return strings.TrimRight(fmt.Sprintf("%s %s %s %s %s", p.Fingerprint, p.Image, p.Content, p.Touched, p.Configuration), " ")
}

// ParseProbe undoes Probe.String.
func ParseProbe(result string) Probe {
	var words [5]string
	copy(words[:], strings.Split(result, " "))
	return Probe{Fingerprint: Hash(words[0]), Image: words[1], Content: Hash(words[2]), Touched: Hash(words[3]), Configuration: Hash(words[4])}
}
