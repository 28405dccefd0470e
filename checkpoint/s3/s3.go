// Package s3 keeps the log and checkpoints in an S3 bucket. Import it to register
// the scheme:
//
//	s3://bucket/prefix?region=eu-west-1&endpoint=http://host:9000
//
// Credentials come from the AWS SDK's usual sources. The store must honour
// If-None-Match on a put; opening a log checks that it does.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/freshet-sql/freshet/checkpoint"
	"github.com/freshet-sql/freshet/checkpoint/internal/slotlog"
	"github.com/freshet-sql/freshet/checkpoint/wal"
)

func init() {
	wal.Register(s3blob.Scheme, slotlog.Backend(func(ctx context.Context, url string, _ bool) (slotlog.Store, error) {
		return open(ctx, url)
	}))
	checkpoint.Register(s3blob.Scheme, func(ctx context.Context, url string, _ checkpoint.Options) (checkpoint.Bucket, error) {
		return open(ctx, url)
	})
}

type bucket struct {
	blobs *blob.Bucket
	// place is the URL without its options.
	place string
}

func open(ctx context.Context, address string) (*bucket, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return nil, errors.New("an S3 URL has the form s3://bucket/prefix, with credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	options, prefix := u.Query(), strings.Trim(u.Path, "/")
	if options.Has("endpoint") && !options.Has("use_path_style") {
		options.Set("use_path_style", "true")
	}
	if options.Has("endpoint") && !options.Has("region") {
		options.Set("region", "us-east-1")
	}
	blobs, err := new(s3blob.URLOpener).OpenBucketURL(ctx, &url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: options.Encode()})
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		blobs = blob.PrefixedBucket(blobs, prefix+"/")
	}
	return &bucket{blobs, "s3://" + path.Join(u.Host, prefix)}, nil
}

// bounded keeps a request from hanging for ever on a connection that has died.
func bounded(ctx context.Context, bytes int) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, 30*time.Second+time.Duration(bytes>>20)*time.Second)
}

func (b *bucket) put(ctx context.Context, name string, parts [][]byte, onlyNew bool) error {
	data := slices.Concat(parts...)
	ctx, cancel := bounded(ctx, len(data))
	defer cancel()
	return b.describe(name, b.blobs.WriteAll(ctx, name, data, &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: onlyNew}))
}

func (b *bucket) describe(name string, err error) error {
	switch gcerrors.Code(err) {
	case gcerrors.OK:
		return nil
	case gcerrors.NotFound:
		if strings.Contains(err.Error(), "NoSuchBucket") {
			return fmt.Errorf("%s: the bucket does not exist", b.place)
		}
		err = fs.ErrNotExist
	case gcerrors.FailedPrecondition:
		err = fs.ErrExist
	case gcerrors.PermissionDenied:
		err = fmt.Errorf("%w: %w", slotlog.ErrRefused, err)
	}
	return fmt.Errorf("%s: %w", b.Locate(name), err)
}

func (b *bucket) Put(ctx context.Context, name string, parts ...[]byte) error {
	return b.put(ctx, name, parts, false)
}

func (b *bucket) Create(ctx context.Context, name string, parts ...[]byte) error {
	return b.put(ctx, name, parts, true)
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := bounded(ctx, 1<<30)
	defer cancel()
	data, err := b.blobs.ReadAll(ctx, name)
	return data, b.describe(name, err)
}

func (b *bucket) List(ctx context.Context, prefix string) (list []checkpoint.Object, err error) {
	ctx, cancel := bounded(ctx, 1<<28)
	defer cancel()
	for objects := b.blobs.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF {
			return list, nil
		} else if err != nil {
			return nil, b.describe(prefix, err)
		}
		list = append(list, checkpoint.Object{Name: object.Key, Size: object.Size})
	}
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	ctx, cancel := bounded(ctx, 0)
	defer cancel()
	if err := b.describe(name, b.blobs.Delete(ctx, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (b *bucket) Locate(name string) string { return b.place + "/" + name }

func (b *bucket) Close() error { return b.blobs.Close() }
