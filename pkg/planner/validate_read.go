package planner

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/charset"
)

func checkRead(read *v1alpha1.Read) error {
	if read == nil {
		return nil
	}
	untouched := read.Format.LeavesFilesWhole()
	isTable := read.Format == v1alpha1.FormatCSV || read.Format == v1alpha1.FormatJSON || read.Format == v1alpha1.FormatParquet
	switch {
	case read.Columns != nil && !isTable:
		return errors.New("read.columns needs format CSV, JSON or Parquet")
	case read.MaxBadRecords > 0 && !isTable:
		return errors.New("read.maxBadRecords needs format CSV, JSON or Parquet")
	case read.SplitSize != nil && read.SplitSize.CmpInt64(1) < 0:
		return fmt.Errorf("read.splitSize is %s, which is less than a byte", read.SplitSize)
	case read.SplitSize != nil && read.Format == v1alpha1.FormatBytes:
		return errors.New("read.splitSize does not apply to format Bytes, which gives each task one file")
	case read.SkipHeader && (untouched || isTable && read.Format != v1alpha1.FormatCSV):
		return errors.New("read.skipHeader needs format Lines or CSV")
	case read.Encoding != "" && (untouched || read.Format == v1alpha1.FormatParquet):
		return errors.New("read.encoding needs format Lines, CSV or JSON")
	case read.Encoding != "":
		if _, err := charset.Named(read.Encoding); err != nil {
			return err
		}
	}
	return cmp.Or(checkDivision(read), checkCSV(read))
}

// checkDivision checks the settings that say which files and lines share a task.
func checkDivision(read *v1alpha1.Read) error {
	isLines, isPaths := cmp.Or(read.Format, v1alpha1.FormatLines) == v1alpha1.FormatLines, read.Format == v1alpha1.FormatPaths
	switch {
	case read.LinesPerRecord > 0 && !isLines:
		return errors.New("read.linesPerRecord needs format Lines")
	case read.FilesPerTask > 0 && read.Format == v1alpha1.FormatBytes:
		return errors.New("read.filesPerTask does not apply to format Bytes, which gives each task one file")
	case read.FilesPerTask > 1 && read.Format == v1alpha1.FormatCSV && !read.SkipHeader && read.Columns == nil:
		return errors.New("read.filesPerTask would put the headers of CSV files among the rows; set read.columns or read.skipHeader")
	case read.FilesPerTask > 0 && read.SplitSize != nil:
		return errors.New("read.filesPerTask and read.splitSize both say how much a task gets; remove one")
	case read.GroupBy == "":
		return nil
	case !isPaths:
		return errors.New("read.groupBy needs format Paths")
	case read.SplitSize != nil:
		return errors.New("read.splitSize does not apply with read.groupBy, which gives each task one group")
	}
	by, err := regexp.Compile(read.GroupBy)
	if err != nil {
		return fmt.Errorf("read.groupBy: %w", err)
	}
	if by.NumSubexp() != 1 {
		return fmt.Errorf("read.groupBy has %d groups in parentheses, and needs exactly one; write (?:...) for any other", by.NumSubexp())
	}
	return nil
}

func checkCSV(read *v1alpha1.Read) error {
	isCSV := read.Format == v1alpha1.FormatCSV
	delimiter, quote, escape := cmp.Or(read.Delimiter, ","), ptr.Deref(read.Quote, `"`), ptr.Deref(read.Escape, "")
	switch {
	case read.Delimiter != "" && !isCSV:
		return errors.New("read.delimiter needs format CSV")
	case read.Quote != nil && !isCSV:
		return errors.New("read.quote needs format CSV")
	case read.Escape != nil && !isCSV:
		return errors.New("read.escape needs format CSV")
	case read.AllowRagged && !isCSV:
		return errors.New("read.allowRagged needs format CSV")
	case strings.ContainsAny(quote, "\r\n "):
		return errors.New("read.quote cannot be a space or a line end")
	case delimiter == quote || strings.ContainsAny(delimiter, "\r\n"):
		return errors.New("read.delimiter cannot be a quote or a line end")
	case escape == delimiter || strings.ContainsAny(escape, "\r\n"):
		return errors.New("read.escape cannot be the delimiter or a line end")
	}
	return nil
}
