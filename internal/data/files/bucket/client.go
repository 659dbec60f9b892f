// Package bucket is the little of S3 that Millrace needs: listing, reading a pinned version of an
// object, and writing or copying objects of any size in bounded memory.
package bucket

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	defaultRegion = "us-east-1"
	// maxAttempts rides out about half a minute of throttling, unless AWS_MAX_ATTEMPTS says otherwise.
	maxAttempts = 10
	maxBackoff  = 5 * time.Second
	// answerTimeout bounds the wait for a response's headers, and stallTimeout that for more of a download.
	answerTimeout = 5 * time.Minute
	stallTimeout  = 30 * time.Second
)

// Limits are the sizes at which transfers are divided.
type Limits struct {
	// UploadPart is the size of the first parts of an upload. S3 wants at least 5 MiB.
	UploadPart int64
	// CopyPart is the most that one request copies. S3 allows 5 GiB.
	CopyPart int64
}

// Client reaches the buckets of one endpoint.
type Client struct {
	Limits Limits
	api    *s3.Client
}

// NewClient configures a client from the AWS_* variables, as the AWS command line does.
func NewClient() (*Client, error) {
	useFallbackRoots()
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
			o.Credentials = &lastResort{provider: cfg.Credentials}
		}
		// Other servers seldom have a host name for each bucket, or know AWS's newer checksums.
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
	return &Client{api: api, Limits: Limits{UploadPart: 8 << 20, CopyPart: 1 << 30}}, nil
}

// useFallbackRoots serves images that have no CA certificates. Importing the package that does this by
// itself would cost every runner the parsing at start-up, whether it uses S3 or not.
var useFallbackRoots = sync.OnceFunc(func() {
	pool := x509.NewCertPool()
	for root := range bundle.Roots() {
		if cert, err := x509.ParseCertificate(root.Certificate); err == nil {
			pool.AddCertWithConstraint(cert, root.Constraint)
		}
	}
	x509.SetFallbackRoots(pool)
})

// lastResort is the node's role, which the SDK turns to when nothing is configured. If that has never
// worked, the user gave no credentials. Any other provider's failure may pass.
type lastResort struct {
	provider aws.CredentialsProvider
	worked   atomic.Bool
}

var errNoCredentials = errors.New("the node has no role")

func (l *lastResort) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := l.provider.Retrieve(ctx)
	if err == nil {
		l.worked.Store(true)
	} else if !l.worked.Load() && ctx.Err() == nil {
		// The provider has made its own retries, so the chain of causes is cut to prevent more.
		err = fmt.Errorf("%w (%s)", errNoCredentials, err.Error())
	}
	return credentials, err
}

// Bucket is one bucket.
type Bucket struct {
	*Client
	name string
}

// Bucket returns the bucket of this name, without asking whether it exists.
func (c *Client) Bucket(name string) Bucket { return Bucket{Client: c, name: name} }
