package runner

import (
	"context"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// report sends a hello, and then results and heartbeats until the stream or the session ends.
func (s *session) report(ctx context.Context, stream wire.Dispatch_RunClient) error {
	if err := stream.Send(&wire.RunnerReport{Report: &wire.RunnerReport_Hello{Hello: s.hello()}}); err != nil {
		return err
	}
	ticker := time.NewTicker(wire.HeartbeatInterval)
	defer ticker.Stop()
	for {
		var heartbeat, last bool
		select {
		case <-ctx.Done():
			return nil
		case <-s.resultReady:
		case <-ticker.C:
			heartbeat = true
		case <-s.heartbeatWanted:
			heartbeat = true
		case <-s.closing:
			last = true
		}
		for _, report := range s.reports(heartbeat) {
			if err := stream.Send(report); err != nil {
				return err
			}
		}
		if last {
			return stream.CloseSend()
		}
	}
}

// reportNow has the unsent results sent at once, and beatNow a heartbeat too.
func (s *session) reportNow() { nudge(s.resultReady) }

func (s *session) beatNow() { nudge(s.heartbeatWanted) }

func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
