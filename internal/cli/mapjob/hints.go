package mapjob

import (
	"path"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Hint returns what to change on the command line after the request's Job has failed, or "". The Job's own message can
// speak only of a manifest's fields.
func (r *Request) Hint(status *v1alpha1.JobStatus) string {
	switch reason := status.Reason; {
	case reason == wire.ReasonOutputNotEmpty && !r.Overwrite:
		return "With map, --overwrite replaces the output of an earlier job."
	case reason == wire.ReasonProgramNotFound && r.Local == nil:
		return "With map, --image chooses the image, and --file PATH ships a script from this machine."
	case reason == wire.ReasonBadInput && strings.Contains(status.Message, "format Bytes"):
		return "With map, --format Bytes gives the command a file as it is, and {} gives it the file's path."
	case reason == wire.ReasonInputChanged:
		return "A command must leave the files of --read as they are. To change files in place, pass their paths as items, as in: ls *.log | map --local -- gzip"
	case reason == wire.ReasonCommandFailed && strings.HasSuffix(path.Base(r.Command[0]), "grep") && strings.Contains(status.Message, "(exit code 1)"):
		return "grep exits with 1 when it finds nothing. To allow that, add --success-exit-codes 0,1."
	}
	return ""
}
