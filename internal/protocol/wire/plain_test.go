package wire

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestPlainTextKeepsOnlyTheCause(t *testing.T) {
	for message, want := range map[string]string{
		`Back-off pulling image "x": ErrImagePull: rpc error: code = NotFound desc = failed to resolve "x"`:                      `Back-off pulling image "x": ErrImagePull: failed to resolve "x"`,
		`rpc error: code = Internal desc = mounting: rpc error: code = DeadlineExceeded desc = too late`:                         `mounting: too late`,
		`rpc error: code = Unavailable desc = connection error: desc = "transport: Error while dialing: connection refused"; $1`: `Error while dialing: connection refused; $1`,
		`0/3 nodes are available`: `0/3 nodes are available`,
	} {
		NewWithT(t).Expect(PlainText(message)).To(Equal(want))
	}
}

func TestDamagedDataIsCalledThat(t *testing.T) {
	g := NewWithT(t)
	var failure Failure
	g.Expect(Unmarshal([]byte{0xff}, &failure)).To(MatchError(HavePrefix("the data is damaged")))
	g.Expect(Unmarshal(nil, &failure)).To(Succeed())
}
