package endpoint

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// +kubebuilder:rbac:groups=millrace.dev,resources=logtickets;debugtickets,verbs=get;list;watch;delete

// timeLeft counts from the creation timestamp, which the API server sets and the ticket's creator cannot choose.
func timeLeft(ticket client.Object, now time.Time) time.Duration {
	return ticket.GetCreationTimestamp().Add(v1alpha1.TicketLifetime).Sub(now)
}

// ExpireTickets has a manager delete each ticket when its time is up.
func ExpireTickets(mgr manager.Manager) error {
	c := mgr.GetClient()
	return errors.Join(
		builder.ControllerManagedBy(mgr).For(&v1alpha1.LogTicket{}).Complete(reconcile.AsReconciler(c, expirer[*v1alpha1.LogTicket]{c})),
		builder.ControllerManagedBy(mgr).For(&v1alpha1.DebugTicket{}).Complete(reconcile.AsReconciler(c, expirer[*v1alpha1.DebugTicket]{c})))
}

type expirer[Ticket client.Object] struct{ client.Writer }

func (e expirer[Ticket]) Reconcile(ctx context.Context, ticket Ticket) (reconcile.Result, error) {
	if left := timeLeft(ticket, time.Now()); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(e.Delete(ctx, ticket))
}
