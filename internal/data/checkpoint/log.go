package checkpoint

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

const (
	logFolder = "log"
	// Each record is a file in a folder of its own, because renaming a folder is the one way to create a file whole, and only
	// if it is absent, that every kind of volume has.
	recordFile   = "record.json"
	recordDigits = 12
)

// folderLog is the Log in a checkpoint's folder.
type folderLog struct{ files storage.SmallFiles }

// Log returns the folder's records.
func (f *Folder) Log() Log { return folderLog{f.files} }

func recordFolder(number int64) string {
	return fmt.Sprintf("%s/%0*d", logFolder, recordDigits, number)
}

func (l folderLog) List(ctx context.Context) (numbers []int64, err error) {
	names, err := l.files.Folders(ctx, logFolder)
	for _, name := range names {
		if number, bad := strconv.ParseInt(name, 10, 64); bad == nil && len(name) == recordDigits {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (l folderLog) Read(ctx context.Context, numbers ...int64) ([][]byte, error) {
	contents := make([][]byte, len(numbers))
	return contents, storage.InParallel(ctx, storage.RequestsAtOnce, len(numbers), func(ctx context.Context, i int) (err error) {
		contents[i], err = l.files.Read(ctx, recordFolder(numbers[i])+"/"+recordFile)
		return err
	})
}

func (l folderLog) Create(ctx context.Context, number int64, content []byte) error {
	return l.files.CreateFolder(ctx, recordFolder(number), recordFile, content)
}

func (l folderLog) Remove(ctx context.Context, number int64) error {
	return l.files.RemoveFolder(ctx, recordFolder(number))
}
