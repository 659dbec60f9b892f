package configuration

import (
	"os"
	"path/filepath"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A Watch notices when the kubelet changes any of the volumes that are mounted in one folder.
type Watch struct {
	where *wire.Configuration
	first uint64
}

// NewWatch remembers what the volumes hold now. With no such folder, nothing ever changes.
func NewWatch(dir string) *Watch {
	volumes, _ := os.ReadDir(dir)
	if len(volumes) == 0 {
		return &Watch{}
	}
	w := &Watch{where: &wire.Configuration{}}
	for _, volume := range volumes {
		w.where.Mounts = append(w.where.Mounts, &wire.Configuration_Mount{Path: filepath.Join(dir, volume.Name())})
	}
	w.first = Read(w.where, nil).Hash
	return w
}

// Changed reports whether the volumes hold something else now.
func (w *Watch) Changed() bool { return Read(w.where, nil).Hash != w.first }
