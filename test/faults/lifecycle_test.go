package faults

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func (r rig) awaitGone(key client.ObjectKey, object client.Object) {
	r.t.Helper()
	r.Eventually(func() error { return r.Client.Get(r.t.Context(), key, object) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestSuspendKeepsFinishedWork(t *testing.T) {
	r := beside(t)
	job := r.start("job", sumJob, "pause")
	r.awaitRun("pause", 1)
	r.Must(job.Patch(`{"spec": {"suspend": true}}`))
	r.Eventually(job.Pods).Should(BeEmpty())
	r.Eventually(func() v1alpha1.Phase { return job.Get().Status.Phase }).Should(Equal(v1alpha1.PhaseSuspended))

	r.open("pause")
	r.Must(job.Patch(`{"spec": {"suspend": false}}`))
	r.expectSum(job)
	r.Expect(r.runs("numbers")).To(HaveLen(6))
	r.Expect(r.runs("pause")).To(HaveLen(2))
}

func TestParallelismCanBeRaised(t *testing.T) {
	r := beside(t)
	job := r.start("job", "parallelism: 1\nsteps: [{name: work, count: 3, script: $GATE}]", "work")
	job.Launches("work", 1)
	r.Expect(job.Pods()).To(HaveLen(1))
	r.Must(job.Patch(`{"spec": {"parallelism": 3}}`))
	r.awaitRun("work", 3)
	r.open("work")
	job.Succeeds()
}

func TestDeadlineFailsTheJobAndTTLDeletesIt(t *testing.T) {
	r := beside(t)
	job := r.start("job", oneTask, "work")
	r.awaitRun("work", 1)
	r.Must(job.Patch(`{"spec": {"activeDeadlineSeconds": 1}}`))
	job.Fails(v1alpha1.ReasonDeadlineExceeded)
	r.Eventually(job.Pods).Should(BeEmpty())

	r.Must(job.Patch(`{"spec": {"ttlSecondsAfterFinished": 1}}`))
	r.awaitGone(r.Key(job.Name), &v1alpha1.Job{})
	r.Expect(r.Files()).To(HaveEach(HavePrefix("gates/")))
}

func TestNamespaceCanBeDeletedUnderAJob(t *testing.T) {
	r := beside(t)
	r.start("job", oneTask, "work")
	r.awaitRun("work", 1)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Name}}
	r.Must(r.Client.Delete(t.Context(), namespace))
	r.awaitGone(client.ObjectKeyFromObject(namespace), namespace)
}

func TestJobsWithOneOutputTakeTurns(t *testing.T) {
	r := beside(t)
	first := r.start("first", oneTask, "work")
	pod := r.awaitRun("work", 1)
	second := r.start("second", `steps: [{name: later, items: [second], write: {path: "pvc://data/out"}}]`)
	second.Says("first")

	r.open("work")
	first.Succeeds()
	second.Fails(wire.ReasonOutputNotEmpty)
	r.Eventually(func() bool { return second.Get().Status.HoldsOutput }).Should(BeFalse())
	r.Same(r.Output("out"), pod.Name+"\n")
}
