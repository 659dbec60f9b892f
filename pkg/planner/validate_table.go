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
			if last := lastAggregatedField(s.Shuffle); e.role == v1alpha1.RoleFrom && e.parent.width > 0 && last > e.parent.width && splitsAtTabs(s.Shuffle) {
				return fmt.Errorf("the shuffle names field %d, but the rows of %s have only %d", last, e.parent.Name, e.parent.width)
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
	case write.Columns != nil && s.width > 0 && int(s.width) != len(write.Columns):
		return fmt.Errorf("write.columns has %d columns, but the step's rows have %d fields", len(write.Columns), s.width)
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

// findWidth returns how many fields each of the step's lines has, or 0 if the spec does not show that.
func (s *step) findWidth() int32 {
	switch {
	case !s.PassesThrough():
		return 0
	case s.Read != nil:
		return int32(len(s.Read.Columns))
	case s.Kafka != nil:
		return int32(len(s.Kafka.Columns))
	case s.Shuffle != nil && s.Shuffle.Aggregate != nil && !splitsAtTabs(s.Shuffle):
		return 0
	case s.Shuffle != nil && s.Shuffle.Aggregate != nil:
		return int32(len(s.Shuffle.KeyFields()) + len(s.Shuffle.Aggregate))
	case len(s.inputs) == 1:
		return s.inputs[0].parent.width
	}
	return 0
}
