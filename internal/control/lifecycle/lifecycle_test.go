package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestAJobFailsOnlyOnceItsImagesAreKnown(t *testing.T) {
	g, now := NewWithT(t), time.Unix(1e9, 0)
	facts := Facts{
		Job:    &v1alpha1.Job{Status: v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, StartTime: &metav1.Time{Time: now}}},
		Stages: []v1alpha1.Stage{{Status: v1alpha1.StageStatus{Phase: v1alpha1.PhaseFailed, Reason: "CommandFailed"}}},
		Now:    now, AwaitsImages: true,
	}
	fails := func(decision Decision) bool { return (&v1alpha1.Job{Status: decision.Status}).Failing() }
	g.Expect(fails(Decide(facts))).To(BeFalse())
	g.Expect(Decide(facts).RecheckIn).To(BeNumerically(">", 0))

	facts.AwaitsImages = false
	g.Expect(fails(Decide(facts))).To(BeTrue())
}
