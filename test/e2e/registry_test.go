package e2e

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	digest "github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// serveCharts is an OCI registry on loopback with these archives by tag. It returns the repository.
func serveCharts(t testing.TB, charts map[string][]byte) string {
	content := map[string][]byte{}
	for tag, archive := range charts {
		layer := ocispec.Descriptor{
			MediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
			Digest:    digest.FromBytes(archive),
			Size:      int64(len(archive)),
		}
		content[tag] = harness.Must(json.Marshal(ocispec.Manifest{Layers: []ocispec.Descriptor{layer}}))(t)
		content[layer.Digest.String()] = archive
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, found := content[path.Base(r.URL.Path)]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", ocispec.MediaTypeImageManifest)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	}))
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://") + "/charts/chart"
}
