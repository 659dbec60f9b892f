package kafka

import (
	"bytes"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// jsonFormat makes a row of each value.
func jsonFormat(picker *table.JSONPicker, bad *table.BadRecords) lineFormat {
	return lineFormat{
		givesLine: func(r *kgo.Record) bool { return len(r.Value) > 0 },
		flaw: func(_ int32, r *kgo.Record) string {
			picker.Reset()
			if len(r.Value) > wire.MaxRecordBytes {
				return flawTooLarge
			}
			if err := picker.Add(bytes.TrimPrefix(r.Value, []byte("\ufeff"))); err != nil {
				return err.Error()
			}
			if err := bad.Check(picker.Fields, 0); err != nil {
				return "does not fit " + err.Error()
			}
			return ""
		},
		write: func(out *output, _ int32, _ *kgo.Record) {
			for i, column := range picker.Fields {
				if i > 0 {
					out.add([]byte{'\t'})
				}
				out.add(column[0])
			}
		},
	}
}

// FindColumns reads until some record has had each of kafka.columns, and fails if none has.
func (t *Topic) FindColumns(ctx context.Context, e Extent) error {
	if len(t.source.GetColumns()) == 0 {
		return nil
	}
	c, picker := t.newCall(ctx), table.NewJSONPicker(t.source.GetColumns())
	format := jsonFormat(picker, nil)
	var example []string
	for _, part := range e.Ranges {
		err := c.scan(e.ID, part, glanceBytes, func(r *kgo.Record) error {
			if !format.givesLine(r) || format.flaw(part.Partition, r) != "" {
				return nil
			}
			if len(picker.Unseen()) == 0 {
				return errFound
			}
			if example == nil {
				example = append([]string{}, table.PathsIn(r.Value)...)
			}
			return nil
		})
		if errors.Is(err, errFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if example == nil {
		return nil
	}
	return wire.Fatalf(wire.ReasonBadInput, "no record of topic %s has the column %q; the first has %s; correct kafka.columns",
		t.source.GetTopic(), picker.Unseen()[0], table.ListNames(example))
}
