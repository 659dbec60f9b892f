package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A linkTree is one task's view of a broadcast: folders of its own, with hard links to the shared files. Linking and
// unlinking many files can take far longer than a task, so a tree that a task leaves as it was goes to the next.
type linkTree struct {
	// dir holds the tree now.
	dir string
	// folders are as they were made, parents first.
	folders []copyEntry
}

// linkInto gives dir the broadcast's file or folder.
func (c *sharedCopy) linkInto(dir string) (*linkTree, error) {
	for tree := c.takeSpare(); tree != nil; tree = c.takeSpare() {
		spareDir := tree.dir
		reused := tree.unchanged(c.entries) && tree.moveTo(dir) == nil
		_ = removeTree(spareDir) // Anything that remains goes with the copy.
		if reused {
			return tree, nil
		}
	}
	tree := &linkTree{dir: dir}
	for _, entry := range c.entries {
		var err error
		if target := filepath.Join(dir, entry.name); entry.info.IsDir() {
			err, tree.folders = os.Mkdir(target, 0o777), append(tree.folders, entry)
		} else {
			err = os.Link(filepath.Join(c.dir, entry.name), target)
		}
		if err != nil {
			return nil, err
		}
	}
	for i, folder := range tree.folders {
		var err error
		if tree.folders[i].info, err = backdate(filepath.Join(dir, folder.name), folder.info); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// backdate makes any later change to a file or folder show in its time, however coarse the file system's clock is.
func backdate(path string, info fs.FileInfo) (fs.FileInfo, error) {
	if err := os.Chtimes(path, time.Time{}, info.ModTime().Add(-time.Minute)); err != nil {
		return nil, err
	}
	return os.Lstat(path)
}

// keepSpare moves a tree out of a finished task's folder. If that fails, the tree is removed with the folder.
func (c *sharedCopy) keepSpare(tree *linkTree) {
	if len(tree.folders) == 0 {
		return
	}
	if dir, err := os.MkdirTemp(c.dir, ".spare-"); err == nil && tree.moveTo(dir) == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spares = append(c.spares, tree)
	}
}

func (c *sharedCopy) takeSpare() (tree *linkTree) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.spares) - 1; last >= 0 {
		tree, c.spares = c.spares[last], c.spares[:last]
	}
	return tree
}

func (t *linkTree) moveTo(dir string) error {
	top := t.folders[0].name
	err := os.Rename(filepath.Join(t.dir, top), filepath.Join(dir, top))
	if err == nil {
		t.dir = dir
	}
	return err
}

// unchanged goes by the folders' times, which show any new entry. It checks the links too, since cp -a keeps those times.
func (t *linkTree) unchanged(shared []copyEntry) bool {
	for _, folder := range t.folders {
		now, err := os.Lstat(filepath.Join(t.dir, folder.name))
		if err != nil || now.Mode() != folder.info.Mode() || !now.ModTime().Equal(folder.info.ModTime()) {
			return false
		}
	}
	for _, entry := range shared {
		if now, err := os.Lstat(t.dir + "/" + entry.name); err != nil || !entry.info.IsDir() && !os.SameFile(now, entry.info) {
			return false
		}
	}
	return true
}
