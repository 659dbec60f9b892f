package files

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// checkOutside refuses input that a link or a second mount hides under a folder that the job replaces.
// The planner can compare only spellings.
func (v volumes) checkOutside(replaced string, listed []file) error {
	folder := v.existingFolder(replaced)
	if folder == nil {
		return nil
	}
	followed, outside := map[string]bool{}, map[string]bool{}
	for _, f := range listed {
		// A link on the way would be lost too, wherever it leads.
		for path := v.path(f.Location); f.Scheme != location.S3 && !followed[path]; path = filepath.Dir(path) {
			followed[path] = true
			resolved, err := filepath.EvalSymlinks(path)
			if err != nil {
				return readError(f.Location, err)
			}
			for ; !outside[resolved]; resolved = filepath.Dir(resolved) {
				if info, err := os.Stat(resolved); err == nil && os.SameFile(info, folder) {
					return wire.Fatalf(wire.ReasonBadInput, "%s is, through a link or a mount, a file under %s, which the job overwrites", f, replaced)
				}
				outside[resolved] = true
			}
		}
	}
	return nil
}

// existingFolder returns nil unless this pod sees something at the path.
func (v volumes) existingFolder(path string) fs.FileInfo {
	l, err := location.Parse(path)
	if err != nil || l.Scheme == location.S3 {
		return nil
	}
	info, _ := os.Stat(v.path(l)) // Whoever writes there reports any fault of the path.
	return info
}
