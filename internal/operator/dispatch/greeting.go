package dispatch

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/link"
)

// helloPatience is long enough for the largest hello on a slow network.
const helloPatience = time.Minute

var (
	errNoHello     = status.Error(codes.InvalidArgument, "a stream starts with a hello")
	errOtherHello  = status.Error(codes.ResourceExhausted, "another stream of this pod has yet to say its hello")
	errHelloIsLate = status.Errorf(codes.DeadlineExceeded, "no hello came in %s", helloPatience)
)

// greet authenticates a stream's caller and reads its hello. Any pod of the cluster can get a token for
// our audience, and a hello can be large. So a hello is read only from a pod that the coordinator
// expects, and only one at a time from each.
func greet[Hello any, Report interface{ GetHello() *Hello }](
	ctx context.Context, d *Dispatcher, expects func(*coordinator.Coordinator, types.UID) error, receive func() (Report, error),
) (types.UID, *Hello, error) {
	pod, err := d.authenticate(ctx)
	if err != nil {
		return "", nil, err
	}
	d.Do(func(c *coordinator.Coordinator) {
		if err = expects(c, pod); err != nil {
			err = refusal(err)
		} else if d.greeting[pod] {
			err = errOtherHello
		} else {
			d.greeting[pod] = true
		}
	})
	if err != nil {
		return "", nil, err
	}
	defer d.Do(func(*coordinator.Coordinator) { delete(d.greeting, pod) })

	var first Report
	received := make(chan error, 1)
	go func() { // This goroutine ends with the stream, at the latest.
		var err error
		first, err = receive()
		received <- err
	}()
	select {
	case err = <-received:
	case <-time.After(helloPatience):
		return "", nil, errHelloIsLate
	}
	if err == nil && first.GetHello() == nil {
		err = errNoHello
	}
	return pod, first.GetHello(), err
}

func (d *Dispatcher) authenticate(ctx context.Context) (pod types.UID, err error) {
	caller, err := d.config.Reviewer.Review(ctx, link.Token(ctx))
	// A caller can make its own review fail, so the operator tries one of its own before it assumes an outage.
	if status.Code(err) == codes.Unavailable && d.probing.TryLock() {
		defer d.probing.Unlock()
		if !d.config.Reviewer.Works(context.WithoutCancel(ctx)) {
			d.Do((*coordinator.Coordinator).RestartSilenceClocks)
		}
	}
	return caller.PodUID, err
}

func refusal(err error) error {
	if errors.Is(err, coordinator.ErrStaleEpoch) {
		return status.Error(codes.Unavailable, err.Error())
	}
	return status.Error(codes.PermissionDenied, err.Error())
}
