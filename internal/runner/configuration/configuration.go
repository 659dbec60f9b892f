// Package configuration hashes what a pod has from ConfigMaps and Secrets, for a cache key: see [Read].
// The hash must be made in the pod, because the operator may not read Secrets, and the kubelet's copy
// may be older than the API server's.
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

// currentLink is the symbolic link in a volume that the kubelet points at a new folder with each update.
const currentLink = "..data"

// State is a pod's configuration at one moment.
type State struct {
	// Hash is equal in pods with equal configuration, and 0 in a pod that has none.
	Hash uint64
	// updates makes two states of one pod differ if an edit was made and undone between them.
	updates string
}

// Read hashes the variables and mounts that where names.
func Read(where *wire.Configuration, environ []string) (state State) {
	if where == nil {
		return state
	}
	mac := hmac.New(sha256.New, where.GetSalt())
	for _, variable := range slices.Sorted(slices.Values(environ)) {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, wire.EnvFromPrefix) || slices.Contains(where.GetVariables(), name) {
			_, _ = fmt.Fprintf(mac, "%q\n", variable) // Writing to a hash never fails.
		}
	}
	for _, mount := range where.GetMounts() {
		root := mount.GetPath()
		if update, err := os.Readlink(filepath.Join(root, currentLink)); err == nil {
			root = filepath.Join(root, update)
			if len(mount.GetSkipped()) == 0 { // Otherwise the renewal of a projected token would count as a change.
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
		name, _ := filepath.Rel(root, path) // The path is under root.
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
