package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// plan is the files that Seal has chosen to publish.
type plan []stagedFile

// Seal chooses one complete attempt of each task, makes sure that their files can be published together,
// and stores the choice. If Seal is repeated, the first choice stands.
func (d *Destination) Seal(ctx context.Context, gaps Gaps) error {
	finished, err := d.finished(ctx, d.inputs)
	if err != nil {
		return d.explain(err)
	}
	var chosen []manifest
	for index := range d.tasks {
		switch m, staged := finished[0][index]; {
		case gaps.Absent != nil && gaps.Absent.Contains(index):
		case !staged:
			return d.lost(fmt.Sprintf("the output of task %d", index))
		default:
			chosen = append(chosen, m)
		}
	}
	p, err := d.merge(chosen)
	if err == nil {
		p, err = d.addFailed(ctx, p, gaps.List)
	}
	if err != nil {
		return d.explain(err)
	}
	if err := d.target.inspect(ctx, p); err != nil {
		return d.explain(err)
	}
	content, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return d.explain(d.target.storePlan(ctx, p, content))
}

// Sealed returns the size of each file that Seal has chosen, by its name in the output folder.
// It is valid from Seal until Publish begins, and fails fatally if there is no plan for these inputs.
func (d *Destination) Sealed(ctx context.Context) (map[string]int64, error) {
	content, err := d.target.readPlan(ctx)
	if isAny(err, fs.ErrNotExist, ErrNoStaging) {
		return nil, d.lost("the plan")
	}
	var p plan
	if err == nil {
		err = json.Unmarshal(content, &p)
	}
	return p.sizes(), d.explain(err)
}

// merge joins the tasks' files into a plan, and fails if their names are invalid or clash.
func (d *Destination) merge(chosen []manifest) (plan, error) {
	var p plan
	leftBy := map[string]*manifest{}
	for i := range chosen {
		m := &chosen[i]
		for _, f := range m.Files {
			name := d.publishedName(m, f)
			f.Name = []byte(name)
			if err := d.checkName(name); err != nil {
				return nil, wire.Fatalf(wire.ReasonBadOutput, "task %d left %q for %s, but %v", m.Index, name, d.folder, err)
			}
			if other, taken := leftBy[name]; taken {
				return nil, d.clash(name, other, m)
			}
			leftBy[name] = m
			p = append(p, f)
		}
	}
	for _, folder := range p.folders() {
		if m, taken := leftBy[folder]; taken {
			return nil, wire.Fatalf(wire.ReasonBadOutput, "task %d left the file %q for %s, where another task left a folder", m.Index, folder, d.folder)
		}
	}
	return p, nil
}

// clash is the failure of two tasks that left files of one name.
func (d *Destination) clash(name string, first, second *manifest) error {
	const byKey = "put $MILLRACE_KEY in the name"
	advice := byKey
	switch {
	case first.InputName == "" || second.InputName == "":
	case first.InputKey == second.InputKey:
		advice = fmt.Sprintf("both have the input %s, so remove one, or put $MILLRACE_INDEX in the name", first.InputName)
	default:
		advice = fmt.Sprintf("their inputs are %s and %s; %s", first.InputName, second.InputName, byKey)
	}
	return wire.Fatalf(wire.ReasonBadOutput, "tasks %d and %d both left the file %q for %s; %s", first.Index, second.Index, name, d.folder, advice)
}

// checkName says why a file cannot be published under this name, or returns nil.
func (d *Destination) checkName(name string) error {
	top, _, _ := strings.Cut(name, "/")
	switch {
	case top == SuccessName || isBookkeeping(name):
		return errors.New("that name is reserved")
	case path.Clean("/"+name) != "/"+name:
		return errors.New("that is not a path inside the folder")
	}
	return d.target.checkName(name)
}

func (p plan) names() []string {
	names := make([]string, len(p))
	for i, f := range p {
		names[i] = string(f.Name)
	}
	return names
}

func (p plan) sizes() map[string]int64 {
	sizes := make(map[string]int64, len(p))
	for _, f := range p {
		sizes[string(f.Name)] = f.Size
	}
	return sizes
}

// folders returns the folders that the files are in, each after its parent.
func (p plan) folders() []string {
	folders := map[string]bool{}
	for _, f := range p {
		for dir := path.Dir(string(f.Name)); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// topNames returns the files and folders that lie directly in the output folder.
func (p plan) topNames() []string {
	names := p.names()
	for i := range names {
		names[i], _, _ = strings.Cut(names[i], "/")
	}
	slices.Sort(names)
	return slices.Compact(names)
}
