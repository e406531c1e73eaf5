package helm

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
)

const (
	chartMediaType  = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	maxArchiveBytes = 8 << 20
	pullTimeout     = time.Minute
)

// pull uses ORAS directly, because Helm's own client has no limit on size and reads the user's files.
func (c charts) pull(ctx context.Context, from installation.Registry) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	defer transport.CloseIdleConnections()
	repository, err := c.open(from, transport)
	if err != nil {
		return nil, err
	}
	_, text, err := oras.FetchBytes(ctx, repository, repository.Reference.Reference, oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(text, &manifest); err != nil {
		return nil, fmt.Errorf("reading its manifest: %w", err)
	}
	layer := object.First(manifest.Layers, func(l ocispec.Descriptor) bool { return l.MediaType == chartMediaType })
	switch {
	case layer.MediaType == "":
		return nil, errors.New("it is no Helm chart: it has no layer of type " + chartMediaType)
	case layer.Size > maxArchiveBytes:
		return nil, fmt.Errorf("the chart has %d bytes, and the limit is %d", layer.Size, maxArchiveBytes)
	default:
		return content.FetchAll(ctx, repository, layer)
	}
}

func (c charts) open(from installation.Registry, transport *http.Transport) (*remote.Repository, error) {
	repository, err := remote.NewRepository(from.Reference)
	if err != nil {
		return nil, err
	}
	client := &auth.Client{Client: &http.Client{Transport: transport}, Cache: auth.NewCache()}
	client.SetUserAgent(c.userAgent)
	repository.Client = client
	repository.PlainHTTP = from.CABundle == nil && isLoopback(repository.Reference.Registry)
	if from.CABundle != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(from.CABundle) {
			return nil, errors.New("its CA bundle holds no certificate")
		}
	}
	if from.DockerConfig != nil {
		store, err := credentials.NewMemoryStoreFromDockerConfig(from.DockerConfig)
		if err != nil {
			return nil, errors.New("its pull Secret is no Docker configuration") // The library's error could quote it.
		}
		client.Credential = credentialFrom(store)
	}
	return repository, nil
}

// dockerHub are the names under which people store the credentials of that registry.
var dockerHub = []string{"index.docker.io", "docker.io", "registry-1.docker.io"}

// credentialFrom replaces credentials.Credential, which asks for Docker Hub by a URL that this store never has.
func credentialFrom(store credentials.Store) auth.CredentialFunc {
	return func(ctx context.Context, host string) (auth.Credential, error) {
		names := []string{host}
		if slices.Contains(dockerHub, host) {
			names = dockerHub
		}
		for _, name := range names {
			if found, err := store.Get(ctx, name); err != nil || found != auth.EmptyCredential {
				return found, err
			}
		}
		return auth.EmptyCredential, nil
	}
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, _ := netip.ParseAddr(host) // A name gives the zero address.
	return host == "localhost" || ip.IsLoopback()
}
