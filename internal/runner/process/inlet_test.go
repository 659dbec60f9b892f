package process

import (
	"testing"
	"time"
)

func TestOnlyASlowReaderIsWaitedForInPauses(t *testing.T) {
	const capacity = 256 << 10
	now := time.Unix(0, 0)
	in := &Inlet{capacity: capacity, since: now}
	for _, c := range []struct{ perPipeful, want time.Duration }{
		{time.Millisecond, 0},
		{20 * time.Millisecond, 10 * time.Millisecond},
		{time.Hour, maxPause},
		{time.Millisecond, 0},
	} {
		for range 4 {
			now = now.Add(c.perPipeful / 4)
			in.pace(capacity/4, now)
		}
		if in.pause != c.want {
			t.Errorf("at %s for a pipeful the pause is %s, want %s", c.perPipeful, in.pause, c.want)
		}
	}
}
