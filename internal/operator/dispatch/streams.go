package dispatch

import (
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Run serves a task pod. The driver knows only the pods that were made for a Job, each by its UID,
// so a token lets its holder act for that one pod.
func (d *Dispatcher) Run(stream wire.Dispatch_RunServer) error {
	pod, hello, err := greet(stream.Context(), d, (*coordinator.Coordinator).ExpectsRunner, stream.Recv)
	if err != nil {
		return err
	}
	own := newSession[*wire.RunnerOrder]()
	d.Do(func(dr *coordinator.Coordinator) {
		if err = dr.RunnerHello(pod, hello); err == nil {
			d.runners[pod].post(nil)
			d.runners[pod] = own
		}
	})
	if err != nil {
		return refusal(err)
	}
	defer d.Do(func(dr *coordinator.Coordinator) {
		if d.runners[pod] == own {
			delete(d.runners, pod)
			dr.RunnerGone(pod)
		}
	})
	return own.serve(stream.Context(), stream.Send, func() error {
		report, err := stream.Recv()
		if err == nil {
			d.Do(func(dr *coordinator.Coordinator) {
				if d.runners[pod] == own {
					dr.RunnerReport(pod, report)
				}
			})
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
	d.Do(func(dr *coordinator.Coordinator) {
		if err = dr.StoreHello(pod, hello); err == nil {
			d.stores[id].post(nil)
			d.stores[id] = own
		}
	})
	if err != nil {
		return refusal(err)
	}
	d.config.Log.V(1).Info("A store has connected", "store", id, "address", hello.GetAddress())
	defer d.Do(func(dr *coordinator.Coordinator) {
		if d.stores[id] == own {
			delete(d.stores, id)
			dr.StoreGone(id)
		}
	})
	return own.serve(stream.Context(), stream.Send, func() error {
		report, err := stream.Recv()
		if err != nil {
			return err
		}
		d.Do(func(dr *coordinator.Coordinator) {
			if d.stores[id] == own {
				dr.StoreReport(id, report)
			}
		})
		if time.Now().After(renewAt) {
			renewAt, err = d.certify(own, hello)
		}
		return err
	})
}

// certify queues a store's credentials, which go out only if its session is served.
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
