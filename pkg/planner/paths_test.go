package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/internal/protocol/location"
)

const envOfPaths = `env: [{name: DAY, value: mon}, {name: CLAIM, value: data}, {name: ROOT, value: "pvc://$(CLAIM)/in"},
  {name: GLOB, value: 'a*,[b]{c}?\'}, {name: EMPTY}, {name: DOT, value: ./}, {name: UP, value: ../x}, {name: LINE, value: "a\n"},
  {name: SECRET, valueFrom: {secretKeyRef: {name: s, key: k}}}, {name: HIDDEN, value: "x$(SECRET)"},
  {name: EARLY, value: "$(LATE)"}, {name: LATE, value: "$$(DAY)"}]`

func TestVariablesInPathsExpand(t *testing.T) {
	for path, want := range map[string]Paths{
		"$(ROOT)/$(DAY)":    {[]string{"pvc://data/in/tue"}, "pvc://data/in/tue"},
		"s3://$(CLAIM)/x":   {[]string{"s3://data/x"}, "s3://data/x"},
		"/$$(DAY)/$$/$DAY":  {[]string{"/$(DAY)/$$/$DAY"}, "/$(DAY)/$$/$DAY"},
		"/$(LATE)":          {[]string{"/$(DAY)"}, "/$(DAY)"},
		`/\$(DAY)/\\$(DAY)`: {[]string{`/\$(DAY)/\\tue`}, `/\tue/\\tue`},
	} {
		job := parse(t, fmt.Sprintf("{%s, steps: [{name: a, env: [{name: DAY, value: tue}], read: {paths: [%q]}, write: {path: %[2]q}}]}", envOfPaths, path))
		if got := PathsOf(job, &job.Spec.Steps[0]); !slices.Equal(got.Read, want.Read) || got.Write != want.Write {
			t.Errorf("%s gave %q, want %q", path, got, want)
		}
	}
}

func TestAValueIsNeverAGlob(t *testing.T) {
	job := parse(t, "{"+envOfPaths+", steps: [{name: a, read: {paths: ['/{$(GLOB),z}']}}]}")
	globs, err := location.Compile(PathsOf(job, &job.Spec.Steps[0]).Read[0])
	if err != nil || len(globs) != 2 || globs[0].Prefix() != `a*,[b]{c}?\` {
		t.Errorf("got %+v, %v", globs, err)
	}
}

func TestPathsThatCannotBeExpandedAreRefused(t *testing.T) {
	doubling := "{name: V0, value: xx}"
	for i := range 60 {
		doubling += fmt.Sprintf(", {name: V%d, value: '$(V%d)$(V%[2]d)'}", i+1, i)
	}
	for path, want := range map[string]string{
		"pvc://d/$(NONE)":       "$(NONE) is not set in env",
		"pvc://d/$(DAY":         "is not closed",
		"pvc://d/$(EMPTY)":      "names nothing",
		"pvc://d/$(DOT)":        "names nothing",
		"pvc://d/$(UP)":         `may not contain ".."`,
		"pvc://d/$(LINE)":       "line break",
		"pvc://d/$(SECRET)":     "SECRET comes from valueFrom",
		"pvc://d/$(HIDDEN)":     "SECRET comes from valueFrom",
		"pvc://d/$(EARLY)":      "EARLY refers to $(LATE)",
		"pvc://d/$(V60)":        "more than 4096 bytes",
		"pvc://d/$(V10)/$(V10)": "more than 4096 bytes",
		"$(DAY)/x":              "must start with",
	} {
		for _, field := range []string{"read: {paths: [%q]}", "count: 1, write: {path: %q}"} {
			_, err := Plan(parse(t, fmt.Sprintf("{%s, steps: [{name: a, env: [%s], "+field+"}]}", envOfPaths, doubling, path)))
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s in %s gave the error %v, want %q", path, field, err, want)
			}
		}
	}
	wantFault(t, "{"+envOfPaths+", steps: [{name: a, read: {paths: ['$(ROOT)']}, write: {path: 'pvc://data/in/$(DAY)'}}]}",
		"step a: writes pvc://data/in/mon, under which step a reads pvc://data/in")
}
