package bucket

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/sync/errgroup"
)

const (
	// maxParts is S3's limit on the parts of one object.
	maxParts     = 10_000
	copiesAtOnce = 4
	abortTimeout = 5 * time.Second
)

// multipart is an upload that the server keeps, and bills, until it is completed or aborted.
type multipart struct {
	Bucket
	key string
	id  *string
}

func (b Bucket) startMultipart(ctx context.Context, key string) (*multipart, error) {
	created, err := b.api.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return nil, b.explain("write", key, err)
	}
	return &multipart{Bucket: b, key: key, id: created.UploadId}, nil
}

func (m *multipart) complete(ctx context.Context, etags []*string) error {
	parts := make([]types.CompletedPart, len(etags))
	for i, etag := range etags {
		parts[i] = types.CompletedPart{ETag: etag, PartNumber: aws.Int32(int32(i + 1))}
	}
	_, err := m.api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &m.name, Key: &m.key, UploadId: m.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return m.explain("write", m.key, err)
}

// abort works even after ctx has ended.
func (m *multipart) abort(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_, err := m.api.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &m.name, Key: &m.key, UploadId: m.id})
	if unavailable(err) {
		return nil
	}
	return m.explain("abort the upload of", m.key, err)
}

// unavailable reports that there is no such upload, or that the credentials or the server do not allow
// managing uploads. Those are then left to the bucket's lifecycle rules.
func unavailable(err error) bool {
	status := statusOf(err)
	return status == http.StatusNotFound || status == http.StatusForbidden || status == http.StatusNotImplemented
}

// AbortUploads ends the unfinished uploads under prefix whose keys `ours` accepts.
func (b Bucket) AbortUploads(ctx context.Context, prefix string, ours func(key string) bool) error {
	pages := s3.NewListMultipartUploadsPaginator(b.api, &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if unavailable(err) {
			return nil
		}
		if err != nil {
			return b.explain("list the uploads of", prefix, err)
		}
		for _, u := range page.Uploads {
			if m := (multipart{Bucket: b, key: aws.ToString(u.Key), id: u.UploadId}); ours(m.key) {
				if err := m.abort(ctx); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Copy copies an object of this size inside the server.
func (b Bucket) Copy(ctx context.Context, from, to string, size int64) error {
	if size > b.Limits.CopyPart {
		return b.CopyInParts(ctx, from, to, size)
	}
	_, err := b.api.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &b.name, Key: &to, CopySource: b.copySource(from)})
	return b.explain("copy to", to, err)
}

func (b Bucket) copySource(key string) *string {
	return aws.String(httpbinding.EscapePath(b.name+"/"+key, false))
}

// CopyInParts is how Copy copies an object that is too large for one request.
func (b Bucket) CopyInParts(ctx context.Context, from, to string, size int64) error {
	m, err := b.startMultipart(ctx, to)
	if err != nil {
		return err
	}
	etags := make([]*string, (size-1)/b.Limits.CopyPart+1)
	group, copying := errgroup.WithContext(ctx)
	group.SetLimit(copiesAtOnce)
	for i := range etags {
		group.Go(func() error {
			start := int64(i) * b.Limits.CopyPart
			copied, err := b.api.UploadPartCopy(copying, &s3.UploadPartCopyInput{
				Bucket: &b.name, Key: &to, UploadId: m.id, PartNumber: aws.Int32(int32(i + 1)), CopySource: b.copySource(from),
				CopySourceRange: aws.String(fmt.Sprintf("bytes=%d-%d", start, min(start+b.Limits.CopyPart, size)-1)),
			})
			if err == nil && copied.CopyPartResult != nil {
				etags[i] = copied.CopyPartResult.ETag
			}
			return b.explain("copy a part to", to, err)
		})
	}
	if err = group.Wait(); err == nil {
		err = m.complete(ctx, etags)
	}
	if err != nil {
		_ = m.abort(ctx) // AbortUploads finds it otherwise.
	}
	return err
}
