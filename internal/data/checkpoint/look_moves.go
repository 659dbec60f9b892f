package checkpoint

import (
	"context"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

// maxDirectLooks bounds how many files a batch looks for that the last listing lacks. Each may be a request.
const maxDirectLooks = 64

// followRenames records the new names of files that have been read, and reports whether there are any.
// A log that is rotated, or a file that is moved to a folder for those that are done, would otherwise be read twice.
func (s *search) followRenames(ctx context.Context, step string, strangers []storage.File) (bool, error) {
	names, holders := map[string]address{}, map[address]string{}
	for _, f := range strangers {
		if f.Identity != "" {
			names[f.Identity], holders[addressOf(f.Location)] = addressOf(f.Location), f.Identity
		}
	}
	if len(names) == 0 {
		return false, nil
	}
	changes := map[address]*readFile{}
	for old, known := range s.Files[step] {
		name, found := names[known.Identity]
		if !found || holders[old] == known.Identity {
			continue
		}
		if holders[old] == "" { // If the old name is still there, the new one is a link that somebody made on purpose.
			if gone, err := s.outside.Gone(ctx, old.location()); err != nil {
				return false, err
			} else if !gone {
				continue
			}
		}
		moved := *known
		moved.Gone = 0
		changes[name] = &moved
		if _, takenByAnother := changes[old]; !takenByAnother {
			changes[old] = nil
		}
	}
	if len(changes) == 0 {
		return false, nil
	}
	return true, s.append(ctx, &record{Files: map[string]map[address]*readFile{step: changes}})
}

// forgetGone looks directly for files that have been read and are not listed, so that the checkpoint stays about as
// large as the folder. A file may be missing from a listing just because the paths have been edited.
func (s *search) forgetGone(ctx context.Context, step string, listing storage.Arrivals, stillListed int) error {
	remembered := 0
	for _, known := range s.Files[step] {
		if known.Gone == 0 {
			remembered++
		}
	}
	if s.Unfinished != nil || remembered == stillListed {
		return nil
	}
	listed := make(map[address]bool, len(listing.Files))
	for _, f := range listing.Files {
		listed[addressOf(f.Location)] = true
	}
	var missing, elsewhere []address
	for a, known := range s.Files[step] {
		switch {
		case known.Gone > 0 || listed[a] || listing.Away(a.location()):
		case listing.Covers(a.location()):
			missing = append(missing, a)
		case s.Unconfirmed != nil && len(elsewhere) < maxDirectLooks: // Once for each batch, and a map's order differs each time.
			elsewhere = append(elsewhere, a)
		}
	}
	slices.Sort(missing) // So that a simulation can be replayed.
	for _, a := range slices.Concat(missing, elsewhere) {
		switch gone, err := s.outside.Gone(ctx, a.location()); {
		case err != nil && slices.Contains(missing, a):
			return err
		case !gone:
		case a.location().InBucket(): // A bucket is never away, and an object that is put again may well have the same content.
			s.changeFile(step, a, nil)
		default:
			tombstone := *s.Files[step][a]
			tombstone.Gone = s.head + 1
			s.changeFile(step, a, &tombstone)
		}
	}
	return nil
}

func (s *search) changeFile(step string, a address, f *readFile) {
	files := s.change.Files[step]
	put(&files, a, f)
	put(&s.change.Files, step, files)
}
