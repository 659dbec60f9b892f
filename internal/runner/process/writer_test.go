package process

import (
	"testing"
	"time"
)

func TestOnlyASlowReaderIsWaitedForInPauses(t *testing.T) {
	const capacity = 256 << 10
	now := time.Unix(0, 0)
	w := &Writer{capacity: capacity, since: now}
	for _, c := range []struct {
		pipefuls   int
		each, want time.Duration
	}{
		{1, time.Millisecond, 0},
		{1, time.Hour, 2 * minPause},
		{5, 20 * time.Millisecond, 10 * time.Millisecond},
		{5, time.Second, maxPause},
		{1, time.Millisecond, 0},
	} {
		for range 4 * c.pipefuls {
			now = now.Add(c.each / 4)
			w.pace(capacity/4, now)
		}
		if w.pause != c.want {
			t.Errorf("at %s for a pipeful the pause is %s, want %s", c.each, w.pause, c.want)
		}
	}
}
