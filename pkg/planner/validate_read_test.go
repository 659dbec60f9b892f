package planner

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestReadSettingsThatCannotWorkAreRefused(t *testing.T) {
	for fields, want := range map[string]string{
		`encoding: Shift-JIS`:                    "",
		`encoding: latin1, format: CSV`:          "",
		`encoding: klingon`:                      `read.encoding "klingon" is not known`,
		`encoding: ISO-2022-KR`:                  "is not known",
		`encoding: GBK, format: Bytes`:           "read.encoding needs format Lines, CSV or JSON",
		`quote: ""`:                              "read.quote needs format CSV",
		`escape: '\'`:                            "read.escape needs format CSV",
		`allowRagged: true`:                      "read.allowRagged needs format CSV",
		`format: CSV, quote: "", escape: ""`:     "",
		`format: CSV, quote: "", delimiter: '"'`: "",
		`format: CSV, escape: '"'`:               "",
		`format: CSV, quote: ","`:                "read.delimiter cannot be a quote",
		`format: CSV, quote: "\n"`:               "read.quote cannot be",
		`format: CSV, escape: ;, delimiter: ;`:   "read.escape cannot be",

		`linesPerRecord: 4, filesPerTask: 2`:                      "",
		`format: Paths, filesPerTask: 2, groupBy: '(.*)_(?:1|2)'`: "",
		`format: CSV, linesPerRecord: 4`:                          "read.linesPerRecord needs format Lines",
		`format: Bytes, filesPerTask: 2`:                          "read.filesPerTask does not apply to format Bytes",
		`filesPerTask: 2, splitSize: 1Mi`:                         "remove one",
		`groupBy: (a)`:                                            "read.groupBy needs format Paths",
		`format: Paths, groupBy: (a), splitSize: 1Mi`:             "does not apply with read.groupBy",
		`format: Paths, groupBy: (a`:                              "missing closing )",
		`format: Paths, groupBy: a`:                               "has 0 groups",
		`format: Paths, groupBy: (a)(b)`:                          "has 2 groups",
	} {
		var read v1alpha1.Read
		if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &read); err != nil {
			t.Fatal(err)
		}
		if err := checkRead(&read); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave the error %v, want %q", fields, err, want)
		}
	}
}
