//go:build e2e

package bench

import (
	"fmt"

	"github.com/millrace-dev/millrace/test/harness"
)

// mapFeatures time all of `millrace map`, from its start to the last byte that it prints, on the cluster and with --local.
func mapFeatures() (features []feature) {
	for _, place := range []struct{ suffix, flags, input string }{
		{"", "--image " + harness.Debian, "pvc://data/in"},
		{"-local", "--local", "in"},
	} {
		compare := func(b bed, floor, feed, arguments string) trial {
			command := fmt.Sprintf("%s | %s -j 2 %s %s", feed, b.cli("map"), b.WithImages(place.flags), arguments)
			return trial{
				floor:    func() { b.sh("%s >floor", floor) },
				millrace: func() { b.sh("%s >got 2>progress || { cat progress >&2; exit 1; }", command) },
				check:    func() { b.sh(`test "$(sort floor | cksum)" = "$(sort got | cksum)"`) },
				clear:    func() { b.sh("rm -f got floor progress") },
			}
		}
		features = append(features,
			feature{"map-items" + place.suffix, "`xargs -n1`", "items", tenfold(100), func(b bed, size int) trial {
				items := fmt.Sprint("seq ", max(size, 1))
				return compare(b, items+" | xargs -P2 -n1 /bin/echo", items, "-- /bin/echo")
			}},
			feature{"map-print" + place.suffix, "`tr`", "MB", tenfold(10), func(b bed, size int) trial {
				b.fill("in", size*megabyte, hit)
				// Only one process at a time can print, if the lines are to stay whole and in order.
				return compare(b, "cat in/* | tr a-z A-Z", "true", "--read "+place.input+" -- tr a-z A-Z")
			}})
	}
	return features
}
