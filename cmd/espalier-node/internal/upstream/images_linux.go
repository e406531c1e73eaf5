package upstream

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/google/go-containerregistry/pkg/name"
	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// importImage takes containerd's socket, and then either --file and an archive, or --sandbox and the name for a new
// image for pods' sandboxes.
func importImage(args []string) error {
	socket, source, value := args[0], args[1], args[2]
	open := openArchive
	if source == "--sandbox" {
		open = sandboxArchive
	}
	archive, err := open(value)
	if err != nil {
		return err
	}
	client, err := containerd.New(socket)
	if err != nil {
		return err
	}
	ctx := namespaces.WithNamespace(context.Background(), "k8s.io")
	images, err := client.Import(ctx, archive, containerd.WithSkipMissing())
	if err != nil {
		return err
	}
	if len(images) == 0 {
		return errors.New("the archive names no image; save the image by its tag")
	}
	for _, image := range images {
		if err := containerd.NewImage(client, image).Unpack(ctx, ""); err != nil {
			return err
		}
	}
	return nil
}

// openArchive leaves the file for the end of the process to close.
func openArchive(path string) (io.Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return compression.DecompressStream(file)
}

// sandboxArchive returns an image without files. The shim gives it its program.
func sandboxArchive(tag string) (io.Reader, error) {
	reference, err := name.NewTag(tag)
	if err != nil {
		return nil, err
	}
	var layer, archive bytes.Buffer
	if err := tar.NewWriter(&layer).Close(); err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &imagev1.ConfigFile{
		OS:           runtime.GOOS,
		Architecture: runtime.GOARCH,
		RootFS:       imagev1.RootFS{Type: "layers"},
		Config:       imagev1.Config{Entrypoint: []string{pausePath}, User: "65535:65535"},
	})
	if err != nil {
		return nil, err
	}
	image, err = mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	if err != nil {
		return nil, err
	}
	return &archive, tarball.Write(reference, image, &archive)
}
