package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A query answers one request about many blocks of a dataset.
type query struct {
	blockquery.Query
	disk  *disk
	id    datasetID
	from  *datasetReader
	block shuffle.Block

	answer  blockquery.Answer
	weights shuffle.Weights
	parts   partList
}

// stillWorking returns a function to call whenever a slow answer makes progress. Once a second, it tells the client
// so, or fails if the client has gone.
func stillWorking(ctx context.Context, w http.ResponseWriter) func() error {
	lastWord := time.Now()
	return func() error {
		if time.Since(lastWord) <= time.Second {
			return nil
		}
		w.WriteHeader(http.StatusProcessing)
		lastWord = time.Now()
		return ctx.Err()
	}
}

// prepare works out the answer.
func (q *query) prepare(operation blockquery.Operation, working func() error) error {
	var visit func(slot) error
	switch {
	case operation == blockquery.Count:
		visit = q.count
	case operation == blockquery.Describe:
		visit = q.describe
	case operation == blockquery.Measure:
		visit = q.measure
	case operation == blockquery.Sample && q.Step > 0:
		visit, q.weights = q.sample, shuffle.Weights{}
	case operation == blockquery.Fetch:
		visit = q.locate
	default:
		return fmt.Errorf("%w: %q is no operation, or lacks an argument", errBadRequest, operation)
	}
	indexes, err := parseIndexes(q.Indexes)
	if err != nil {
		return err
	}

	lost := roaring.New()
	for index := range roaring.Values(indexes) {
		if err := working(); err != nil {
			return err
		}
		at, ok := q.from.slot(index)
		if !ok {
			q.disk.dropDamaged(q.id, slot{index: index}, errSlotUnreadable)
			lost.Add(index)
			continue
		}
		q.answer.Digest += wire.DigestTerm(index, at.Digest)
		if err := visit(at); errors.Is(err, shuffle.ErrDamaged) {
			q.disk.dropDamaged(q.id, at, err)
			lost.Add(index)
		} else if err != nil {
			return err
		}
	}

	if !lost.IsEmpty() {
		q.answer, q.parts = blockquery.Answer{}, nil
		q.answer.Lost, err = lost.ToBytes()
		return err
	}
	for label, bytes := range q.weights {
		q.answer.Samples = append(q.answer.Samples, blockquery.Weight{Label: []byte(label), Bytes: bytes})
	}
	return nil
}

func parseIndexes(encoded []byte) (*roaring.Bitmap, error) {
	indexes := roaring.New()
	err := indexes.UnmarshalBinary(encoded)
	if err == nil {
		err = indexes.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the indexes are not a bitmap: %w", errBadRequest, err)
	}
	if !indexes.IsEmpty() && indexes.Maximum() >= wire.MaxTasks {
		return nil, fmt.Errorf("%w: an index is not below %d", errBadRequest, wire.MaxTasks)
	}
	return indexes, nil
}

func (q *query) count(at slot) error {
	q.answer.Bytes += at.Bytes
	q.answer.Records = append(q.answer.Records, at.Records)
	return nil
}

func (q *query) describe(at slot) error {
	if err := q.from.open(&q.block, at); err != nil {
		return err
	}
	return q.describeOpenBlock()
}

func (q *query) describeOpenBlock() error {
	input, err := q.block.Input()
	if q.Nameless {
		input.Name = ""
	}
	q.answer.Descriptions.Add(blockquery.Description{Digest: q.block.Digest, Input: input})
	return err
}

func (q *query) measure(at slot) error {
	if err := q.from.open(&q.block, at); err != nil {
		return err
	}
	extent, _, err := q.block.Select(q.Layout, q.Span)
	q.answer.Sizes = append(q.answer.Sizes, extent.Payload)
	return err
}

func (q *query) sample(at slot) error {
	if err := q.from.open(&q.block, at); err != nil {
		return err
	}
	return q.block.Sample(q.Layout, at.index, q.Step, func(label []byte, weight int64) {
		if len(q.weights) <= wire.MaxTasks {
			q.weights[string(label)] += weight
		}
	})
}

func (q *query) locate(at slot) error {
	span, first := q.Span, false
	if w := q.Window; w != nil {
		if at.index < w.First || at.index > w.Last {
			return nil
		}
		if first = at.index == w.First; !first && !w.SpansEach {
			span.Low = nil
		}
		if at.index != w.Last && !w.SpansEach {
			span.High = nil
		}
	}
	if err := q.from.open(&q.block, at); err != nil {
		return err
	}
	extent, before, err := q.block.Select(q.Layout, span)
	if err != nil {
		return err
	}
	orderVersion, census, err := q.block.Notes(q.Layout)
	if err != nil {
		return err
	}
	q.answer.Census = shuffle.SumCensuses(q.answer.Census, census)
	q.answer.OtherOrder = q.answer.OtherOrder || orderVersion != q.OrderVersion
	if first {
		q.answer.Before = append(q.answer.Before, before...)
	}
	if extent.Payload > 0 {
		q.answer.Bytes += extent.Payload
		q.answer.Parts++
		q.parts.add(part{at, extent})
	}
	if !q.Item {
		return nil
	}
	if q.answer.Item, err = q.block.Item(); err != nil {
		return err
	}
	return q.describeOpenBlock()
}

// send writes the answer and the parts. At a damaged block it writes a frame that the reader reports
// as damage, and stops.
func (q *query) send(to io.Writer) error {
	return shuffle.Buffers.Buffered(to, func(w *bufio.Writer) error {
		if err := blockquery.WriteAnswer(w, &q.answer); err != nil {
			return err
		}
		for len(q.parts) > 0 {
			p := q.parts.take()
			header := blockquery.PartHeader{Index: p.index, Payload: p.extent.Payload}
			if _, err := w.Write(header.AppendTo(w.AvailableBuffer())); err != nil {
				return err
			}
			block, err := q.from.bytes(p.slot)
			if err != nil {
				return err
			}
			if err := shuffle.CopyFrames(w, block, p.extent); errors.Is(err, shuffle.ErrDamaged) {
				q.disk.dropDamaged(q.id, p.slot, err)
				return shuffle.WriteDamage(w)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}
