package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A hindrance is an error that is waited out. Its message ends up in a status, so it is the same from try to try.
type hindrance struct{ reason, message string }

func (h hindrance) Error() string { return h.message }

func unavailable(format string, args ...any) hindrance {
	return hindrance{wire.ReasonBrokerUnavailable, fmt.Sprintf(format, args...)}
}

func refused(format string, args ...any) hindrance {
	return hindrance{wire.ReasonBrokerRefused, fmt.Sprintf(format, args...)}
}

func reasonOf(err error) string {
	h, _ := errors.AsType[hindrance](err)
	return h.reason
}

const (
	causeSilent = "it does not answer"
	causeClosed = "it closed the connection"
)

var errNoCluster = errors.New("it has not yet joined its cluster")

// steadyCause words an error without the ports and times that differ each time.
func steadyCause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "no such host"
		}
		return "its name cannot be looked up"
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return causeSilent
	}
	for _, closed := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE, net.ErrClosed} {
		if errors.Is(err, closed) {
			return causeClosed
		}
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "its certificate has expired or is not yet valid"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err.Error()
	}
	return err.Error()
}

func unreachable(address, cause string) hindrance {
	return unavailable("broker %s is unavailable: %s", address, cause)
}

// explain words the error of a request. A broker that wants something else from a client often just hangs up,
// so what that means depends on how far the connection had got.
func (cl *client) explain(address string, err error) hindrance {
	cause, key := steadyCause(err), kmsg.Key(cl.lastKey.Load())
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, atOnce := errors.AsType[*kgo.ErrFirstReadEOF](err)
	_, hasCode := errors.AsType[*kerr.Error](err)
	op, _ := errors.AsType[*net.OpError](err)
	rebuffed := cause == causeClosed || notTLS || strings.Contains(cause, "tls alert")
	switch {
	case untrusted:
		return refused("broker %s is not trusted: %s; check %s in kafka.secret", address, cause, keyCA)
	case op != nil && op.Op == "remote error": // This is how crypto/tls gives the other side's alert.
		return refused("broker %s refused the TLS connection: %s; check %s and %s in kafka.secret", address, cause, keyCert, keyKey)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return refused("broker %s does not offer %s; set %s in Secret %s to one that it does", address, cl.login.Name(), keyMechanism, cl.secret.name)
	case key == kmsg.SASLHandshake && hasCode:
		return refused("broker %s takes no login on this port, but Secret %s has a %s", address, cl.secret.name, keyUsername)
	case key == kmsg.SASLAuthenticate && cause != causeSilent:
		// The broker's own words are left out, as some put a new request id in them each time.
		return refused("broker %s rejected the %s and %s of Secret %s (%s %s)", address, keyUsername, keyPassword, cl.secret.name, keyMechanism, cl.login.Name())
	case rebuffed && key == dialing && cl.tls != nil:
		return refused("broker %s did not take up TLS, which %s, %s or the mechanism PLAIN in kafka.secret turns on; this port may be for plain text",
			address, keyCA, keyCert)
	case rebuffed && key == kmsg.ApiVersions && cl.tls != nil:
		return refused("broker %s hung up after the TLS handshake; check %s and %s in kafka.secret", address, keyCert, keyKey)
	case rebuffed && key == kmsg.ApiVersions:
		return refused("broker %s did not take up a connection in plain text; if this port is for TLS, give kafka.secret a %s, "+
			"which may be empty for a public authority", address, keyCA)
	case atOnce:
		return refused("broker %s hung up at the first request; it may need a %s and %s in kafka.secret", address, keyUsername, keyPassword)
	}
	return unreachable(address, cause)
}

// codeTrouble explains an error code in an answer about subject. It returns nil for none.
func codeTrouble(address, subject string, code int16) error {
	switch code {
	case 0:
		return nil
	case kerr.TopicAuthorizationFailed.Code, kerr.ClusterAuthorizationFailed.Code:
		return refused("broker %s denies access to %s: the user needs Read and Describe on the topic", address, subject)
	}
	return unavailable("broker %s cannot serve %s: %s", address, subject, kerr.TypedErrorForCode(code).Message)
}
