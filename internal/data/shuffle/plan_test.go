package shuffle

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestCoalesce(t *testing.T) {
	for name, c := range map[string]struct {
		sizes           []int64
		target, minimum int64
		ends            []int
	}{
		"neighbours merge greedily":             {[]int64{110, 30, 170, 15, 35}, 128, 1, []int{1, 2, 3, 5}},
		"a small group joins the later on ties": {[]int64{640, 5, 640}, 640, 10, []int{1, 3}},
		"a small group joins the smaller":       {[]int64{640, 5, 650}, 640, 10, []int{2, 3}},
		"small groups at both ends":             {[]int64{5, 640, 640, 5}, 640, 10, []int{2, 4}},
		"no group is empty":                     {[]int64{0, 200, 0, 0, 200, 0}, 100, 0, []int{4, 6}},
		"all are empty":                         {[]int64{0, 0}, 100, 10, []int{2}},
	} {
		if diff := cmp.Diff(c.ends, coalesce(c.sizes, c.target, c.minimum)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTargetIsAnEvenShareWithinLimits(t *testing.T) {
	for total, want := range map[int64]int64{800 << 20: 8 << 20, 0: 1 << 20, 10 << 20: 1 << 20, 1 << 40: 64 << 20} {
		if got := targetBytes(total, 100); got != want {
			t.Errorf("%d bytes on 100 slots aim at %d, want %d", total, got, want)
		}
	}
}

func TestRangeCountFollowsTheSize(t *testing.T) {
	for total, want := range map[int64]int{0: 1, 3 << 19: 1, 3 << 20: 3, 100_000_001: 8, 1 << 30: 16} {
		if got := RangeCount(&wire.Shuffle{}, total, 8); got != want {
			t.Errorf("%d bytes make %d ranges, want %d", total, got, want)
		}
	}
}

func TestRangeBounds(t *testing.T) {
	for name, c := range map[string]struct {
		weights []int64
		want    string
	}{
		"a bound goes low":               {[]int64{1, 1, 1, 1, 1, 1, 1, 1, 1}, "123|456|789"},
		"a heavy key starves no range":   {[]int64{100, 1, 1, 1, 1}, "1|23|45"},
		"a heavy key has a range itself": {[]int64{1, 1, 100, 1, 1}, "12|3|45"},
	} {
		samples, got := Weights{}, ""
		for i, weight := range c.weights {
			samples[fmt.Sprint(i+1)] = weight
		}
		for _, partition := range PlanRange(&wire.Shuffle{}, samples, 3) {
			got += "|"
			for _, label := range samples.Labels() {
				if partition.Span.contains([]byte(label)) {
					got += label
				}
			}
		}
		if got[1:] != c.want {
			t.Errorf("%s: got %s, want %s", name, got[1:], c.want)
		}
	}
}
