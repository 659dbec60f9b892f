package planner

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/location"
)

// checkBatch checks what a Stream's Job may not have as a whole.
func checkBatch(job *v1alpha1.Job) error {
	switch spec := &job.Spec; {
	case spec.Batch == nil:
		return nil
	case job.Status.Phase == "" && !metav1.IsControlledBy(job, &metav1.ObjectMeta{UID: spec.Batch.StreamUID}):
		return errors.New("batch is set, but no Stream has made this Job; remove batch")
	case spec.Resume != nil:
		return errors.New("job.resume does not apply in a Stream; `millrace resume mstream/NAME` tries a batch again")
	case spec.TTLSecondsAfterFinished != nil:
		return errors.New("job.ttlSecondsAfterFinished does not apply in a Stream; use history")
	case !spec.HasCheckpoint():
		return nil
	case strings.Contains(spec.Batch.Checkpoint, "$("):
		return errors.New("checkpoint is the same folder for every batch, and takes no $(VARIABLE)")
	}
	if _, err := location.Parse(job.Spec.Batch.Checkpoint); err != nil {
		return fmt.Errorf("checkpoint: %w", err)
	}
	return nil
}

// checkSource checks a source that is about what is new, or about the batch before.
func checkSource(job *v1alpha1.JobSpec, s *step) error {
	needs := ""
	switch {
	case s.Previous != "":
		needs = "previous"
	case s.Read != nil && s.Read.OnlyNew:
		needs = "read.onlyNew"
	case s.Read != nil && s.Read.MaxFilesPerBatch > 0:
		return errors.New("read.maxFilesPerBatch needs read.onlyNew")
	case s.Kafka != nil && s.Kafka.MaxRecordsPerBatch > 0:
		needs = "kafka.maxRecordsPerBatch"
	case s.Kafka != nil && job.Batch != nil:
		needs = "kafka"
	}
	switch {
	case needs != "" && job.Batch == nil:
		return fmt.Errorf("%s needs a Stream, which runs a Job again and again; put this spec in a Stream's job", needs)
	case needs != "" && !job.HasCheckpoint():
		return fmt.Errorf("%s needs the Stream to have a checkpoint", needs)
	case s.Cache != nil && (s.newSource != nil || s.stateSource != nil):
		return errors.New("has cache, but its input comes from kafka, onlyNew or previous, and is never the same twice")
	case s.AllowsGaps() && s.stateSource != nil:
		return fmt.Errorf("has maxFailedTasks, but a failed task would lose the state that step %s reads", s.stateSource.Name)
	case s.isState && s.files:
		return errors.New("is named by previous, which needs output: Lines")
	case s.Read != nil && s.Read.OnlyNew && s.Read.GroupBy != "" && s.Read.FilesPerTask == 0:
		return errors.New("read.groupBy with onlyNew needs filesPerTask, which tells when all of a group's files have arrived")
	}
	return checkKafka(s.Kafka)
}

var brokerAddress = regexp.MustCompile(`^(?:[-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\]):([0-9]{1,5})$`)

func checkKafka(kafka *v1alpha1.Kafka) error {
	if kafka == nil {
		return nil
	}
	if kafka.Columns != nil && kafka.Format != v1alpha1.KafkaJSON {
		return errors.New("kafka.columns needs format JSON")
	}
	for _, broker := range kafka.Brokers {
		port := 0
		if found := brokerAddress.FindStringSubmatch(broker); found != nil {
			port, _ = strconv.Atoi(found[1]) // The pattern has matched digits.
		}
		if port < 1 || port > 65535 {
			return fmt.Errorf("kafka.brokers has %q, which is not one HOST:PORT, such as kafka:9092", broker)
		}
	}
	if start := kafka.StartAt; start != "" && start != v1alpha1.StartEarliest && start != v1alpha1.StartLatest {
		if _, err := time.Parse(time.RFC3339, start); err != nil {
			return fmt.Errorf("kafka.startAt is %q, which is not Earliest, Latest or a time such as 2027-01-01T00:00:00Z", start)
		}
	}
	return nil
}

// checkRepeatedWrite refuses a write by which one batch would erase another's rows, or be refused because of them.
func checkRepeatedWrite(job *v1alpha1.Job, s *step) error {
	switch {
	case s.Write == nil:
		return nil
	case s.Write.Append && s.Write.Overwrite:
		return errors.New("write has both append and overwrite")
	case s.Write.Append || job.Spec.Batch == nil:
		return nil
	}
	switch {
	case pathsLater(job, s, 1, 0).Write != s.paths.Write:
	case s.newSource != nil && s.stateSource == nil:
		return fmt.Errorf("each batch would write %s, and it has only the rows that step %s finds new; set write.append, or put $(%s) in the path",
			s.Write.Path, s.newSource.Name, v1alpha1.EnvBatch)
	case !s.Write.Overwrite && pathsLater(job, s, 0, 1).Write == s.paths.Write:
		return fmt.Errorf("the second batch would find %s taken; set write.append or write.overwrite, or put $(%s) or $(%s) in the path",
			s.Write.Path, v1alpha1.EnvDate, v1alpha1.EnvBatch)
	}
	return nil
}

// checkRepeatedRead refuses new files from paths that move on. What came late to the old path, or did not fit in its batch, would never be read.
func checkRepeatedRead(job *v1alpha1.Job, s *step) error {
	if job.Spec.Batch == nil || s.Read == nil || !s.Read.OnlyNew || slices.Equal(pathsLater(job, s, 1, 1).Read, s.paths.Read) {
		return nil
	}
	return errors.New("read.onlyNew would miss files that come late to the path of an earlier batch; write * in place of the batch's date, time or number")
}

// pathsLater returns a step's paths as a later batch would have them.
func pathsLater(job *v1alpha1.Job, s *step, batches int64, days int) Paths {
	batch := *job.Spec.Batch
	batch.Number, batch.Time = batch.Number+batches, batch.When().AddDate(0, 0, days).Format(time.RFC3339)
	later := v1alpha1.Job{Spec: job.Spec, Status: job.Status}
	later.Spec.Batch = &batch
	return PathsOf(&later, s.Step)
}

// checkCheckpoint keeps a step's files apart from the checkpoint.
func checkCheckpoint(job *v1alpha1.JobSpec, s *step) error {
	if !job.HasCheckpoint() {
		return nil
	}
	checkpoint, _ := location.Parse(job.Batch.Checkpoint) // checkBatch has parsed it.
	switch {
	case checkpoint.Scheme == location.Volume && !s.pod.Persists(path.Join("/", checkpoint.Path)):
		return fmt.Errorf("the checkpoint %s is not on a volume that outlives the pod; mount one in the job's podTemplate, or use pvc://CLAIM/PATH", checkpoint)
	case s.Write != nil && location.Overlap(s.writes, checkpoint):
		return fmt.Errorf("write.path %s overlaps the checkpoint %s", s.paths.Write, checkpoint)
	}
	for i, pattern := range s.reads {
		if location.Reads(pattern, checkpoint) {
			return fmt.Errorf("reads %s, which would take in the files of the checkpoint %s", s.paths.Read[i], checkpoint)
		}
	}
	return nil
}
