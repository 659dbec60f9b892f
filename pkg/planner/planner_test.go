package planner

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

var update = flag.Bool("update", false, "Replace the expected plans.")

// parse reads a Job's spec, with those of the API's defaults that the planner reads.
func parse(t *testing.T, spec string) *v1alpha1.Job {
	t.Helper()
	job := &v1alpha1.Job{Spec: v1alpha1.JobSpec{Parallelism: 8, SlotsPerPod: 1}}
	job.Name = "job"
	if err := yaml.UnmarshalStrict([]byte(spec), &job.Spec); err != nil {
		t.Fatal(err)
	}
	for _, step := range job.Spec.Steps {
		if step.Shuffle != nil {
			step.Shuffle.By = cmp.Or(step.Shuffle.By, v1alpha1.ByHash)
		}
		if step.Read != nil {
			step.Read.Format = cmp.Or(step.Read.Format, v1alpha1.FormatLines)
		}
	}
	return job
}

func plannedStages(t *testing.T, spec string) []v1alpha1.StageSpec {
	t.Helper()
	job := parse(t, spec)
	stages, err := Plan(job)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(parse(t, spec), job); diff != "" {
		t.Errorf("planning changed the Job:\n%s", diff)
	}
	for id, stage := range stages {
		if int(stage.ID) != id || int(stage.Stages) != len(stages) || stage.Job != "job" || stage.Parallelism != 8 {
			t.Errorf("stage %d is %+v", id, stage)
		}
		if stage.Writes && len(stage.Layouts) > 0 {
			t.Errorf("stage %d both stores and writes", id)
		}
		for _, input := range stage.Inputs {
			if input.Stage >= stage.ID || int(input.Layout) >= len(stages[input.Stage].Layouts) {
				t.Errorf("stage %d reads %+v", id, input)
			}
		}
	}
	return stages
}

func TestGoldenPlans(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no jobs: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			got, golden := describe(plannedStages(t, readFile(t, path))), strings.TrimSuffix(path, "yaml")+"plan"
			if *update {
				if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := gocmp.Diff(readFile(t, golden), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func describe(stages []v1alpha1.StageSpec) string {
	var text strings.Builder
	line := func(wanted bool, format string, args ...any) {
		if wanted {
			fmt.Fprintf(&text, format+"\n", args...)
		}
	}
	for _, stage := range stages {
		line(true, "%d %s %s", stage.ID, stage.Type, stage.Pipeline)
		for _, input := range stage.Inputs {
			line(true, "  %s %d, layout %d", strings.ToLower(string(input.Role)), input.Stage, input.Layout)
		}
		line(len(stage.After) > 0, "  after %v", stage.After)
		line(len(stage.Claims) > 0, "  mounts %v", stage.Claims)
		line(stage.Files, "  gives files")
		for _, layout := range stage.Layouts {
			line(true, "  stores %s", cmp.Or(layout.Shuffle, &v1alpha1.Shuffle{By: "as it is"}).By)
		}
		line(stage.Writes, "  writes")
	}
	return text.String()
}

func TestStepsFuseOnlyAtTheSameParallelismAndSlots(t *testing.T) {
	const spec = `
image: i
steps:
- {name: a, count: 1}
- {name: b, from: [a], parallelism: 8, slotsPerPod: 1}
- {name: c, from: [b], slotsPerPod: 2}
- {name: d, from: [c], parallelism: 20}
- {name: e, from: [d], parallelism: 4, slotsPerPod: 3, collect: true, write: {path: "pvc://c/out"}}`
	job := &parse(t, spec).Spec
	var got []string
	for _, stage := range plannedStages(t, spec) {
		got = append(got, fmt.Sprintf("%s: at most %d, sized for %d, %d to a pod",
			stage.Pipeline, job.OwnParallelism(&stage), job.PlannedParallelism(&stage), job.SlotsFor(&stage)))
	}
	if diff := gocmp.Diff([]string{
		"a,b: at most 8, sized for 8, 1 to a pod",
		"c: at most 0, sized for 8, 2 to a pod",
		"d: at most 20, sized for 8, 1 to a pod",
		"e: at most 4, sized for 4, 3 to a pod",
		"e(write): at most 4, sized for 4, 3 to a pod",
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The last step has 2^66 paths to the first, so a planner that followed each would never return.
func TestChainedDiamondsArePlannedOnce(t *testing.T) {
	spec := "image: i\nsteps:\n- {name: join66, from: [left66, right66]}\n- {name: join0, count: 1}\n- {name: last, from: [join66]}\n"
	for i := 66; i > 0; i-- {
		spec += fmt.Sprintf("- {name: left%d, from: [join%d]}\n- {name: right%[1]d, from: [join%d], shuffle: {}}\n", i, i-1)
		if i < 66 {
			spec += fmt.Sprintf("- {name: join%d, from: [left%[1]d, right%[1]d]}\n", i)
		}
	}
	if stages := plannedStages(t, spec); len(stages) != 199 || stages[198].Pipeline != "join66,last" {
		t.Errorf("200 steps gave %d stages", len(stages))
	}
}

func TestEachSideOfAJoinIsLaidOutByItsOwnKey(t *testing.T) {
	stages := plannedStages(t, `
image: i
steps:
- {name: staff, count: 1}
- {name: desks, count: 1}
- {name: older, count: 1}
- {name: bosses, from: [staff], join: [staff, desks, older], shuffle: {key: [3], joinKeys: {staff: [1], desks: [2]}}, script: x}`)
	var got []*v1alpha1.Shuffle
	for _, input := range stages[3].Inputs {
		got = append(got, stages[input.Stage].Layouts[input.Layout].Shuffle)
	}
	by := func(field int32) *v1alpha1.Shuffle {
		return &v1alpha1.Shuffle{By: v1alpha1.ByHash, Key: []int32{field}}
	}
	// The last side is of a Job that was stored before joinKeys was required.
	if diff := gocmp.Diff([]*v1alpha1.Shuffle{by(3), by(1), by(2), by(3)}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
