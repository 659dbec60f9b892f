package storage

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/millrace-dev/millrace/internal/data/roots"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	defaultRegion = "us-east-1"
	// maxAttempts outlasts about half a minute of throttling, unless AWS_MAX_ATTEMPTS says otherwise.
	maxAttempts = 10
	maxBackoff  = 5 * time.Second
	// answerTimeout bounds the wait for a response's headers.
	answerTimeout = 5 * time.Minute
)

// newS3Client configures a client from the AWS_* variables, as the AWS command line does.
func newS3Client(parts PartSizes) (client, error) {
	roots.UseFallback()
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.ResponseHeaderTimeout = answerTimeout
		t.MaxIdleConnsPerHost = 32
	})
	cfg, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}),
		config.WithDefaultRegion(defaultRegion))
	if err != nil {
		return nil, wire.Fatalf(wire.ReasonAccessDenied, "the AWS_* variables are not valid: %v", err)
	}
	api := s3.NewFromConfig(cfg, func(o *s3.Options) {
		if aws.IsCredentialsProvider(cfg.Credentials, (*ec2rolecreds.Provider)(nil)) {
			o.Credentials = &nodeRole{provider: cfg.Credentials}
		}
		// Servers other than AWS seldom have a host name for each bucket, or know AWS's newer checksums.
		if o.BaseEndpoint != nil {
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts = cmp.Or(cfg.RetryMaxAttempts, maxAttempts)
			r.MaxBackoff = maxBackoff
			r.RateLimiter = ratelimit.None
			r.Retryables = append(r.Retryables,
				retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}},
				retry.RetryableErrorCode{Codes: map[string]struct{}{"ConditionalRequestConflict": {}}})
		})
	})
	return func(name string) Bucket { return s3Bucket{api: api, name: name, parts: parts} }, nil
}

// nodeRole wraps the credentials of the node's role, which the SDK uses when nothing is configured. If they have never
// worked, the user gave no credentials, which is fatal. A failure of any other provider may be temporary.
type nodeRole struct {
	provider aws.CredentialsProvider
	worked   atomic.Bool
}

var errNoCredentials = errors.New("the node has no role")

func (n *nodeRole) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := n.provider.Retrieve(ctx)
	if err == nil {
		n.worked.Store(true)
	} else if !n.worked.Load() && ctx.Err() == nil {
		// The provider has already retried. The cause is not wrapped, or the SDK would retry again.
		err = fmt.Errorf("%w (%s)", errNoCredentials, err.Error())
	}
	return credentials, err
}

// explain turns an error of the SDK into one that [Bucket] promises, and names the request in it.
func (b s3Bucket) explain(action, key string, err error) error {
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
		return fmt.Errorf("the bucket %q %w; check its name, AWS_ENDPOINT_URL and AWS_REGION", b.name, ErrNoBucket)
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		return wire.Fatalf(wire.ReasonAccessDenied,
			"cannot %s: the server answered %s; set AWS_REGION to %s", what, code, cmp.Or(region, "the bucket's region"))
	case status == http.StatusForbidden || status == http.StatusUnauthorized || code == "InvalidToken" || code == "ExpiredToken":
		return wire.Fatalf(wire.ReasonAccessDenied,
			"cannot %s: the server answered %s; check the credentials (AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY) and what they allow", what, code)
	case status == http.StatusNotFound && code != "NoSuchUpload":
		return fmt.Errorf("%s: %w", what, fs.ErrNotExist)
	case status == http.StatusPreconditionFailed:
		return fmt.Errorf("%s: %w", what, ErrChanged)
	case status == http.StatusBadRequest || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented:
		return fmt.Errorf("%s: %w%.0w", what, err, ErrRefused) // The server's own words say enough, so ErrRefused adds no text.
	}
	return fmt.Errorf("%s: %w", what, err)
}

// statusOf returns the HTTP status behind an error, or 0.
func statusOf(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		return response.HTTPStatusCode()
	}
	return 0
}
