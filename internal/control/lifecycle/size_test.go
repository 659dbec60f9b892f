package lifecycle

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestAnyVerdictFitsBesideTheLargestSpec(t *testing.T) {
	const etcdLimit = 3 << 19
	for _, filler := range []string{"x", "<", "\x01", "é", "\xff"} {
		job := &v1alpha1.Job{Spec: v1alpha1.JobSpec{Steps: []v1alpha1.Step{{Items: []string{""}}}}}
		job.Spec.Steps[0].Items[0] = strings.Repeat("x", v1alpha1.MaxStoredBytes-job.StoredBytes())
		fatal := &v1alpha1.Cause{Reason: "CommandFailed", Message: "it began so" + strings.Repeat(filler, 100_000)}
		job.Status = Decide(Facts{Job: job, Fatal: fatal, Now: time.Unix(1e9, 0)}).Status
		stored, err := json.Marshal(job)
		if message := job.Status.Message; err != nil || len(stored) > etcdLimit || !strings.HasPrefix(message, "it began so") || !utf8.ValidString(message) {
			t.Errorf("with %q, the Job takes %d bytes (%v), and says %.20q", filler, len(stored), err, message)
		}
	}
}
