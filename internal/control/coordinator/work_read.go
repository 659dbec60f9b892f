package coordinator

import (
	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var wireFormats = map[v1alpha1.Format]wire.Read_Format{
	v1alpha1.FormatLines: wire.Read_FORMAT_LINES, v1alpha1.FormatCSV: wire.Read_FORMAT_CSV,
	v1alpha1.FormatBytes: wire.Read_FORMAT_BYTES, v1alpha1.FormatPaths: wire.Read_FORMAT_PATHS,
}

func wireRead(read *v1alpha1.Read, steps []v1alpha1.Step) *wire.Read {
	out := &wire.Read{
		Paths: read.Paths, Format: wireFormats[read.Format], SkipHeader: read.SkipHeader,
		Delimiter: read.Delimiter, AllowEmpty: read.AllowEmpty,
		Quote: read.Quote, Escape: read.Escape, AllowRagged: read.AllowRagged, Encoding: read.Encoding,
	}
	if read.SplitSize != nil {
		out.SplitSize = read.SplitSize.Value()
	}
	for i := range steps {
		if write := steps[i].Write; write != nil && write.Overwrite {
			out.Replaced = append(out.Replaced, write.Path)
		}
	}
	return out
}
