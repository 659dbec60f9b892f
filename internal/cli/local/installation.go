package local

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// leaseInstallation returns an id for a cluster's operator, which is the cluster's alone until it calls release or dies.
// An operator removes only the staging areas that were made under its own id. So a later cluster, which gets the same id,
// clears up after one that was killed, and none touches the areas of one that still runs.
func leaseInstallation(dir string) (id string, release func() error, err error) {
	host, err := os.Hostname() // Machines may share the folder, or a copy of it.
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return "", nil, err
	}
	for n := 0; ; n++ {
		file, err := os.OpenFile(filepath.Join(dir, strconv.Itoa(n)), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return "", nil, err
		}
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
			_ = file.Close()
			continue
		}
		var saved []byte
		if err == nil {
			saved, err = io.ReadAll(file)
		}
		if err == nil && len(saved) == 0 {
			saved = []byte(rand.Text())
			_, err = file.Write(saved)
		}
		if err != nil {
			return "", nil, errors.Join(err, file.Close())
		}
		return host + "-" + string(saved), file.Close, nil
	}
}

// installation returns "", for which the operator takes a new id, if the user's cache folder cannot hold a lease.
func (c *Cluster) installation() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	id, release, err := leaseInstallation(filepath.Join(cache, "millrace", "installations"))
	if err == nil {
		c.undo = append(c.undo, release)
	}
	return id
}
