package wire

import (
	"errors"
	"regexp"

	"google.golang.org/protobuf/proto"
)

// rpcFraming is what gRPC puts around the cause of an error. The group is a cause that it has put in quotes.
var rpcFraming = regexp.MustCompile(`rpc error: code = \w+ desc = |connection error: desc = "(?:transport: )?((?:[^"\\]|\\.)*)"`)

// PlainText removes gRPC's framing from a message and leaves its cause. Kubelets and API servers pass that framing on
// from container runtimes, CSI drivers and etcd. It is not for a command's output, which stays as it is.
func PlainText(message string) string { return rpcFraming.ReplaceAllString(message, "$1") }

// PlainError wraps an error so that its message is [PlainText].
func PlainError(err error) error { return plainError{err} }

type plainError struct{ error }

func (e plainError) Error() string { return PlainText(e.error.Error()) }
func (e plainError) Unwrap() error { return e.error }

var errUnreadable = errors.New("the data is damaged, or comes from another version of Millrace")

// Unmarshal decodes a message. Protobuf's own errors speak of its encoding, which tells a user nothing.
func Unmarshal(encoded []byte, message proto.Message) error {
	if proto.Unmarshal(encoded, message) != nil {
		return errUnreadable
	}
	return nil
}
