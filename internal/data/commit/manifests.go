package commit

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// reusedSuffix ends the name of a file that lists the manifests which a Reuse has taken over. Listing them costs one
// write, where renaming or copying their files would cost one for each.
const reusedSuffix = ".reused"

// Reuse lets Seal choose files that were staged for the sources, which are other outputs of the stage. It returns the
// tasks that so have their output. claim returns the tasks that still want output with a signature, and from then on
// returns none.
func (d *Destination) Reuse(ctx context.Context, sources []*wire.Dataset, claim func(signature uint64) []uint32) (tasks []uint32, err error) {
	var prefixes []string
	for _, source := range sources {
		prefixes = append(prefixes, prefixOf(source))
	}
	finished, err := d.finished(ctx, prefixes...)
	if err != nil {
		return nil, d.explain(err)
	}
	var reused []manifest
	for _, ofSource := range finished {
		for _, index := range slices.Sorted(maps.Keys(ofSource)) {
			// The signature covers the index and the number of tasks, so a part keeps its name.
			if m := ofSource[index]; slices.Contains(claim(m.Signature), index) {
				reused, tasks = append(reused, m), append(tasks, index)
			}
		}
	}
	content, err := json.Marshal(reused)
	if err != nil {
		return nil, err
	}
	name := d.inputs + "." + rand.Text() + reusedSuffix
	return tasks, d.explain(cmp.Or(d.target.putManifest(ctx, name, content), d.removeIfLate(ctx, name)))
}

// removeIfLate removes a file that was staged after the staging area had gone, and then returns ErrNoStaging. In a
// bucket the file would stay in the output for good.
func (d *Destination) removeIfLate(ctx context.Context, name string) error {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if err := d.target.checkStaging(ctx); errors.Is(err, ErrNoStaging) {
		_ = d.target.remove(ctx, name) // On a volume it has gone with its folder.
		return err
	}
	return nil
}

// finished returns, for each prefix and by task, the latest attempt whose manifest and files are whole.
func (d *Destination) finished(ctx context.Context, prefixes ...string) ([]map[uint32]manifest, error) {
	if err := d.target.checkStaging(ctx); err != nil {
		return nil, err
	}
	sizes, err := d.target.sizes(ctx)
	if err != nil {
		return nil, err
	}
	damaged := func(f stagedFile) bool {
		size, ok := sizes[f.Staged]
		return !ok || size != f.Size
	}
	all := slices.Sorted(maps.Keys(sizes))
	finished := make([]map[uint32]manifest, len(prefixes))
	for i, prefix := range prefixes {
		// Later manifests replace earlier ones, so those that were only taken over go first.
		listed, err := d.readManifests(ctx, slices.Concat(named(all, prefix, reusedSuffix), named(all, prefix, manifestSuffix)))
		if err != nil {
			return nil, err
		}
		finished[i] = make(map[uint32]manifest, len(listed))
		for _, m := range listed {
			if !slices.ContainsFunc(m.Files, damaged) {
				finished[i][m.Index] = m
			}
		}
	}
	return finished, nil
}

func named(all []string, prefix, suffix string) (names []string) {
	for _, name := range all {
		if strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
	}
	return names
}

// readManifests returns the manifests in these files, in order. It leaves out a file that was cut short.
func (d *Destination) readManifests(ctx context.Context, names []string) ([]manifest, error) {
	read := make([][]manifest, len(names))
	err := storage.InParallel(ctx, storage.RequestsAtOnce, len(names), func(ctx context.Context, i int) error {
		content, err := d.target.read(ctx, names[i])
		if !strings.HasSuffix(names[i], reusedSuffix) && len(content) > 0 {
			content = slices.Concat([]byte("["), content, []byte("]"))
		}
		if json.Unmarshal(content, &read[i]) != nil {
			read[i] = nil
		}
		return ignore(err, fs.ErrNotExist) // An attempt that is killed removes its files.
	})
	return slices.Concat(read...), err
}
