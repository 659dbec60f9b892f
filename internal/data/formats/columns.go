package formats

import (
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/table"
)

// A chosen column is one of read.columns as one file has it: its own, or else the field that a folder gives.
type chosen[Own any] struct {
	own    Own
	folder []byte
	copies [][]byte
}

// repeated returns the folder's field for each of so many rows.
func (c *chosen[Own]) repeated(rows int) [][]byte {
	for len(c.copies) < rows {
		c.copies = append(c.copies, c.folder)
	}
	return c.copies[:rows]
}

// chooseColumns finds each of read.columns in a file that has these names.
func chooseColumns[Own any](o options, names []string, find func(name string) (own Own, found bool, err error)) ([]chosen[Own], error) {
	choice, folders := make([]chosen[Own], len(o.Columns)), table.FoldersOf(o.Name)
	for i, name := range o.Columns {
		own, found, err := find(name)
		if err != nil {
			return nil, err
		}
		if choice[i].own = own; found {
			continue
		}
		if choice[i].folder = folderField(folders, name); choice[i].folder == nil {
			return nil, fmt.Errorf("it has no column %q, only %s; correct read.columns", name, table.ListNames(withFolders(names, folders)))
		}
	}
	return choice, nil
}

// folderField returns what the innermost folder of this name gives, or nil.
func folderField(folders []table.Folder, name string) []byte {
	if i := slices.IndexFunc(folders, func(f table.Folder) bool { return sameName(f.Name, name) }); i >= 0 {
		return folders[i].Field
	}
	return nil
}

func withFolders(names []string, folders []table.Folder) []string {
	names = slices.Clone(names)
	for _, folder := range slices.Backward(folders) {
		names = append(names, folder.Name)
	}
	return names
}
