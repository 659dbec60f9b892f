package runner

import (
	"bytes"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func (a *attempt) collect(ctx context.Context) (string, error) {
	if n := len(a.work.GetInputs()); n != 1 {
		return "", fmt.Errorf("collecting takes one input, not %d", n)
	}
	parent := a.work.GetInputs()[0]
	text, err := a.collectText(ctx, parent)
	if err != nil {
		return "", toFailure(parent.GetStep(), err)
	}
	return string(text), nil
}

func (a *attempt) collectText(ctx context.Context, parent *wire.Input) ([]byte, error) {
	if parent.GetFiles() {
		return nil, wire.Fatalf(wire.ReasonBadOutput, "collect takes text, but the output is files: use write")
	}
	in, err := a.blocks.OpenWhole(ctx, parent)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	a.inputBytes.Store(in.Size)
	var text collected
	if err := in.CopyTo(&text); err != nil {
		return nil, err
	}
	line := 0
	for content := range bytes.Lines(text) {
		if line++; !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return nil, wire.Fatalf(wire.ReasonBadOutput,
				"collect takes UTF-8 text with no NUL bytes, and line %d of the output is not: encode it, or use write", line)
		}
	}
	return text, nil
}

// collected is a buffer that refuses to grow past the limit.
type collected []byte

func (c *collected) Write(b []byte) (int, error) {
	if len(*c)+len(b) > wire.MaxCollectedBytes {
		return 0, wire.Fatalf(wire.ReasonLimitExceeded,
			"the output is over the %d KiB that collect allows: use write", wire.MaxCollectedBytes>>10)
	}
	*c = append(*c, b...)
	return len(b), nil
}
