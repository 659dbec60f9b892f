package storage

import (
	"context"
	"os"
	"slices"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Arrivals is a listing of folders to which files keep being added.
type Arrivals struct {
	// Files are in byte order of path. Temporary are those that are left out because they are yet to be renamed.
	Files, Temporary []File
	// Covers reports whether a file would have been listed if it were there.
	Covers func(location.Location) bool
	// Away reports whether a file is in a folder that a path spells out, and that is not there now. It may only have
	// been moved, or its volume not be mounted.
	Away func(location.Location) bool
	// Identity returns what a file keeps when it is renamed, and no other file ever has. It is empty in a bucket, and on a
	// volume that does not say when a file was made.
	Identity func(location.Location) string
	// IsAlias reports whether a symbolic link, such as current.log or a folder named latest, makes this a second name
	// of a file that is covered too.
	IsAlias func(location.Location) bool
}

// ListArrivals is List for a Stream, to which it is no fault that nothing matches, or that a file is unfinished.
// Files with a Fault are listed, since the Stream may have given them up already.
func (s *Storage) ListArrivals(ctx context.Context, read *wire.Read) (a Arrivals, err error) {
	var all []matchedFile
	var globs, away []rootedGlob
	for _, pattern := range read.GetPaths() {
		matched, rooted, err := s.match(ctx, pattern, location.Glob.AwaitsRename)
		if err != nil {
			return a, err
		}
		all, globs = append(all, matched...), append(globs, rooted...)
	}
	for _, glob := range globs {
		if folder := glob.root; !folder.InBucket() {
			folder.Path = glob.Folder()
			if _, err := os.Stat(s.Volumes.Path(folder)); err != nil {
				away = append(away, glob)
			}
		}
	}
	matchedBy := func(globs []rootedGlob) func(location.Location) bool {
		return func(l location.Location) bool {
			return slices.ContainsFunc(globs, func(g rootedGlob) bool {
				return g.root.Scheme == l.Scheme && g.root.Root == l.Root && g.Matches(l.Path)
			})
		}
	}
	a.Covers, a.Away = matchedBy(globs), matchedBy(away)
	a.Identity = func(l location.Location) string {
		if l.InBucket() {
			return ""
		}
		return identityOf(s.Volumes.Path(l))
	}
	links := links{s.Volumes, map[location.Location]string{}}
	a.IsAlias = func(l location.Location) bool { return slices.ContainsFunc(links.otherNames(l), a.Covers) }
	a.Files, a.Temporary = distinct(all)
	return a, nil
}
