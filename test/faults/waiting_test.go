package faults

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

const smallJob = "\nsteps: [{name: work, count: 1, script: $GATE}]"

func (r rig) patch(object client.Object, format string, args ...any) {
	r.t.Helper()
	r.Must(r.Client.Patch(r.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// waitsFor checks that a job names what holds it up, runs nothing meanwhile, and goes on once that clears.
func (r rig) waitsFor(reason, phrase, spec string, clearUp func()) {
	r.t.Helper()
	job := r.start("job", spec+smallJob)
	r.Eventually(func() string { return job.Get().Status.Reason }).Should(Equal(reason))
	job.Says(phrase)
	r.Expect(job.Get().Status.Phase.Finished()).To(BeFalse())
	r.Expect(r.runs("work")).To(BeEmpty())
	clearUp()
	job.Succeeds()
}

func TestWaitsForASecret(t *testing.T) {
	r := beside(t)
	r.waitsFor("ContainerConfigError", `secret "late" not found`, "podTemplate: {spec: {containers: [{name: task, envFrom: [{secretRef: {name: late}}]}]}}", func() {
		r.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "late"}})
	})
}

func TestWaitsForANode(t *testing.T) {
	r := beside(t)
	r.waitsFor("Unschedulable", "0/3 nodes are available", "podTemplate: {spec: {nodeSelector: {"+r.Name+": here}}}", func() {
		r.patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node2"}}, `{"metadata": {"labels": {%q: "here"}}}`, r.Name)
	})
}

func TestWaitsForASchedulingGate(t *testing.T) {
	r := beside(t)
	r.waitsFor("SchedulingGated", "example.com/queue", "podTemplate: {spec: {schedulingGates: [{name: example.com/queue}]}}", func() {
		var pods corev1.PodList
		r.Must(r.Client.List(t.Context(), &pods, client.InNamespace(r.Name)))
		r.patch(&pods.Items[0], `{"spec": {"schedulingGates": null}}`)
	})
}

func TestWaitsForQuota(t *testing.T) {
	r := beside(t)
	none := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "tight"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
	r.Create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none} // A local cluster has no controller to say so.
	r.Must(r.Client.Status().Update(t.Context(), quota))
	r.waitsFor("QuotaExceeded", "exceeded quota: tight", "", func() { r.Must(r.Client.Delete(t.Context(), quota)) })
}

func TestWaitsForPodSecurity(t *testing.T) {
	r := beside(t)
	enforce := func(level string) {
		r.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Name}}, `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": %q}}}`, level)
	}
	enforce("baseline")
	r.waitsFor("PodSecurity", "violates PodSecurity", "podTemplate: {spec: {hostPID: true}}", func() { enforce("privileged") })
}

func TestImageThatCannotBePulledFailsTheJob(t *testing.T) {
	r := beside(t)
	r.Local.SetPullable("absent:1", false)
	r.start("job", "image: absent:1"+smallJob).Fails(v1alpha1.ReasonImagePullFailed, "absent:1")
}
