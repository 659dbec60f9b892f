package dispatch

import (
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Run serves a task pod. The coordinator knows only the pods that were made for a Job, each by its UID,
// so a token lets its holder act for that one pod.
func (d *Dispatcher) Run(stream wire.Dispatch_RunServer) error {
	pod, hello, err := greet(stream.Context(), d, (*coordinator.Coordinator).ExpectsRunner, stream.Recv)
	if err != nil {
		return err
	}
	own := newSession[*wire.RunnerOrder]()
	if err := d.runners.open(d, pod, own, func(c *coordinator.Coordinator) error { return c.RunnerHello(pod, hello) }); err != nil {
		return err
	}
	defer d.runners.ifCurrent(d, pod, own, func(c *coordinator.Coordinator) {
		delete(d.runners, pod)
		c.RunnerGone(pod)
	})
	return own.serve(stream.Context(), stream.Send, func() error {
		report, err := stream.Recv()
		if err == nil {
			d.runners.ifCurrent(d, pod, own, func(c *coordinator.Coordinator) { c.RunnerReport(pod, report) })
		}
		return err
	})
}

// Keep serves a store, which must be one of the store pods in the operator's own namespace.
func (d *Dispatcher) Keep(stream wire.Dispatch_KeepServer) error {
	pod, hello, err := greet(stream.Context(), d, (*coordinator.Coordinator).ExpectsStore, stream.Recv)
	if err != nil {
		return err
	}
	id, own := tracker.StoreID(hello.GetId()), newSession[*wire.StoreOrder]()
	renewAt, err := d.certify(own, hello)
	if err != nil {
		return err
	}
	if err := d.stores.open(d, id, own, func(c *coordinator.Coordinator) error { return c.StoreHello(pod, hello) }); err != nil {
		return err
	}
	d.config.Log.V(1).Info("A store has connected", "store", id, "address", hello.GetAddress())
	defer d.stores.ifCurrent(d, id, own, func(c *coordinator.Coordinator) {
		delete(d.stores, id)
		c.StoreGone(id)
	})
	return own.serve(stream.Context(), stream.Send, func() error {
		report, err := stream.Recv()
		if err != nil {
			return err
		}
		d.stores.ifCurrent(d, id, own, func(c *coordinator.Coordinator) { c.StoreReport(id, report) })
		if time.Now().After(renewAt) {
			renewAt, err = d.certify(own, hello)
		}
		return err
	})
}

// sessions has the present session of each runner, or of each store.
type sessions[Peer, Order comparable] map[Peer]*session[Order]

// open passes a hello to the coordinator. If that accepts it, the new session replaces the peer's earlier one.
func (all sessions[Peer, Order]) open(d *Dispatcher, peer Peer, own *session[Order], hello func(*coordinator.Coordinator) error) (err error) {
	d.Do(func(c *coordinator.Coordinator) {
		if err = hello(c); err != nil {
			err = refusal(err)
			return
		}
		var hangUp Order
		all[peer].post(hangUp)
		all[peer] = own
	})
	return err
}

// ifCurrent ignores a session that has been replaced, since the newer session's hello has superseded its messages.
func (all sessions[Peer, Order]) ifCurrent(d *Dispatcher, peer Peer, own *session[Order], use func(*coordinator.Coordinator)) {
	d.Do(func(c *coordinator.Coordinator) {
		if all[peer] == own {
			use(c)
		}
	})
}

// certify queues a store's credentials, which are sent only if the coordinator accepts its hello.
func (d *Dispatcher) certify(to *session[*wire.StoreOrder], hello *wire.StoreHello) (renewAt time.Time, err error) {
	now := time.Now()
	certificate, err := d.config.Authority.StoreCertificate(hello.GetId(), hello.GetPublicKey(), now, d.config.CertificateLifetime)
	if err != nil {
		return now, status.Error(codes.InvalidArgument, err.Error())
	}
	to.post(&wire.StoreOrder{Epoch: d.config.Epoch, Order: &wire.StoreOrder_Credentials{
		Credentials: &wire.StoreCredentials{Certificate: certificate, GrantKey: d.config.Authority.GrantKey()},
	}})
	return now.Add(d.config.CertificateLifetime / 4), nil
}
