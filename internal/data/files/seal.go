package files

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxKeyBytes is S3's limit on a key.
const maxKeyBytes = 1024

// plan is the frozen choice of files to publish.
type plan []stagedFile

// Seal chooses one complete attempt of each task, makes sure that their files can be published together,
// and freezes the choice. If it is repeated, the first choice stands.
func (d *Destination) Seal(ctx context.Context) error {
	chosen, err := d.choose(ctx)
	if err != nil {
		return d.explain(err)
	}
	p, err := d.merge(chosen)
	if err != nil {
		return err
	}
	if err := d.target.inspect(ctx); err != nil {
		return d.explain(err)
	}
	return d.explain(d.target.freeze(ctx, p))
}

// choose returns for each task the latest attempt whose manifest and files are whole.
func (d *Destination) choose(ctx context.Context) ([]manifest, error) {
	if err := d.target.present(ctx); err != nil {
		return nil, err
	}
	sizes, err := d.target.sizes(ctx)
	if err != nil {
		return nil, err
	}
	candidates := map[string][]string{}
	for name := range sizes {
		if strings.HasSuffix(name, manifestSuffix) {
			index := strings.Split(name, ".")[1]
			candidates[index] = append(candidates[index], name)
		}
	}
	damaged := func(f stagedFile) bool {
		size, ok := sizes[f.Staged]
		return !ok || size != f.Size
	}
	chosen := make([]manifest, d.tasks)
	return chosen, inParallel(ctx, requestsAtOnce, len(chosen), func(ctx context.Context, index int) error {
		names := candidates[fmt.Sprint(index)]
		slices.Sort(names)
		for _, name := range slices.Backward(names) {
			content, err := d.target.read(ctx, name)
			if err != nil {
				return err
			}
			var m manifest
			if json.Unmarshal(content, &m) == nil && !slices.ContainsFunc(m.Files, damaged) {
				chosen[index] = m
				return nil
			}
		}
		return d.lost(fmt.Sprintf("the output of task %d", index))
	})
}

// merge joins the tasks' files, unless they could not all be in one folder.
func (o output) merge(chosen []manifest) (plan, error) {
	var p plan
	leftBy := map[string]uint32{}
	for _, m := range chosen {
		for _, f := range m.Files {
			name := string(f.Name)
			if fault := o.nameFault(name); fault != "" {
				return nil, wire.Fatalf(wire.ReasonBadOutput, "task %d left %q for %s, but %s", m.Index, name, o.folder, fault)
			}
			if other, taken := leftBy[name]; taken {
				return nil, wire.Fatalf(wire.ReasonBadOutput,
					"tasks %d and %d both left the file %q for %s; put $MILLRACE_INDEX in the name", other, m.Index, name, o.folder)
			}
			leftBy[name] = m.Index
			p = append(p, f)
		}
	}
	for _, folder := range p.folders() {
		if index, taken := leftBy[folder]; taken {
			return nil, wire.Fatalf(wire.ReasonBadOutput, "task %d left the file %q for %s, where another task left a folder", index, folder, o.folder)
		}
	}
	return p, nil
}

// nameFault says why a file cannot be published under this name, or returns "".
func (o output) nameFault(name string) string {
	top, _, _ := strings.Cut(name, "/")
	switch {
	case top == successName || isBookkeeping(name):
		return "that name is reserved"
	case path.Clean("/"+name) != "/"+name:
		return "that is not a path inside the folder"
	case o.folder.Scheme == location.S3 && (!utf8.ValidString(name) || len(path.Join(o.folder.Path, name)) > maxKeyBytes):
		return fmt.Sprintf("an S3 key must be UTF-8 and at most %d bytes long", maxKeyBytes)
	}
	return ""
}

func (p plan) names() []string {
	names := make([]string, len(p))
	for i, f := range p {
		names[i] = string(f.Name)
	}
	return names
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

// topNames returns the entries that the output folder gets.
func (p plan) topNames() []string {
	names := p.names()
	for i := range names {
		names[i], _, _ = strings.Cut(names[i], "/")
	}
	slices.Sort(names)
	return slices.Compact(names)
}
