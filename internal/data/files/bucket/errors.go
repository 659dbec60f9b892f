package bucket

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var (
	// ErrPrecondition means that an object is not the version asked for, or exists when it should not.
	ErrPrecondition = errors.New("the object has changed")
	// ErrNoBucket means that the bucket does not exist.
	ErrNoBucket = errors.New("does not exist; check its name, AWS_ENDPOINT_URL and AWS_REGION")
)

// explain sorts the SDK's errors. A missing object is fs.ErrNotExist, and wrong settings are fatal.
func (b Bucket) explain(action, key string, err error) error {
	if err == nil {
		return nil
	}
	what := fmt.Sprintf("%s s3://%s/%s", action, b.name, key)
	var code, region string
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	status := statusOf(err)
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && status != 0 {
		region = response.Response.Header.Get("X-Amz-Bucket-Region")
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)

	switch {
	case errors.Is(err, errNoCredentials):
		return wire.Fatalf(wire.ReasonAccessDenied,
			"cannot %s: no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in env, or give the pod a role: %v", what, err)
	case untrusted:
		return wire.Fatalf(wire.ReasonAccessDenied, "cannot %s: set AWS_CA_BUNDLE to the CA of the server: %v", what, err)
	case code == "NoSuchBucket":
		return fmt.Errorf("the bucket %q %w", b.name, ErrNoBucket)
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		if region == "" {
			region = "the bucket's region"
		}
		return wire.Fatalf(wire.ReasonAccessDenied, "cannot %s: the server answered %s; set AWS_REGION to %s", what, code, region)
	case status == http.StatusForbidden || status == http.StatusUnauthorized || code == "InvalidToken" || code == "ExpiredToken":
		return wire.Fatalf(wire.ReasonAccessDenied,
			"cannot %s: the server answered %s; check the credentials (AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY) and what they allow", what, code)
	case status == http.StatusNotFound && code != "NoSuchUpload":
		return fmt.Errorf("%s: %w", what, fs.ErrNotExist)
	case status == http.StatusPreconditionFailed:
		return fmt.Errorf("%s: %w", what, ErrPrecondition)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// Refused reports whether the server will not do, or does not know, what was asked.
func Refused(err error) bool {
	status := statusOf(err)
	return status == http.StatusBadRequest || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented
}

// statusOf returns the HTTP status behind an error, or 0.
func statusOf(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		return response.HTTPStatusCode()
	}
	return 0
}
