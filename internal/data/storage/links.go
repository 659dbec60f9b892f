package storage

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/location"
)

// links follows the symbolic links of one listing. It asks about each folder once, however many files are in it.
type links struct {
	Volumes
	targets map[location.Location]string
}

// otherNames returns a name of the file for each link on its path, with the link's target in the link's place.
func (k links) otherNames(file location.Location) (names []location.Location) {
	for at := file; !at.InBucket() && at.Path != "."; at.Path = path.Dir(at.Path) {
		target, asked := k.targets[at]
		if !asked {
			target = k.targetOf(at)
			k.targets[at] = target
		}
		if name := file; target != "" {
			name.Path = path.Join(target, strings.TrimPrefix(file.Path, at.Path))
			names = append(names, name)
		}
	}
	return names
}

// targetOf returns the path that a link names in its own claim. It returns "" if it names none there, or is no link.
func (v Volumes) targetOf(link location.Location) string {
	text, err := os.Readlink(v.Path(link))
	if err != nil {
		return ""
	}
	if !filepath.IsAbs(text) {
		text = filepath.Join(filepath.Dir(v.Path(link)), text)
	}
	// If a folder on the way is a link too, ".." leads elsewhere than it reads.
	reached, unreached := os.Stat(v.Path(link))
	named, _ := os.Stat(text)
	link.Path = ""
	target, _ := filepath.Rel(v.Path(link), text) // Both are absolute.
	if !filepath.IsLocal(target) || (unreached == nil && !os.SameFile(reached, named)) {
		return ""
	}
	return target
}
