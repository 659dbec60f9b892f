// Package configuration hashes what a pod has from ConfigMaps and Secrets, for a cache key. Only the
// pod can: the operator may not read Secrets, and a kubelet's copy may be older than the API's.
package configuration

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// currentLink is the link in a volume that the kubelet turns to a new folder with each update.
const currentLink = "..data"

// State is a pod's configuration at one moment.
type State struct {
	// Hash is the same in all pods that have the same, and 0 where there is none.
	Hash uint64
	// updates tells apart two states of one pod with an edit and its undoing between them.
	updates string
}

// Read looks where the pod's spec says that its configuration is.
func Read(where *wire.Configuration, environ []string) (state State) {
	if where == nil {
		return state
	}
	mac := hmac.New(sha256.New, where.GetSalt())
	for _, variable := range slices.Sorted(slices.Values(environ)) {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, wire.EnvFromPrefix) || slices.Contains(where.GetVariables(), name) {
			_, _ = fmt.Fprintf(mac, "%q\n", variable) // A hash takes every write.
		}
	}
	for _, mount := range where.GetMounts() {
		root := mount.GetPath()
		if update, err := os.Readlink(filepath.Join(root, currentLink)); err == nil {
			root = filepath.Join(root, update)
			if len(mount.GetSkipped()) == 0 { // A renewed token is an update too.
				state.updates += update
			}
		}
		hashFiles(mac, root, mount)
	}
	state.Hash = binary.BigEndian.Uint64(mac.Sum(nil))
	return state
}

func hashFiles(to io.Writer, root string, mount *wire.Configuration_Mount) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, path) // It is under root.
		switch skipped := slices.Contains(mount.GetSkipped(), name); {
		case err == nil && skipped && entry.IsDir():
			return fs.SkipDir
		case err == nil && !skipped && entry.Type().IsRegular():
			_, _ = fmt.Fprintf(to, "%q %x\n", filepath.Join(mount.GetPath(), name), hashFile(path))
		}
		return nil
	})
}

// hashFile returns nil for a file that cannot be read. The commands cannot read it either.
func hashFile(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
