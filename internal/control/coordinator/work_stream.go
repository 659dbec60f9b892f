package coordinator

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// stateSplitBytes is about how much of a Stream's state one task reads.
const stateSplitBytes = 32 << 20

// describeBatch tells the tasks of a Stream's Job where their checkpoint is.
func describeBatch(work *wire.Work, job *v1alpha1.Job, stages []v1alpha1.Stage, stage *v1alpha1.StageSpec) {
	batch := job.Spec.Batch
	if batch == nil {
		return
	}
	work.Batch = &wire.Batch{
		Stream: batch.Stream, StreamUid: string(batch.StreamUID), Number: batch.Number, Checkpoint: batch.Checkpoint, Record: batch.Record, Skip: batch.Skip,
	}
	switch work.GetKind() {
	case wire.Kind_KIND_SEAL:
		for i := range job.Spec.Steps {
			// A folder that is appended to has had the earlier batches' gaps added already.
			if step := &job.Spec.Steps[i]; step.Previous != "" && work.GetWrite().GetAppendStamp() == "" &&
				slices.Contains(job.Spec.WithDescendants(step), job.Spec.Step(stage.LastStep())) {
				work.Batch.States = append(work.Batch.States, string(step.Previous))
			}
		}
	case wire.Kind_KIND_RECORD:
		for _, output := range job.Status.Commit {
			writer := &stages[output.Stage].Spec
			sealed := &wire.Sealed{Write: wireWrite(job, writer), Inputs: output.Inputs.Uint64()}
			if writer.State {
				sealed.State = string(writer.LastStep())
			}
			work.Batch.Outputs = append(work.Batch.Outputs, sealed)
		}
	}
}

// wireLook adds to a Look's order what the Stream's job reads.
func wireLook(order *wire.Look, job *v1alpha1.Job) *wire.Look {
	look := proto.CloneOf(order)
	for i := range job.Spec.Steps {
		switch step := &job.Spec.Steps[i]; {
		case step.Kafka != nil:
			look.Sources = append(look.Sources, &wire.Look_Source{Step: string(step.Name), Kafka: wireKafka(step, job)})
		case step.ReadsNew():
			look.Sources = append(look.Sources, &wire.Look_Source{Step: string(step.Name), Read: wireRead(step, job, nil)})
		case step.Previous != "" && !slices.Contains(look.GetStates(), string(step.Previous)):
			look.States = append(look.States, string(step.Previous))
		}
	}
	return look
}

var wireKafkaFormats = map[v1alpha1.KafkaFormat]wire.Kafka_Format{
	v1alpha1.KafkaEnvelope: wire.Kafka_FORMAT_ENVELOPE, v1alpha1.KafkaJSON: wire.Kafka_FORMAT_JSON,
}

func wireKafka(step *v1alpha1.Step, job *v1alpha1.Job) *wire.Kafka {
	kafka := step.Kafka
	out := &wire.Kafka{
		Brokers: kafka.Brokers, Topic: kafka.Topic, MaxRecordsPerBatch: kafka.MaxRecordsPerBatch, Secret: kafka.Secret,
		Format: wireKafkaFormats[kafka.Format], Columns: kafka.Columns,
		AllowsGaps: slices.ContainsFunc(job.Spec.WithInputOf(step), (*v1alpha1.Step).AllowsGaps),
	}
	if at, err := time.Parse(time.RFC3339, kafka.StartAt); err == nil {
		out.Start, out.StartMillis = wire.Kafka_START_TIME, at.UnixMilli()
	} else if kafka.StartAt == v1alpha1.StartLatest {
		out.Start = wire.Kafka_START_LATEST
	}
	return out
}
