package coordinator

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A format that is missing from the table would silently be read as lines.
func TestEveryFormatOfTheProtocolHasANameInTheAPI(t *testing.T) {
	named := append(slices.Collect(maps.Values(wireFormats)), wire.Read_FORMAT_STATE) // Users ask for that one with previous.
	for number := range wire.Read_Format_name {
		NewWithT(t).Expect(named).To(ContainElement(wire.Read_Format(number)))
	}
}
