package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"path"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	v1 "github.com/opencontainers/image-spec/specs-go/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"oras.land/oras-go/v2/content"
)

var versioned = specs.Versioned{SchemaVersion: 2}

// image is an OCI image for several platforms, each with one layer and no base.
type image struct {
	blobs     []file
	manifests []v1.Descriptor
}

// add gives the image a platform. It takes the platform's only layer as a tar archive, both plain and compressed.
func (i *image) add(platform v1.Platform, layer, compressed []byte) {
	config := v1.Image{
		Platform: platform,
		Config:   v1.ImageConfig{User: "65532:65532", Entrypoint: []string{"/" + program}},
		RootFS:   v1.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
	}
	manifest := v1.Manifest{
		Versioned: versioned,
		MediaType: v1.MediaTypeImageManifest,
		Config:    i.put(v1.MediaTypeImageConfig, encode(config)),
		Layers:    []v1.Descriptor{i.put(v1.MediaTypeImageLayerGzip, compressed)},
	}
	descriptor := i.put(v1.MediaTypeImageManifest, encode(manifest))
	descriptor.Platform = &platform
	i.manifests = append(i.manifests, descriptor)
}

// layout returns the image as the archive of an OCI layout.
func (i *image) layout(tag string) []byte {
	all := i.put(v1.MediaTypeImageIndex, index(i.manifests...))
	all.Annotations = map[string]string{v1.AnnotationRefName: tag}
	layoutFile := file{v1.ImageLayoutFile, 0o644, encode(v1.ImageLayout{Version: v1.ImageLayoutVersion})}
	indexFile := file{v1.ImageIndexFile, 0o644, index(all)}
	return archive(append(i.blobs, layoutFile, indexFile)...)
}

// put stores a blob under its digest, and returns the descriptor that refers to it.
func (i *image) put(mediaType string, blob []byte) v1.Descriptor {
	descriptor := content.NewDescriptorFromBytes(mediaType, blob)
	name := path.Join(v1.ImageBlobsDir, descriptor.Digest.Algorithm().String(), descriptor.Digest.Encoded())
	i.blobs = append(i.blobs, file{name, 0o644, blob})
	return descriptor
}

func index(manifests ...v1.Descriptor) []byte {
	return encode(v1.Index{Versioned: versioned, MediaType: v1.MediaTypeImageIndex, Manifests: manifests})
}

func encode[T any](value T) []byte {
	text, err := json.Marshal(value)
	utilruntime.Must(err)
	return text
}

type file struct {
	name    string
	mode    int64
	content []byte
}

// archive gives its files no date or owner, so that the same source gives the same bytes.
func archive(files ...file) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, f := range files {
		utilruntime.Must(w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content))}))
		_, err := w.Write(f.content)
		utilruntime.Must(err)
	}
	utilruntime.Must(w.Close())
	return packed.Bytes()
}

func compress(plain []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(plain)
	utilruntime.Must(errors.Join(err, w.Close()))
	return packed.Bytes()
}
