package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"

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

// errNotKafka is an answer that starts as none of Kafka's does.
var errNotKafka = errors.New("its answer is not Kafka's")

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
	for _, closed := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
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

// connectionTrouble explains a failed dial, read or write. A broker that wants something else from a client just
// hangs up, so ifRebuffed says what that means at this point, if anything.
func connectionTrouble(address string, err error, ifRebuffed string) hindrance {
	cause := steadyCause(err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return refused("broker %s is not trusted: %s; check %s in kafka.secret", address, cause, keyCA)
	case op != nil && op.Op == "remote error": // This is how crypto/tls gives the other side's alert.
		return refused("broker %s refused the TLS connection: %s; check %s and %s in kafka.secret", address, cause, keyCert, keyKey)
	case ifRebuffed != "" && (cause == causeClosed || notTLS || errors.Is(err, errNotKafka)):
		return refused("broker %s %s", address, ifRebuffed)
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
