package coordinator

import (
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner"
)

var wireFormats = map[v1alpha1.Format]wire.Read_Format{
	v1alpha1.FormatLines: wire.Read_FORMAT_LINES, v1alpha1.FormatCSV: wire.Read_FORMAT_CSV,
	v1alpha1.FormatJSON: wire.Read_FORMAT_JSON, v1alpha1.FormatParquet: wire.Read_FORMAT_PARQUET,
	v1alpha1.FormatBytes: wire.Read_FORMAT_BYTES, v1alpha1.FormatPaths: wire.Read_FORMAT_PATHS,
}

func wireRead(step *v1alpha1.Step, job *v1alpha1.Job, earlier *v1alpha1.EarlierWork) *wire.Read {
	read, steps := step.Read, job.Spec.Steps
	out := &wire.Read{
		Paths: planner.PathsOf(job, step).Read, Format: wireFormats[read.Format], SkipHeader: read.SkipHeader,
		Delimiter: read.Delimiter, AllowEmpty: read.AllowEmpty, Columns: read.Columns,
		Quote: read.Quote, Escape: read.Escape, AllowRagged: read.AllowRagged, Encoding: read.Encoding,
		FilesPerTask: uint32(read.FilesPerTask), GroupBy: read.GroupBy, LinesPerRecord: uint32(read.LinesPerRecord),
		KeepsGoing: job.Spec.KeepGoing, OnlyNew: read.OnlyNew, MaxFilesPerBatch: uint32(read.MaxFilesPerBatch),
	}
	out.ListedBefore = earlier != nil && slices.Equal(earlier.Paths, out.GetPaths())
	for _, heir := range job.Spec.WithInputOf(step) {
		out.AllowsGaps, out.ByInput = out.AllowsGaps || heir.AllowsGaps(), out.ByInput || heir.CachedPerInput()
	}
	if read.SplitSize != nil {
		out.SplitSize = read.SplitSize.Value()
	}
	for i := range steps {
		if write := steps[i].Write; write != nil && write.Overwrite {
			out.Replaced = append(out.Replaced, planner.PathsOf(job, &steps[i]).Write)
		}
	}
	return out
}
