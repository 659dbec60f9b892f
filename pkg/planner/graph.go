package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/spelling"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// step is a Step with its names resolved.
type step struct {
	*v1alpha1.Step
	pod             podtemplate.Template
	slots           slots
	inputs, readers []edge
	after           []*step
	// awaited is true if another step is `after` this one.
	awaited bool
	// gapSource is this step or an ancestor that has maxFailedTasks or maxBadRecords, if any has.
	gapSource *step
	// badSources are those of this step and all that it needs that have maxBadRecords.
	badSources []*step
	// newSource is this step or an ancestor that reads what is new, and stateSource one that has previous, if any does.
	newSource, stateSource *step
	// isState is true if some step's previous names this one.
	isState bool
	// files is true if its output is files.
	files bool
	rows  rowShape

	paths  Paths
	reads  []location.Location
	writes location.Location
	// claims are all the claims that the step mounts. pathClaims are those that a Paths read refers to, which the
	// step's descendants mount too.
	claims, pathClaims []string
}

// slots are a step's own settings, or else the Job's.
type slots struct{ parallelism, perPod int32 }

type edge struct {
	parent  *step
	role    v1alpha1.InputRole
	shuffle *v1alpha1.Shuffle
}

type graphBuilder struct {
	job    *v1alpha1.Job
	byName map[v1alpha1.StepName]*step
	// visiting is the chain of steps being visited, which an error about a cycle shows.
	visiting []string
	sorted   []*step
}

// buildGraph returns the steps parents first, and otherwise as listed.
func buildGraph(job *v1alpha1.Job) ([]*step, error) {
	b := graphBuilder{job: job, byName: map[v1alpha1.StepName]*step{}}
	for i := range job.Spec.Steps {
		spec := &job.Spec.Steps[i]
		if b.byName[spec.Name] != nil {
			return nil, fmt.Errorf("step %s is defined twice", spec.Name)
		}
		b.byName[spec.Name] = &step{Step: spec}
	}
	for _, spec := range job.Spec.Steps {
		if kept := b.byName[spec.Previous]; kept != nil {
			kept.isState = true
		} else if spec.Previous != "" {
			return nil, fmt.Errorf("step %s: %w", spec.Name, unknownStep(&job.Spec, "previous", spec.Previous, ""))
		}
		if err := b.visit(b.byName[spec.Name]); err != nil {
			return nil, err
		}
	}
	return b.sorted, nil
}

func (b *graphBuilder) visit(s *step) error {
	if slices.Contains(b.sorted, s) {
		return nil
	}
	if start := slices.Index(b.visiting, string(s.Name)); start >= 0 {
		return fmt.Errorf("step %s is in a cycle: %s needs %[1]s", s.Name, strings.Join(b.visiting[start:], " needs "))
	}
	b.visiting = append(b.visiting, string(s.Name))
	if err := b.link(s); err != nil {
		return err
	}
	b.visiting = b.visiting[:len(b.visiting)-1]
	if err := b.describe(s); err != nil {
		return fmt.Errorf("step %s: %w", s.Name, err)
	}
	b.sorted = append(b.sorted, s)
	return nil
}

func (b *graphBuilder) link(s *step) (err error) {
	for _, field := range []struct {
		role  v1alpha1.InputRole
		names []v1alpha1.StepName
	}{{v1alpha1.RoleFrom, s.From}, {v1alpha1.RoleJoin, s.Join}, {v1alpha1.RoleBroadcast, s.Broadcast}} {
		parents, err := b.resolve(s, strings.ToLower(string(field.role)), field.names)
		if err != nil {
			return err
		}
		for _, parent := range parents {
			e := edge{parent: parent, role: field.role, shuffle: s.shuffleOf(parent, field.role)}
			s.inputs, parent.readers = append(s.inputs, e), append(parent.readers, e)
		}
	}
	s.after, err = b.resolve(s, "after", s.After)
	for _, earlier := range s.after {
		earlier.awaited = true
	}
	return err
}

// shuffleOf returns the shuffle that one parent must lay its output out for, with that parent's own key.
func (s *step) shuffleOf(parent *step, role v1alpha1.InputRole) *v1alpha1.Shuffle {
	if s.Shuffle == nil || role == v1alpha1.RoleBroadcast {
		return nil
	}
	shuffle := *s.Shuffle
	if key, own := shuffle.JoinKeys[parent.Name]; own && role == v1alpha1.RoleJoin {
		shuffle.Key = key
	}
	if shuffle.JoinKeys = nil; role == v1alpha1.RoleJoin {
		shuffle.Aggregate = nil
	}
	return &shuffle
}

func (b *graphBuilder) resolve(s *step, field string, names []v1alpha1.StepName) ([]*step, error) {
	var parents []*step
	for _, name := range names {
		parent := b.byName[name]
		if parent == nil {
			return nil, fmt.Errorf("step %s: %w", s.Name, unknownStep(&b.job.Spec, field, name, s.Name))
		}
		if slices.Contains(parents, parent) {
			return nil, fmt.Errorf("step %s: %s names %s twice", s.Name, field, name)
		}
		if err := b.visit(parent); err != nil {
			return nil, err
		}
		parents = append(parents, parent)
	}
	return parents, nil
}

// unknownStep suggests the steps that a field could name, which are all but one.
func unknownStep(job *v1alpha1.JobSpec, field string, name, but v1alpha1.StepName) error {
	var names []v1alpha1.StepName
	for _, step := range job.Steps {
		if step.Name != but {
			names = append(names, step.Name)
		}
	}
	remedy := "add a step of that name"
	if spelling.Nearest(name, names) != "" {
		remedy = spelling.Hint(name, names)
	} else if len(names) > 0 {
		remedy += ", or choose from these: " + spelling.Either(names)
	}
	return fmt.Errorf("%s names the unknown step %s; %s", field, name, remedy)
}

// describe fills in what follows from a step's spec and its parents.
func (b *graphBuilder) describe(s *step) (err error) {
	if s.pod, err = podtemplate.ForStep(&b.job.Spec, s.Step); err != nil {
		return err
	}
	if s.paths, err = expandPaths(b.job, s.Step); err != nil {
		return err
	}
	s.slots = slots{cmp.Or(s.Parallelism, b.job.Spec.Parallelism), cmp.Or(s.SlotsPerPod, b.job.Spec.SlotsPerPod)}
	s.gapSource = s.findSource(s.AllowsGaps() || s.MaxBadRecords() > 0, func(parent *step) *step { return parent.gapSource })
	s.newSource = s.findSource(s.ReadsNew(), func(parent *step) *step { return parent.newSource })
	s.stateSource = s.findSource(s.Previous != "", func(parent *step) *step { return parent.stateSource })
	s.findBadSources()
	s.rows = s.findRows()
	s.files = s.Output == v1alpha1.OutputFiles || (s.Output == "" && s.PassesThrough() && s.takes(true))
	for _, e := range s.inputs {
		s.pathClaims = union(s.pathClaims, e.parent.pathClaims)
	}
	if s.Read != nil {
		for _, path := range s.paths.Read {
			pattern, err := location.Parse(path)
			if err == nil {
				err = location.CheckPattern(pattern)
			}
			if err != nil {
				return fmt.Errorf("read: %w", err)
			}
			s.reads = append(s.reads, pattern)
		}
		s.claims = claimsOf(s.reads...)
		if s.Read.Format == v1alpha1.FormatPaths {
			s.pathClaims = union(s.pathClaims, s.claims)
		}
	}
	if s.Write != nil {
		if s.writes, err = location.Parse(s.paths.Write); err != nil {
			return fmt.Errorf("write: %w", err)
		}
		s.claims = union(s.claims, claimsOf(s.writes))
	}
	s.claims = union(s.claims, s.pathClaims)
	return checkKeys(s)
}

// findSource returns this step if it is a source, and otherwise the first that a parent has found.
func (s *step) findSource(isSource bool, foundBy func(parent *step) *step) *step {
	if isSource {
		return s
	}
	for _, e := range s.inputs {
		if source := foundBy(e.parent); source != nil {
			return source
		}
	}
	return nil
}

// takes reports whether some parent in `from` gives files (if files is true) or lines (if it is false).
func (s *step) takes(files bool) bool {
	return slices.ContainsFunc(s.inputs, func(e edge) bool { return e.role == v1alpha1.RoleFrom && e.parent.files == files })
}

func claimsOf(locations ...location.Location) (claims []string) {
	for _, l := range locations {
		if l.Scheme == location.Claim {
			claims = append(claims, l.Root)
		}
	}
	return claims
}
