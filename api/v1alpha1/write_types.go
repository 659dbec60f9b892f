package v1alpha1

// Write says where output is published.
type Write struct {
	// Path is the folder to write: pvc://CLAIM/..., s3://BUCKET/..., gs://BUCKET/..., az://CONTAINER/..., or an absolute
	// path on a volume. It gets one file for each task, called a part, or else the step's own files. The file _SUCCESS
	// comes last. $(VAR) expands from the step's env.
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:Pattern=`^((pvc|s3|gs|az)://|/|\$\()`
	Path string `json:"path"`

	// Overwrite replaces the output of an earlier job. Without it or append, the folder must be empty or absent. It
	// replaces everything in a folder that has _SUCCESS, or what an interrupted publish has left. The job fails if it
	// finds other content, or a _SUCCESS in a folder below. With partitionBy, only the partitions that the job has rows
	// for are replaced.
	// +optional
	Overwrite bool `json:"overwrite,omitempty"`

	// Append adds this job's parts to a folder that is new or holds the output of earlier jobs. Each part has a name of
	// its own, and appears whole and once. _SUCCESS is absent while they appear.
	// +optional
	Append bool `json:"append,omitempty"`

	// Compression compresses each part with Gzip or Zstd. In Parquet it applies to the pages, and is Zstd if it is left
	// out.
	// +optional
	Compression Compression `json:"compression,omitempty"`

	// Format is the format of the parts: Lines, CSV with a header, JSON with one object a line, or Parquet. Left out, it
	// is Lines.
	// +optional
	Format WriteFormat `json:"format,omitempty"`

	// Columns give a name and a type to each tab-separated field of the step's lines. Every format but Lines needs them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4096
	// +listType=atomic
	// +optional
	Columns []Column `json:"columns,omitempty"`

	// PartitionBy names the columns that become name=value folders, outermost first. The parts leave those columns out.
	// +optional
	PartitionBy ColumnNames `json:"partitionBy,omitempty"`
}

// WriteFormat says how rows are stored in parts.
// +kubebuilder:validation:Enum=Lines;CSV;JSON;Parquet
type WriteFormat string

// The formats.
const (
	WriteLines   WriteFormat = "Lines"
	WriteCSV     WriteFormat = "CSV"
	WriteJSON    WriteFormat = "JSON"
	WriteParquet WriteFormat = "Parquet"
)

// Column is one field of the rows that are written.
type Column struct {
	// Name is the column's name in the parts.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`

	// Type is String, Int, Float, Decimal, Bool, Date or Timestamp. Left out, it is String. A value that does not fit
	// is BadInput.
	// +optional
	Type ColumnType `json:"type,omitempty"`

	// Scale is how many of a Decimal's 38 digits follow the point.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=38
	// +optional
	Scale *int32 `json:"scale,omitempty"`
}

// ColumnType is the type of a column's values.
// +kubebuilder:validation:Enum=String;Int;Float;Decimal;Bool;Date;Timestamp
type ColumnType string

// The types.
const (
	TypeString    ColumnType = "String"
	TypeInt       ColumnType = "Int"
	TypeFloat     ColumnType = "Float"
	TypeDecimal   ColumnType = "Decimal"
	TypeBool      ColumnType = "Bool"
	TypeDate      ColumnType = "Date"
	TypeTimestamp ColumnType = "Timestamp"
)

// Compression is a format that parts are packed in.
// +kubebuilder:validation:Enum=Gzip;Zstd
type Compression string

// The compressions.
const (
	CompressionGzip Compression = "Gzip"
	CompressionZstd Compression = "Zstd"
)
