package v1alpha1

// Write says where output is published.
type Write struct {
	// Path is a folder: pvc://CLAIM/..., s3://BUCKET/..., or an absolute path on a volume. It gets
	// part-00000 and so on, or the step's files, and then _SUCCESS. $(VAR) expands from the step's env.
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:Pattern=`^(pvc://|s3://|/|\$\()`
	Path string `json:"path"`

	// Overwrite replaces an earlier job's output: all of a folder that has _SUCCESS, unless a folder below it has
	// one too, or what an interrupted publish left. Other content fails the job. Without overwrite, any content does.
	// +optional
	Overwrite bool `json:"overwrite,omitempty"`

	// Append adds parts, with names of their own, to a folder that is new or has a job's output. Each appears whole and
	// once, and _SUCCESS is absent meanwhile.
	// +optional
	Append bool `json:"append,omitempty"`

	// Compression packs each part with Gzip or Zstd.
	// +optional
	Compression Compression `json:"compression,omitempty"`
}

// Compression is a format that parts are packed in.
// +kubebuilder:validation:Enum=Gzip;Zstd
type Compression string

// The compressions.
const (
	CompressionGzip Compression = "Gzip"
	CompressionZstd Compression = "Zstd"
)
