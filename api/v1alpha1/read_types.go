package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Read names input files and says how they become tasks.
type Read struct {
	// Paths are the files, folders or globs to read. Each is pvc://CLAIM/..., s3://BUCKET/..., gs://BUCKET/...,
	// az://CONTAINER/..., or an absolute path on a volume. Wildcards skip the files that tools leave beside data, such as
	// names that begin with "." or "_", but they do read a partition such as _column=value. $(VAR) expands from the step's
	// env.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=10000
	// +kubebuilder:validation:items:MaxLength=4096
	// +kubebuilder:validation:items:Pattern=`^((pvc|s3|gs|az)://|/|\$\()`
	// +listType=atomic
	Paths []string `json:"paths"`

	// Format says what a task gets on standard input. Lines gives whole lines. CSV, JSON and Parquet give each row as a
	// tab-separated line. Bytes gives one whole file, untouched. Paths gives the paths of files, and not their content.
	// +kubebuilder:default=Lines
	// +optional
	Format Format `json:"format,omitempty"`

	// Columns picks the fields of each row by name, in the order listed here. CSV takes the names from its header. In JSON
	// and Parquet, a name such as user.id looks inside an object. A folder such as day=2027-01-01 also counts as a column.
	// +optional
	Columns ColumnNames `json:"columns,omitempty"`

	// MaxBadRecords is how many records of CSV, JSON or Parquet files may be left out, in all, because they cannot be
	// parsed or do not fit their type. They are listed in _FAILED.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxBadRecords int32 `json:"maxBadRecords,omitempty"`

	// SplitSize is about how much input one task gets. Left out, it is 128Mi, or less if smaller
	// splits are needed to give the job as many tasks as its parallelism.
	// +optional
	SplitSize *resource.Quantity `json:"splitSize,omitempty"`

	// FilesPerTask is how many whole files each task gets, in any format but Bytes. With a cache per Input, a task may get
	// fewer.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	FilesPerTask int32 `json:"filesPerTask,omitempty"`

	// GroupBy keeps related files in one task, for the format Paths. It is a regular expression with one group in
	// parentheses, and is searched for in each file's whole path. Files for which the group matches the same text go to
	// one task, and that text is the task's item. The job fails if a file does not match, or if filesPerTask is set and a
	// group has another number of files.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	GroupBy string `json:"groupBy,omitempty"`

	// LinesPerRecord is how many lines make one record, such as 4 for FASTQ. Files are then cut only between records.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	LinesPerRecord int32 `json:"linesPerRecord,omitempty"`

	// SkipHeader drops each file's first line or record. Files whose headers name different columns fail the job.
	// +optional
	SkipHeader bool `json:"skipHeader,omitempty"`

	// Delimiter is the character between the fields of a CSV file. Left out, it is a comma.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1
	// +optional
	Delimiter string `json:"delimiter,omitempty"`

	// Quote is the character around a CSV field that holds a delimiter or a line break, or "" if quotes are plain text.
	// Left out, it is the double quote.
	// +kubebuilder:validation:MaxLength=1
	// +optional
	Quote *string `json:"quote,omitempty"`

	// Escape is the character, such as a backslash, that makes a quote, a delimiter, a line break or itself
	// plain text in a CSV file. Left out or "", there is none. A doubled quote is always one quote.
	// +kubebuilder:validation:MaxLength=1
	// +optional
	Escape *string `json:"escape,omitempty"`

	// AllowRagged lets the records of a CSV file have any number of fields. Title and total rows do not need it.
	// +optional
	AllowRagged bool `json:"allowRagged,omitempty"`

	// Encoding is the character encoding of Lines, CSV or JSON files with no byte-order mark, such as Shift_JIS or windows-1252.
	// Commands then get UTF-8. Left out, bytes pass unchanged.
	// +kubebuilder:validation:MaxLength=40
	// +optional
	Encoding string `json:"encoding,omitempty"`

	// AllowEmpty lets the job go on when no file matches.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`

	// OnlyNew reads only the files that no earlier batch of the Stream has read, however old they are.
	// +optional
	OnlyNew bool `json:"onlyNew,omitempty"`

	// MaxFilesPerBatch is the most new files that one batch reads with onlyNew. The oldest files go first.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxFilesPerBatch int32 `json:"maxFilesPerBatch,omitempty"`
}

// Format says how files become a task's input.
// +kubebuilder:validation:Enum=Lines;CSV;JSON;Parquet;Bytes;Paths
type Format string

// The formats.
const (
	FormatLines   Format = "Lines"
	FormatCSV     Format = "CSV"
	FormatJSON    Format = "JSON"
	FormatParquet Format = "Parquet"
	FormatBytes   Format = "Bytes"
	FormatPaths   Format = "Paths"
)

// LeavesFilesWhole reports whether files are handed over untouched in this format, so that none can be cut.
func (f Format) LeavesFilesWhole() bool { return f == FormatBytes || f == FormatPaths }

// ColumnNames names some columns of a table.
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=4096
// +kubebuilder:validation:items:MinLength=1
// +kubebuilder:validation:items:MaxLength=1024
// +listType=atomic
type ColumnNames []string

// MaxColumns is the most columns that can be named.
const MaxColumns = 4096
