package runner

import (
	"context"
	"io"

	"github.com/millrace-dev/millrace/internal/data/kafka"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// topic returns a source whose troubles go with the attempt's heartbeats. A Stream may be started before its topic exists.
func (a *attempt) topic(source *wire.Kafka) *kafka.Topic {
	return a.kafka.Topic(source, a.work.GetKind() == wire.Kind_KIND_LOOK, a.obstacle.Store)
}

// divideTopic divides a batch's offsets into tasks or, in a plain Job, all that the topic has now.
func (a *attempt) divideTopic(ctx context.Context) ([][]byte, error) {
	topic := a.topic(a.work.GetKafka())
	offsets, err := a.offsetsToRead(ctx, topic)
	if err != nil {
		return nil, err
	}
	if a.work.GetBatch() == nil { // A Stream's next record may be the first to have a column.
		if err := topic.FindColumns(ctx, offsets); err != nil {
			return nil, err
		}
	}
	return topic.Survey(ctx, offsets, int(a.work.GetParallelism()), a.work.GetBatch().GetSkip())
}

func (a *attempt) offsetsToRead(ctx context.Context, topic *kafka.Topic) (kafka.Extent, error) {
	if a.work.GetBatch() != nil {
		_, batch, err := a.recordedBatch(ctx)
		if err != nil {
			return kafka.Extent{}, err
		}
		return batch.OffsetsOf(a.firstStep(), a.work.GetKafka().GetTopic()), nil
	}
	all, err := topic.Extent(ctx)
	if err != nil {
		return all, err
	}
	return topic.FromStartAt(ctx, all)
}

func identifyOffsets(work *wire.Work, index uint32, entry []byte) (wire.TaskInput, error) {
	names, content, err := kafka.ParseEntry(entry)
	return work.Sign(index, wire.NameInput(names...), content), err
}

func (a *attempt) openOffsets(ctx context.Context, in *input) error {
	entry, err := a.blocks.SurveyEntry(ctx)
	if err != nil {
		return err
	}
	if in.TaskInput, err = identifyOffsets(a.work, a.task.GetIndex(), entry); err != nil {
		return err
	}
	a.name.set(in.Name)
	in.source = func(ctx context.Context, w io.Writer) error {
		return a.topic(a.work.GetKafka()).Copy(ctx, writers.Counting(w, &a.inputBytes), entry, &a.read, a.badRecords())
	}
	return nil
}
