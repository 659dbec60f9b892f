package cli

import (
	"io"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestTheTimeoutEndsAWaitForStandardInput(t *testing.T) {
	for _, line := range []string{"run --timeout 1ms -", "resume j --timeout 1ms -f -", "map --timeout 1ms -- echo"} {
		silent, writer := io.Pipe()
		var stderr strings.Builder
		code := Run(t.Context(), strings.Fields("millrace "+line), genericiooptions.IOStreams{In: silent, Out: io.Discard, ErrOut: &stderr})
		if _ = writer.Close(); code != ExitTimedOut || stderr.String() != "error: timed out after 1ms\n" {
			t.Errorf("%s: exit code %d and error %q", line, code, stderr.String())
		}
	}
}
