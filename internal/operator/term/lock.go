package term

import (
	"context"
	"strconv"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// patientLock makes a standby wait a whole lease after an outage of the API server, so that the
// leader can resume. Nodes may take a minute more to learn that the Service leads elsewhere,
// and their pods and stores would seem lost meanwhile.
type patientLock struct {
	resourcelock.Interface
	// outage is the shortest time between two reads that counts as one.
	outage   time.Duration
	lastRead time.Time
	outages  int64
}

// Get adds the count of outages to the raw record, since the elector restarts its wait when that changes.
func (l *patientLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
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
