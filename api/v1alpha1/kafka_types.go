package v1alpha1

// Kafka names a topic, and says how its records become lines. Only committed records are read, in order within a partition.
type Kafka struct {
	// Brokers are some of the cluster's brokers, each as HOST:PORT.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=300
	// +listType=atomic
	Brokers []string `json:"brokers"`

	// Topic is the topic's name.
	// +kubebuilder:validation:MaxLength=249
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Topic string `json:"topic"`

	// StartAt is where reading begins: Earliest, Latest, or a time such as 2027-01-01T00:00:00Z. A Stream uses it
	// only when it first sees the topic. Left out, it is Earliest.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=40
	// +optional
	StartAt string `json:"startAt,omitempty"`

	// MaxRecordsPerBatch is the most records that one batch of a Stream reads. Left out, a batch takes all that are new.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxRecordsPerBatch int64 `json:"maxRecordsPerBatch,omitempty"`

	// Format says what a record becomes. Lines gives its value as a line. Envelope gives a JSON object with its partition,
	// offset, timestamp, key and value. JSON reads values that are JSON objects.
	// +kubebuilder:default=Lines
	// +optional
	Format KafkaFormat `json:"format,omitempty"`

	// Columns picks fields of JSON values by name, such as page or visitor.id. Each value then becomes a row with those
	// fields.
	// +optional
	Columns ColumnNames `json:"columns,omitempty"`

	// MaxBadRecords is how many records may be left out of a Job, or of one batch, because they cannot be parsed or do
	// not fit their type. They are listed in _FAILED.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxBadRecords int32 `json:"maxBadRecords,omitempty"`

	// Secret names a Secret with any of ca.crt, tls.crt, tls.key, mechanism, username and password. It is read anew for each connection.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	Secret string `json:"secret,omitempty"`
}

// The values of startAt that are not times.
const (
	StartEarliest = "Earliest"
	StartLatest   = "Latest"
)

// KafkaFormat says how a record becomes a line.
// +kubebuilder:validation:Enum=Lines;Envelope;JSON
type KafkaFormat string

// The formats.
const (
	KafkaLines    KafkaFormat = "Lines"
	KafkaEnvelope KafkaFormat = "Envelope"
	KafkaJSON     KafkaFormat = "JSON"
)
