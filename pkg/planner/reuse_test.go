package planner

import (
	"strings"
	"testing"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func stepsOf(t *testing.T, steps string) *v1alpha1.Job {
	return parse(t, "image: i\nsteps: ["+steps+"]")
}

func TestFaultsOfGapsCacheAndResumeAreNamed(t *testing.T) {
	const gaps, perInput = "{name: g, count: 1, maxFailedTasks: 1%}, {name: h, from: [g], shuffle: {}}, ", "cache: {per: Input}"
	for spec, want := range map[string]string{
		"steps: [{name: a, count: 1, maxFailedTasks: -1}]":                                                       "step a: maxFailedTasks cannot be negative",
		"steps: [" + gaps + "{name: a, count: 1, script: x, broadcast: [h]}]":                                    "has h in broadcast, which would lack the rows of failed tasks of step g",
		"steps: [" + gaps + "{name: l, count: 1}, {name: a, from: [l], join: [g], shuffle: {}, script: x}]":      "has g in join",
		"steps: [" + gaps + "{name: l, count: 1}, {name: a, from: [g], join: [l], shuffle: {}, script: x}]":      "",
		"steps: [" + gaps + "{name: a, count: 1, after: [g]}]":                                                   "",
		"steps: [{name: g, count: 1, maxFailedTasks: 0%}, {name: a, count: 1, script: x, broadcast: [g]}]":       "",
		"steps: [{name: a, count: 1, " + perInput + "}]":                                                         "step a: cache.per: Input needs tasks with inputs of their own",
		"steps: [{name: l, count: 1}, {name: a, from: [l], shuffle: {}, " + perInput + "}]":                      "step a: cache.per: Input needs",
		`steps: [{name: a, items: [x], command: [x, "$(MILLRACE_TASKS)"], ` + perInput + "}]":                    "step a: $(MILLRACE_TASKS) is not set",
		`steps: [{name: a, items: [x], script: "x >$MILLRACE_INDEX"}, {name: b, from: [a], ` + perInput + "}]":   "step a: $MILLRACE_INDEX is not set, because step b",
		`steps: [{name: a, items: [x], command: [sh, -c, "x ${MILLRACE_INDEX}"], ` + perInput + "}]":             "${MILLRACE_INDEX} is not set",
		`steps: [{name: a, items: [x], command: ["$$(MILLRACE_INDEX) ${MILLRACE_INDEX:-0}"], ` + perInput + "}]": "",
		`steps: [{name: a, count: 1, script: "x $MILLRACE_INDEX"}, {name: b, from: [a], ` + perInput + "}]":      "",
		"resume: {job: job}\nsteps: [{name: a, count: 1}]":                                                       "resume.job names this Job",
		"resume: {job: old, keep: [b]}\nsteps: [{name: a, count: 1}]":                                            "resume.keep names the unknown step b",
	} {
		if _, err := Plan(parse(t, "image: i\n"+spec)); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s\ngave %v, want %q", spec, err, want)
		}
	}
}

func TestStepsFuseAsTheirReuseNeeds(t *testing.T) {
	const (
		a, b, c   = "{name: a, items: [x]}, ", "{name: b, from: [a]}, ", "{name: c, from: [b]}"
		roomierB  = "{name: b, from: [a], resources: {limits: {memory: 1Gi}}, parallelism: 2}, "
		perInputB = "{name: b, from: [a], cache: {per: Input}}, "
		shuffledC = "{name: c, from: [b], shuffle: {}}"
	)
	for _, test := range []struct{ failed, steps, want string }{
		{steps: a + perInputB + c, want: "a,b c"},
		{steps: "{name: a, count: 1}, " + perInputB + c, want: "a b c"},
		{steps: a + perInputB + shuffledC, want: "a,b packs c"},
		{steps: a + "{name: b, from: [a], script: x, output: Files, cache: {per: Input}}, " + shuffledC, want: "a,b relay c"},
		{steps: a + "{name: b, from: [a], cache: {}}, " + shuffledC, want: "a,b relay c"},
		{steps: a + roomierB + c, want: "a b c"},
		{failed: a + b + c, steps: a + roomierB + c, want: "a,b,c"},
		{failed: a + roomierB + c, steps: a + b + c, want: "a b c"},
		{failed: a + b + c, steps: a + "{name: b, from: [a], image: other}, " + c, want: "a b c"},
	} {
		var resumed []v1alpha1.StageSpec
		if test.failed != "" {
			resumed = plannedStages(t, "image: i\nsteps: ["+test.failed+"]")
		}
		stages, err := Plan(stepsOf(t, test.steps), resumed...)
		var got []string
		for _, stage := range stages {
			switch {
			case stage.Packs:
				got = append(got, "packs")
			case stage.Relay:
				got = append(got, "relay")
			default:
				got = append(got, stage.Pipeline)
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s after %q has the stages %q, want %s: %v", test.steps, test.failed, got, test.want, err)
		}
	}
}

func TestAllowanceIsRoundedDown(t *testing.T) {
	for _, test := range []struct {
		limit       string
		tasks, want int32
	}{{"3", 1, 3}, {"29%", 100, 29}, {"5%", 39, 1}, {"5%", 19, 0}, {"0.0001%", 1_000_000, 1}, {"100%", 1_000_000, 1_000_000}, {"0%", 10, 0}} {
		if got := stepsOf(t, "{name: a, maxFailedTasks: "+test.limit+"}").Spec.Steps[0].Allowance(test.tasks); got != test.want {
			t.Errorf("%s of %d is %d, want %d", test.limit, test.tasks, got, test.want)
		}
	}
}
