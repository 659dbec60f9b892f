package term

import (
	"context"
	"strconv"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// outageAwareLock makes a standby wait a whole lease after an outage of the API server, so that the
// same leader can resume. After such an outage, nodes can take a minute to learn that the Service points at
// another pod, and a new leader would count their pods and stores as lost meanwhile.
type outageAwareLock struct {
	resourcelock.Interface
	// outage is the shortest time between two successful reads that counts as an outage.
	outage   time.Duration
	lastRead time.Time
	outages  int64
}

// Get adds the count of outages to the raw record, since the elector restarts its wait when the record changes.
func (l *outageAwareLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	if time.Since(l.lastRead) >= l.outage {
		l.outages++
	}
	l.lastRead = time.Now()
	return record, strconv.AppendInt(raw, l.outages, 10), nil
}
