package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// checkTable checks a step's typed write, and that its write and its aggregate suit the rows that they get.
func checkTable(s *step) error {
	if s.Shuffle != nil && s.Shuffle.Aggregate != nil {
		for _, e := range s.inputs {
			if last := lastAggregatedField(s.Shuffle); e.role == v1alpha1.RoleFrom && e.parent.rows.width > 0 && last > e.parent.rows.width && splitsAtTabs(s.Shuffle) {
				return fmt.Errorf("the shuffle names field %d, but the rows of %s have only %d", last, e.parent.Name, e.parent.rows.width)
			}
		}
	}
	switch write := s.Write; {
	case write == nil:
		return nil
	case s.files && (write.Format != "" || write.Columns != nil):
		return errors.New("write.format and write.columns need output: Lines; files are published as they are")
	case write.Columns == nil && cmp.Or(write.Format, v1alpha1.WriteLines) != v1alpha1.WriteLines:
		return fmt.Errorf("write.format %s needs write.columns, as in columns: [{name: word}, {name: count, type: Int}]", write.Format)
	case write.Columns != nil && s.rows.width > 0 && int(s.rows.width) != len(write.Columns):
		return fmt.Errorf("write.columns has %d columns, but the step's rows have %d fields", len(write.Columns), s.rows.width)
	case s.rows.isReordered(write.Columns):
		return errors.New("write.columns has the names that were read, but in another order, which would put values under the wrong ones; list both alike")
	case write.Columns != nil && s.rows.isJSON:
		return errors.New(`write.columns needs rows, and the step's lines are JSON; pick fields with format JSON and columns, where "." is the whole object`)
	}
	return cmp.Or(checkColumns(s.Write.Columns), checkPartitions(s.Write))
}

func checkColumns(columns []v1alpha1.Column) error {
	// Spark and DuckDB ignore case in the names of columns.
	seen := map[string]bool{}
	for _, column := range columns {
		switch name := strings.ToLower(column.Name); {
		case seen[name]:
			return fmt.Errorf("write.columns has %q twice", column.Name)
		case column.Type == v1alpha1.TypeDecimal && column.Scale == nil:
			return fmt.Errorf("column %q is a Decimal, and needs a scale: how many digits follow the point", column.Name)
		case column.Type != v1alpha1.TypeDecimal && column.Scale != nil:
			return fmt.Errorf("column %q has a scale, which needs type: Decimal", column.Name)
		default:
			seen[name] = true
		}
	}
	return nil
}

func checkPartitions(write *v1alpha1.Write) error {
	for i, name := range write.PartitionBy {
		switch {
		case !slices.ContainsFunc(write.Columns, func(column v1alpha1.Column) bool { return column.Name == name }):
			return fmt.Errorf("write.partitionBy names %q, which is not in write.columns", name)
		case slices.Index(write.PartitionBy, name) < i:
			return fmt.Errorf("write.partitionBy names %q twice", name)
		case strings.HasPrefix(name, "."):
			return fmt.Errorf("write.partitionBy names %q, whose folders would be hidden", name)
		case i+1 == len(write.Columns):
			return errors.New("write.partitionBy names every column, which leaves none for the parts")
		}
	}
	return nil
}

func splitsAtTabs(shuffle *v1alpha1.Shuffle) bool { return cmp.Or(shuffle.Separator, "\t") == "\t" }

func lastAggregatedField(shuffle *v1alpha1.Shuffle) (last int32) {
	for _, result := range shuffle.Aggregate {
		last = max(last, result.Field)
	}
	return slices.Max(append([]int32{last}, shuffle.Key...))
}

// rowShape is what the spec shows of a step's lines.
type rowShape struct {
	// width is how many fields each has, or 0 if that is not known. names are those that the source has given them.
	width int32
	names []string
	// isJSON holds if each line is a JSON object, whose backslashes are not those of a row.
	isJSON bool
}

func (s *step) findRows() rowShape {
	named := func(names []string, isJSON bool) rowShape {
		return rowShape{int32(len(names)), names, isJSON && names == nil}
	}
	switch aggregates := s.Shuffle != nil && s.Shuffle.Aggregate != nil; {
	case !s.PassesThrough() || aggregates && !splitsAtTabs(s.Shuffle):
	case s.Read != nil:
		return named(s.Read.Columns, s.Read.Format == v1alpha1.FormatJSON)
	case s.Kafka != nil:
		return named(s.Kafka.Columns, s.Kafka.Format == v1alpha1.KafkaJSON || s.Kafka.Format == v1alpha1.KafkaEnvelope)
	case aggregates:
		return rowShape{width: int32(len(s.Shuffle.KeyFields()) + len(s.Shuffle.Aggregate))}
	case len(s.inputs) == 1:
		return s.inputs[0].parent.rows
	}
	return rowShape{}
}

// isReordered reports whether the columns have the names of the rows' fields, but in another order.
func (r rowShape) isReordered(columns []v1alpha1.Column) bool {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return !slices.Equal(names, r.names) && slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(r.names)))
}
