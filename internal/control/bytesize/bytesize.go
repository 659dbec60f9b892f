// Package bytesize writes sizes for people to read. The operator's messages and the CLI both use
// [Format], so that a size looks the same in each.
package bytesize

import (
	"fmt"
	"strings"
)

// Format gives a size in binary units with at most one decimal, such as "1.5 MiB".
func Format(bytes int64) string {
	value, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for value >= 1000 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + units[0]
}
