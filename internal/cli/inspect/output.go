package inspect

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/url"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// errCutOff ends a request that broke after it had brought something, which is a reason to be patient anew.
var errCutOff = errors.New("the output was cut off")

// troubleError is the operator's word that it cannot read from the stores. It is tried again as [ErrUnavailable] is.
type troubleError string

func (t troubleError) Error() string      { return string(t) }
func (troubleError) Is(target error) bool { return target == ErrUnavailable }

// CopyOutput writes what a step with keepOutput gave. It goes on from the same byte after a broken connection or a
// change of leader.
func (c *Client) CopyOutput(ctx context.Context, to io.Writer, job *v1alpha1.Job, step v1alpha1.StepName) error {
	for copied := int64(0); ; {
		err := c.patiently(ctx, func() error {
			more, err := c.copyOutputFrom(ctx, to, job, url.Values{"step": {string(step)}, "skip": {strconv.FormatInt(copied, 10)}})
			if copied += more; more > 0 && errors.Is(err, ErrUnavailable) {
				return errCutOff
			}
			return err
		})
		if !errors.Is(err, errCutOff) {
			return err
		}
	}
}

func (c *Client) copyOutputFrom(ctx context.Context, to io.Writer, job *v1alpha1.Job, query url.Values) (copied int64, err error) {
	secret, err := c.logSecret(ctx, job.Namespace)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Only the wait for the operator is timed, since a pager may hold up the output for as long as it likes.
	silence := time.AfterFunc(requestTimeout, cancel)
	defer silence.Stop()
	err = c.exchange(ctx, job, "output", query, secret, func(answer io.Reader) error {
		for pieces, piece := bufio.NewReader(answer), (&wire.OutputPiece{}); !piece.GetLast(); silence.Reset(requestTimeout) {
			if err := protodelim.UnmarshalFrom(pieces, piece); err != nil {
				return unavailable(err)
			} else if piece.GetTrouble() != "" {
				return troubleError(piece.GetTrouble())
			}
			silence.Stop()
			n, err := to.Write(piece.GetData())
			if copied += int64(n); err != nil {
				return err
			}
		}
		return nil
	})
	return copied, err
}
