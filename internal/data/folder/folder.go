// Package folder walks a tree of files, and makes files and folders that outlast a power cut. Unlike fs.WalkDir, [Walk] takes
// names that are not UTF-8 when confined to an os.Root, and it tells which folders are empty.
package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// Entry is a file, link or folder that Walk has found.
type Entry struct {
	fs.DirEntry
	// Path is relative to the top of the walk.
	Path string
	// Empty holds for a folder with no entries.
	Empty bool
}

// A Lister returns the entries of the folder at a relative path, which is "." for the top.
// It may return fs.SkipDir to have Walk leave the folder out.
type Lister func(dir string) ([]fs.DirEntry, error)

// In returns a Lister that sorts by name, and that no link can lead out of root.
func In(root *os.Root) Lister {
	return func(dir string) ([]fs.DirEntry, error) {
		opened, err := root.Open(dir)
		if err != nil {
			return nil, err
		}
		entries, err := opened.ReadDir(-1)
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		return entries, errors.Join(err, opened.Close())
	}
}

// Walk visits every entry below the top, each folder before its content. It follows no link, and stops at the first error.
func Walk(list Lister, visit func(Entry) error) error { return walk(list, visit, Entry{Path: "."}) }

func walk(list Lister, visit func(Entry) error, e Entry) (err error) {
	var inside []fs.DirEntry
	top := e.DirEntry == nil
	if top || e.IsDir() {
		if inside, err = list(e.Path); errors.Is(err, fs.SkipDir) {
			return nil
		}
		e.Empty = len(inside) == 0
	}
	if err == nil && !top {
		err = visit(e)
	}
	for i := 0; i < len(inside) && err == nil; i++ {
		err = walk(list, visit, Entry{DirEntry: inside[i], Path: path.Join(e.Path, inside[i].Name())})
	}
	return err
}
