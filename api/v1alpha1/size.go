package v1alpha1

import "encoding/json"

const (
	// maxObjectBytes is the most that etcd stores of one object, by default.
	maxObjectBytes = 3 << 19
	// verdictBytes is kept free in a Job, for its messages, its conditions and the record of its commit.
	verdictBytes = 64 << 10

	// MaxStoredBytes bounds a Job's metadata, spec and results together, so that its verdict always fits.
	MaxStoredBytes = maxObjectBytes - verdictBytes
)

// StoredBytes is the size of the Job as the API server stores it, leaving out its status.
func (j *Job) StoredBytes() int {
	withoutStatus := Job{TypeMeta: j.TypeMeta, ObjectMeta: j.ObjectMeta, Spec: j.Spec}
	withoutStatus.ManagedFields = nil          // The API server drops them when they do not fit.
	encoded, _ := json.Marshal(&withoutStatus) // API types always marshal.
	return len(encoded)
}

// StoredTextBytes is the size of a text in a stored object. Some characters, such as <, take six bytes.
func StoredTextBytes(text string) int {
	encoded, _ := json.Marshal(text) // A string always marshals.
	return len(encoded)
}
