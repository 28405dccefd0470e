package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/freshet-sql/freshet/connectors"
	"github.com/freshet-sql/freshet/sql/sqlerr"
)

// replyTimeout is how long a request may wait for its answer to begin.
const replyTimeout = time.Minute

// S3Options say how to reach a bucket. What is empty comes from the AWS SDK's usual sources.
type S3Options struct {
	Endpoint, Region                           string
	AccessKeyID, SecretAccessKey, SessionToken string
}

type bucket struct {
	*blob.Bucket
	name string
}

// OpenS3 opens a bucket. It sends no request.
func OpenS3(ctx context.Context, name string, o S3Options) (Store, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = replyTimeout })
	load := []func(*config.LoadOptions) error{config.WithRegion(o.Region), config.WithHTTPClient(client), config.WithLogger(logging.Nop{})}
	if o.AccessKeyID != "" {
		load = append(load, config.WithEC2IMDSClientEnableState(imds.ClientDisabled),
			config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(o.AccessKeyID, o.SecretAccessKey, o.SessionToken)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "could not load the AWS configuration: %v", err)
	}
	opened, err := s3blob.OpenBucket(ctx, s3.NewFromConfig(loaded, func(options *s3.Options) {
		if options.Region = cmp.Or(options.Region, "us-east-1"); o.Endpoint != "" {
			options.BaseEndpoint = &o.Endpoint
		}
		options.UsePathStyle = options.BaseEndpoint != nil
	}), name, nil)
	return &bucket{opened, name}, err
}

// classify sorts S3's errors into those of Store, refusals, and faults that may pass.
func classify(err error) error {
	var api smithy.APIError
	var reply *awshttp.ResponseError
	status, code := 0, ""
	if errors.As(err, &reply) {
		status = reply.HTTPStatusCode()
	}
	if errors.As(err, &api) {
		code = api.ErrorCode()
		err = errors.New(strings.TrimSuffix(code+": "+api.ErrorMessage(), ": "))
	}
	switch {
	case err == nil, err == io.EOF, errors.Is(err, context.Canceled):
		return err
	case code == "NoSuchBucket":
		return sqlerr.New(sqlerr.UndefinedFile, "the bucket does not exist")
	case status == http.StatusNotFound:
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return fmt.Errorf("%w (%w)", fs.ErrPermission, err)
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed", code == "InvalidBucketName":
		return sqlerr.New(sqlerr.InvalidParameterValue, "%v", err).WithHint("Check the bucket's name, and the options region and endpoint.")
	default:
		return connectors.Transient(err)
	}
}

// Close leaves the bucket usable, since files that are open may outlive the store. It holds nothing.
func (b *bucket) Close() error { return nil }

func (b *bucket) Display(name string) string {
	return "s3://" + b.name + "/" + strings.TrimSuffix(prefix(name), "/")
}

func prefix(folder string) string {
	if folder == "." {
		return ""
	}
	return folder + "/"
}

func describeObject(object *blob.ListObject) Info {
	var raw s3types.Object
	object.As(&raw)
	return Info{Name: object.Key, Size: object.Size, Version: strings.Trim(aws.ToString(raw.ETag), `"`), Modified: object.ModTime}
}

// Stat lists, where it could ask for the object, because a refused HEAD request gives no reason.
func (b *bucket) Stat(ctx context.Context, name string) (Info, error) {
	for _, start := range []string{prefix(name), name} {
		page, _, err := b.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: start})
		switch {
		case err != nil:
			return Info{}, classify(err)
		case start != name && (len(page) > 0 || name == "."):
			return Info{Name: name, Folder: true}, nil
		case len(page) > 0 && page[0].Key == name:
			return describeObject(page[0]), nil
		}
	}
	return Info{}, fs.ErrNotExist
}

// Walk lists all that is under the folder at once, which takes fewer requests than a folder at a time.
func (b *bucket) Walk(ctx context.Context, folder string, wanted func(string, bool) bool, visit func(Info)) error {
	start := prefix(folder)
	for objects := b.List(&blob.ListOptions{Prefix: start}); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return classify(err)
		}
		key, take := object.Key, !strings.HasSuffix(object.Key, "/")
		for i := len(start) + 1; i < len(key) && take; i++ {
			take = key[i] != '/' || wanted(key[:i], true)
		}
		if take && wanted(key, false) {
			visit(describeObject(object))
		}
	}
}

func (b *bucket) Open(ctx context.Context, version Info) (File, error) {
	return &object{ctx, b, version}, nil
}

// object makes each request on the condition that the version is the same.
type object struct {
	ctx     context.Context
	bucket  *bucket
	version Info
}

func (o *object) get(offset, length int64) (io.ReadCloser, error) {
	if offset >= o.version.Size {
		return http.NoBody, nil
	}
	body, err := o.bucket.NewRangeReader(o.ctx, o.version.Name, offset, length, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		if request := (*s3.GetObjectInput)(nil); as(&request) {
			request.IfMatch = aws.String(`"` + o.version.Version + `"`)
		}
		return nil
	}})
	return download{body}, classify(err)
}

type download struct{ io.ReadCloser }

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	return n, classify(err)
}

func (o *object) Stream(offset int64) (io.ReadCloser, error) { return o.get(offset, -1) }

func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	body, err := o.get(offset, int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()
	n, err := io.ReadFull(body, p)
	if err == io.ErrUnexpectedEOF {
		err = io.EOF
	}
	return n, err
}

func (o *object) Verify() error { return nil }

func (o *object) Close() error { return nil }

func (b *bucket) Create(ctx context.Context, name string) (Writer, error) {
	ctx, cancel := context.WithCancel(ctx)
	writer, err := b.NewWriter(ctx, name, &blob.WriterOptions{ContentType: "application/octet-stream", MaxConcurrency: 2})
	if err != nil {
		cancel()
		return nil, classify(err)
	}
	return &upload{writer, cancel}, nil
}

type upload struct {
	writer *blob.Writer
	cancel context.CancelFunc
}

func (u *upload) Write(p []byte) (int, error) {
	n, err := u.writer.Write(p)
	return n, classify(err)
}

func (u *upload) Finish() error {
	defer u.cancel()
	return classify(u.writer.Close())
}

func (u *upload) Abort() {
	u.cancel()
	_ = u.writer.Close()
}

func (b *bucket) Move(ctx context.Context, from, to string) error {
	if err := b.Copy(ctx, to, from, nil); err != nil {
		return classify(err)
	}
	return b.Remove(ctx, from)
}

func (b *bucket) Put(ctx context.Context, name string, data []byte) error {
	return classify(b.WriteAll(ctx, name, data, nil))
}

func (b *bucket) Remove(ctx context.Context, name string) error { return classify(b.Delete(ctx, name)) }
