package cli

import (
	"context"
	"io"
)

// stdin returns standard input as a reader that fails once the context has ended. A plain read would outlast Ctrl-C
// and --timeout.
func (a *app) stdin(ctx context.Context) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(writer, a.In)
		writer.CloseWithError(err)
	}()
	return reader
}
