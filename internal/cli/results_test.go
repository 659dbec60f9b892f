package cli

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestResultsOfAFailingJobGiveItsCause(t *testing.T) {
	g, r := NewWithT(t), runIn("mine")
	job := failedJob("j", inPhase(v1alpha1.PhaseFailing))
	job.Status.Reason, job.Status.Message = "CommandFailed", "exit code 7"
	err := r.checkSucceeded(t.Context(), clusterWith(job), job)
	g.Expect(err).To(MatchError(HavePrefix("job j failed: CommandFailed: exit code 7")))
	exit, _ := errors.AsType[exitError](err)
	g.Expect(exit.code).To(Equal(ExitJobFailed))
}
