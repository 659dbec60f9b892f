package behaviour

import (
	"context"
	"io"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/test/harness"
)

// ticketSwapper replaces the ticket that the CLI's client creates with another, which keeps only the name.
type ticketSwapper struct {
	client.Client
	ticket client.Object
}

func (s ticketSwapper) Create(ctx context.Context, asked client.Object, options ...client.CreateOption) error {
	ticket := s.ticket.DeepCopyObject().(client.Object)
	ticket.SetName(asked.GetName())
	return s.Client.Create(ctx, ticket, options...)
}

func TestRightsInTheJobsNamespaceDecideWhoSeesIt(t *testing.T) {
	ns := harness.New(t)
	elsewhere := ns.Namespace(t)
	viewer, stranger := userWith(t, ns, "view"), userWith(t, elsewhere, "admin")
	job := ns.Start(`steps: [{name: say, items: [confidential]}, {name: keep, items: [kept], keepOutput: true}]`).Succeeds()

	ns.Eventually(func() string { return millrace(t, ns, "logs", "--as", "view-user", "job").stdout }).Should(Equal("[say/0] confidential\n"))
	for _, refused := range [][]string{{"debug", "--as", "view-user", "job", "say", "0"}, {"logs", "--as", "admin-user", "job"}} {
		got := millrace(t, ns, refused...)
		ns.Expect(got.code).To(Equal(cli.ExitError))
		ns.Expect(got.stderr).To(ContainSubstring("forbidden"))
	}

	// Each user presents the only ticket that their rights let them create.
	operatorFor := func(name string, user client.Client, namespace string) *inspect.Client {
		operator := ns.OperatorAs(name)
		operator.User = ticketSwapper{user, &v1alpha1.LogTicket{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}}
		return operator
	}
	read := operatorFor("admin-user", stranger, elsewhere.Name).Logs(job.Get(), endpoint.LogFilter{}, func(string) {})
	ns.Expect(read(t.Context(), func(inspect.LogLine) error { return nil })).To(MatchError(inspect.ErrRefused))
	_, err := operatorFor("view-user", viewer, ns.Name).Replay(t.Context(), job.Get(), "say", 0)
	ns.Expect(err).To(MatchError(inspect.ErrRefused))
	ns.Must(operatorFor("view-user", viewer, ns.Name).CopyOutput(t.Context(), io.Discard, job.Get(), "keep"))
	ns.Expect(operatorFor("admin-user", stranger, elsewhere.Name).CopyOutput(t.Context(), io.Discard, job.Get(), "keep")).To(MatchError(inspect.ErrRefused))
	// A ticket for the stranger's own namespace does not find the Job there by its name and UID.
	moved := job.Get()
	moved.Namespace = elsewhere.Name
	ns.Expect(operatorFor("admin-user", stranger, elsewhere.Name).CopyOutput(t.Context(), io.Discard, moved, "keep")).To(MatchError(inspect.ErrGone))
}

func TestAFinalizerDoesNotKeepATicket(t *testing.T) {
	ns := harness.New(t)
	held := metav1.ObjectMeta{Name: v1alpha1.TicketName("secret"), Finalizers: []string{"example.com/never"}}
	for _, ticket := range []client.Object{&v1alpha1.LogTicket{ObjectMeta: held}, &v1alpha1.DebugTicket{ObjectMeta: held}} {
		ns.Create(ticket)
		ns.Must(ns.Client.Delete(t.Context(), ticket)) // That ends its time at once.
		ns.AwaitGone(ticket)
	}
}
