package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Stream is a Stream in brief.
type Stream struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	UID       string         `json:"uid"`
	Phase     v1alpha1.Phase `json:"phase"`
	Reason    string         `json:"reason,omitempty"`
	Message   string         `json:"message,omitempty"`
	Deleting  bool           `json:"deleting,omitempty"`
	// Schedule says in words when batches run.
	Schedule   string `json:"schedule"`
	Checkpoint string `json:"checkpoint,omitempty"`
	Batches    int64  `json:"batches"`
	Lag        *int64 `json:"lag,omitempty"`
	LastBatch  string `json:"lastBatch,omitempty"`
	LatestJob  string `json:"latestJob,omitempty"`
	// NextTime and FailedTimes are in RFC 3339, in the Stream's time zone.
	NextTime    string   `json:"nextTime,omitempty"`
	FailedTimes []string `json:"failedTimes,omitempty"`
	// Ignored says which files are not read, and why.
	Ignored string `json:"ignored,omitempty"`
}

// StreamReport is a Stream's state, and where the time of its last batches has gone.
type StreamReport struct {
	Stream
	Recent []Batch `json:"recent"`
}

// SummarizeStream describes a Stream without its batches.
func SummarizeStream(stream *v1alpha1.Stream) Stream {
	spec, status := &stream.Spec, &stream.Status
	summary := Stream{
		Namespace: stream.Namespace, Name: stream.Name, UID: string(stream.UID), Phase: cmp.Or(status.Phase, v1alpha1.PhasePending),
		Reason: status.Reason, Message: status.Message, Schedule: describeSchedule(spec), Checkpoint: spec.Checkpoint,
		Batches: status.Batches, Lag: status.Lag, LastBatch: status.LastBatch, FailedTimes: status.FailedTimes, Deleting: stream.DeletionTimestamp != nil,
	}
	if status.Latest != nil {
		summary.LatestJob = status.Latest.Name
	}
	if status.NextTime != nil {
		summary.NextTime = status.NextTime.In(ZoneOf(spec)).Format(time.RFC3339)
	}
	if ignored := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionInputIgnored); ignored != nil {
		summary.Ignored = ignored.Message
	}
	return summary
}

// ZoneOf returns a Stream's time zone. It is UTC for a name that is not known, which stalls the Stream.
func ZoneOf(spec *v1alpha1.StreamSpec) *time.Location {
	zone, _ := time.LoadLocation(spec.TimeZone)
	return cmp.Or(zone, time.UTC)
}

func describeSchedule(spec *v1alpha1.StreamSpec) string {
	switch {
	case spec.Every == nil:
		text := fmt.Sprintf("at %q in %s", spec.Schedule, cmp.Or(spec.TimeZone, "UTC"))
		if spec.SkipMissed {
			text += ", skipping missed times"
		}
		return text
	case spec.Every.Duration == 0:
		return "back to back"
	}
	return "every " + spec.Every.Duration.String()
}

// DiagnoseStream builds the report of a Stream. Its Jobs, if given, add the batches that its status does not have.
func DiagnoseStream(stream *v1alpha1.Stream, jobs []v1alpha1.Job) StreamReport {
	reports := slices.Clone(stream.Status.Recent)
	for i := range jobs {
		if status := &jobs[i].Status; status.Phase == v1alpha1.PhaseSucceeded && status.Batch != nil {
			reports = append(reports, *status.Batch)
		}
	}
	slices.SortStableFunc(reports, func(a, b v1alpha1.BatchReport) int { return a.Started.Compare(b.Started.Time) })
	reports = slices.CompactFunc(reports, func(a, b v1alpha1.BatchReport) bool { return a.Job == b.Job })
	return StreamReport{SummarizeStream(stream), ExplainBatches(reports)}
}
