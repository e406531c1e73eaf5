package kube

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

// The nodes pull the images of both registries from the test's own.
const (
	upstreamRegistry = "registry.k8s.io"
	ownRegistry      = "example.invalid"
)

// Under PrivateRegistry, each image can be pulled only as PrivateUser with PrivatePassword.
const (
	PrivateRegistry = ownRegistry + "/" + private
	PrivateUser     = "tester"
	PrivatePassword = "example"

	private = "private"
)

// registry serves the blobs of an OCI layout. It cannot be written to from outside.
type registry struct {
	blobs   layout.Path
	address string
	// byName maps "repository:tag", and each manifest's digest, to an imagev1.Descriptor.
	byName sync.Map
}

var (
	sharedMu sync.Mutex
	// shared has a registry with Espalier's images, and one without.
	shared = map[bool]*registry{}
)

// serveImages returns the address of a registry that the package's tests share.
func serveImages(t testing.TB, withEspalier bool) string {
	sharedMu.Lock()
	defer sharedMu.Unlock()
	if r := shared[withEspalier]; r != nil {
		return r.address
	}
	require.Empty(t, loaderOf(t, harness.Binary(t)), "the images have no C library, so set CGO_ENABLED=0")
	dir := harness.Must(os.MkdirTemp("", "espalier-images"))(t) //nolint:usetesting // It outlives the test.
	r := &registry{blobs: harness.Must(layout.Write(dir, empty.Index))(t)}
	server := httptest.NewServer(r)
	harness.AfterAll(func() { server.Close(); _ = os.RemoveAll(dir) })
	r.address = server.Listener.Addr().String()
	if withEspalier { // Sharing its layer spares each node the pull of a second binary.
		r.addStandIns(t, r.addEspalier(t))
	} else {
		r.addStandIns(t, nodetest.Layer(t, nodetest.File{Path: "espalier", From: harness.Binary(t)}))
	}
	shared[withEspalier] = r
	return r.address
}

// add serves an image under a name such as registry.k8s.io/etcd:3.7.0-0. It ignores the registry in that name.
func (r *registry) add(t testing.TB, name string, image imagev1.Image) {
	require.NoError(t, r.blobs.WriteImage(image))
	manifest := *harness.Must(partial.Descriptor(image))(t)
	_, name, _ = strings.Cut(name, "/")
	r.byName.Store(name, manifest)
	r.byName.Store(manifest.Digest.String(), manifest)
}

// ServeHTTP answers /v2/REPOSITORY/manifests/REFERENCE and /v2/REPOSITORY/blobs/DIGEST.
func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	folder, reference := path.Split(strings.TrimPrefix(request.URL.Path, "/v2/"))
	repository, isPrivate := strings.CutPrefix(path.Dir(path.Clean(folder)), private+"/")
	if user, password, _ := request.BasicAuth(); isPrivate && (user != PrivateUser || password != PrivatePassword) {
		w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	for _, name := range []string{repository + ":" + reference, reference} {
		if found, isManifest := r.byName.Load(name); isManifest {
			manifest := found.(imagev1.Descriptor)
			w.Header().Set("Content-Type", string(manifest.MediaType))
			w.Header().Set("Docker-Content-Digest", manifest.Digest.String())
			reference = manifest.Digest.String()
		}
	}
	digest, err := imagev1.NewHash(reference)
	if err != nil {
		http.NotFound(w, request)
		return
	}
	http.ServeFile(w, request, filepath.Join(string(r.blobs), "blobs", digest.Algorithm, digest.Hex))
}
