package planner

import (
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestTablesThatCannotWorkAreRefused(t *testing.T) {
	const rows, files = "{name: r, read: {paths: [/in], format: CSV, columns: [a, b]}}, ", "{name: f, count: 1, script: x, output: Files}, "
	read := func(fields string) string { return "{name: a, read: {paths: [/in], " + fields + "}}" }
	shuffle := func(fields string) string { return rows + "{name: a, from: [r], shuffle: {" + fields + "}}" }
	write := func(fields string) string {
		return rows + "{name: a, from: [r], write: {path: 'pvc://d/o', " + fields + "}}"
	}
	const count, two = "aggregate: [{op: Count}]", "columns: [{name: a}, {name: b}]"
	for steps, want := range map[string]string{
		read("columns: [a]"):                                           "read.columns needs format CSV, JSON or Parquet",
		read("maxBadRecords: 1"):                                       "read.maxBadRecords needs format CSV, JSON or Parquet",
		read("format: JSON, skipHeader: true"):                         "read.skipHeader needs format Lines or CSV",
		read("format: Parquet, encoding: GBK"):                         "read.encoding needs",
		read("format: CSV, filesPerTask: 2"):                           "would put the headers of CSV files among the rows",
		"{name: a, kafka: {brokers: ['k:1'], topic: t, columns: [a]}}": "kafka.columns needs format JSON",
		"{name: r, read: {paths: [/in], format: CSV, maxBadRecords: 1}}, {name: a, count: 1, script: x, broadcast: [r]}": "remove that step's maxBadRecords",

		shuffle("by: Each, " + count):                                            "shuffle.aggregate does not apply to Each",
		shuffle("sortBy: [{field: 2}], " + count):                                "sort those in a further step",
		shuffle("separator: '.', " + count):                                      "no part of a number",
		shuffle("separator: ', ', " + count):                                     "one character",
		shuffle("aggregate: [{op: Sum}]"):                                        "a Sum with no field",
		shuffle("aggregate: [{op: Sum, field: 3}]"):                              "names field 3, but the rows of r have only 2",
		shuffle("splitHotKeys: true, " + count):                                  "leaves no key hot",
		shuffle("splitHotKeys: true, partitions: 2"):                             "remove shuffle.partitions",
		shuffle("splitHotKeys: true, by: Single"):                                "does not apply to Single",
		files + "{name: a, from: [f], shuffle: {" + count + "}}":                 "need lines, and f gives Files",
		shuffle("splitHotKeys: true, by: Range, key: [1], sortBy: [{field: 2}]"): "would break the order",

		write("columns: [{name: b}, {name: a}]"):                                                            "in another order",
		"{name: a, read: {paths: [/in], format: JSON}, write: {path: 'pvc://d/o', columns: [{name: doc}]}}": "is the whole object",
		write("format: Parquet"):                                                "needs write.columns",
		write("columns: [{name: a}]"):                                           "has 1 columns, but the step's rows have 2",
		write("columns: [{name: a}, {name: A}]"):                                `has "A" twice`,
		write("columns: [{name: a}, {name: b, type: Decimal}]"):                 "needs a scale",
		write("columns: [{name: a}, {name: b, scale: 0}]"):                      "needs type: Decimal",
		write("partitionBy: [a]"):                                               "not in write.columns",
		write(two + ", partitionBy: [a, a]"):                                    "twice",
		write(two + ", partitionBy: [b, a]"):                                    "leaves none for the parts",
		write("columns: [{name: .a}, {name: b}], partitionBy: [.a]"):            "would be hidden",
		files + "{name: a, from: [f], write: {path: 'pvc://d/o', " + two + "}}": "need output: Lines",
	} {
		if _, err := Plan(parse(t, "{image: i, steps: ["+steps+"]}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got: %v\nwant: %s", steps, err, want)
		}
	}
}

func TestARecordMustFitOnlyWhatItReachesUnchanged(t *testing.T) {
	job := parse(t, `
steps:
- {name: rows, read: {paths: [/in], format: CSV, maxBadRecords: 1}}
- {name: sorted, from: [rows], shuffle: {by: Range}, write: {path: "pvc://d/a", format: JSON, columns: [{name: a, type: Int}]}}
- {name: sums, from: [sorted], shuffle: {aggregate: [{op: Count, field: 3}, {op: Max, field: 2}]}, write: {path: "pvc://d/b", columns: [{name: b}]}}
- {name: changed, from: [rows], script: x, write: {path: "pvc://d/c", columns: [{name: c}]}}
- {name: below, from: [changed], shuffle: {aggregate: [{op: Sum, field: 4}]}}`)
	want := Needs{Writes: []v1alpha1.Write{{Format: v1alpha1.WriteJSON, Columns: []v1alpha1.Column{{Name: "a", Type: v1alpha1.TypeInt}}}}, Numbers: []int32{2}}
	if diff := gocmp.Diff(want, NeedsOf(&job.Spec, &job.Spec.Steps[0])); diff != "" {
		t.Error(diff)
	}
}
