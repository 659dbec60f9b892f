package faults

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Beginnings of CEL expressions for breakWebhook.
const (
	creates = "request.operation == 'CREATE' && request.resource.resource == "
	updates = "request.operation == 'UPDATE' && request.resource.resource == "
)

// breakWebhook makes the API server refuse the namespace's writes that match a CEL expression, by sending them
// to a webhook that always fails. It returns once the webhook is in effect.
func (f fixture) breakWebhook(matches string) (repair func()) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "out of order", http.StatusInternalServerError)
	}))
	f.t.Cleanup(server.Close)
	webhook := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: f.Name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "broken.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: f.Name}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}, Scope: new(admissionv1.NamespacedScope)},
			}},
			MatchConditions: []admissionv1.MatchCondition{{Name: "chosen", Expression: "object.metadata.?name == optional.of('canary') || (" + matches + ")"}},
		}},
	}
	f.Create(webhook)
	f.Eventually(func() error {
		return f.Client.Create(f.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.Name, Name: "canary"}}, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("broken.example.com")))
	return func() { f.Must(f.Client.Delete(f.t.Context(), webhook)) }
}

func TestRefusedWritesAreTheJobsReason(t *testing.T) {
	t.Parallel()
	const spec = `steps: [{name: work, items: [x], cache: {}, write: {path: "pvc://data/out"}}]`
	for action, matches := range map[string]string{
		"change the Job's finalizer":    updates + "'jobs' && !has(request.subResource)",
		"create a Stage":                creates + "'stages'",
		"create a pod":                  creates + "'pods'",
		"write the status of a Stage":   updates + "'stages'",
		"write the status of a TaskSet": updates + "'tasksets'",
		"save the Cache of step work":   creates + "'caches'",
		"create a TaskSet":              creates + "'tasksets' && object.spec.kind == 'Publish'",
	} {
		t.Run(action, func(t *testing.T) {
			f := shared(t)
			repair := f.breakWebhook(matches)
			job := f.start("job", spec)
			job.AwaitMessage("cannot " + action)
			job.AwaitMessage("broken.example.com")
			repair()
			f.Expect(job.Succeeds().Get().Status.Reason).To(BeEmpty())
			f.Same(f.Output("out"), "x\n")
		})
	}
}

func TestRefusedStatusIsAnEvent(t *testing.T) {
	f := shared(t)
	repair := f.breakWebhook("request.resource.resource == 'jobs' && has(request.subResource)")
	job := f.start("job", smallJob)
	f.Eventually(f.Events).Should(ContainElement(ContainSubstring("job: Refused: cannot write the Job's status")))
	f.Expect(job.Get().Status.Phase).To(Equal(v1alpha1.Phase("")))
	repair()
	job.Succeeds()
}
