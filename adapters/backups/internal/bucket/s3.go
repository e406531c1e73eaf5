package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/espalier-project/espalier/domain/backup"
)

const awsEndpoint = "https://s3.amazonaws.com"

type s3 struct {
	client       *minio.Client
	bucket, root string
}

func openS3(u *url.URL, store backup.Store) (Bucket, error) {
	if err := s3utils.CheckValidBucketName(u.Host); err != nil {
		return nil, fmt.Errorf("the store's URL names no bucket: %w", err)
	}
	query := u.Query()
	for name := range query {
		if name != "endpoint" && name != "region" {
			return nil, fmt.Errorf("the store's URL has the parameter %q, but may have only endpoint and region", name)
		}
	}
	endpoint, err := url.Parse(cmp.Or(query.Get("endpoint"), awsEndpoint))
	isWeb := err == nil && (endpoint.Scheme == "https" || endpoint.Scheme == "http")
	if !isWeb || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("the store's endpoint must look like https://HOST or https://HOST:PORT")
	}
	keys := credentials.NewChainCredentials([]credentials.Provider{
		&credentials.EnvAWS{}, &credentials.FileAWSCredentials{},
	})
	if store.AccessKeyID != "" {
		keys = credentials.NewStaticV4(store.AccessKeyID, store.SecretAccessKey, "")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:      keys,
		Secure:     endpoint.Scheme == "https",
		Region:     query.Get("region"),
		MaxRetries: 2, // The callers try again too, and report the failure meanwhile.
	})
	return s3{client: client, bucket: u.Host, root: strings.Trim(u.Path, "/")}, err
}

func (s s3) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	// The parts of an upload that is cut short would stay in the bucket, unseen. One request takes up to 5 GiB.
	options := minio.PutObjectOptions{DisableMultipart: true}
	_, err := s.client.PutObject(ctx, s.bucket, path.Join(s.root, name), content, size, options)
	return err
}

func (s s3) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	core := minio.Core{Client: s.client}
	content, _, _, err := core.GetObject(ctx, s.bucket, path.Join(s.root, name), minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return content, err
}

func (s s3) List(ctx context.Context, folder, prefix string) ([]string, error) {
	var names []string
	options := minio.ListObjectsOptions{Prefix: strings.TrimPrefix(path.Join(s.root, folder)+"/"+prefix, "/")}
	for o := range s.client.ListObjectsIter(ctx, s.bucket, options) {
		if o.Err != nil {
			return nil, o.Err
		}
		names = append(names, path.Base(o.Key))
	}
	return names, ctx.Err() // The iterator ends without an error when the context does.
}

func (s s3) Delete(ctx context.Context, name string) error {
	return s.client.RemoveObject(ctx, s.bucket, path.Join(s.root, name), minio.RemoveObjectOptions{})
}
