package kube

import (
	"archive/tar"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"golang.org/x/sys/unix"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/test/internal/builds"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

// EspalierImage is the repository of this checkout's release, with the tag of its chart and with NextTag, and of the
// earlier releases, with their commits as tags.
const (
	EspalierImage = ownRegistry + "/espalier"
	NextTag       = "next"
)

const (
	sleepImage = ownRegistry + "/sleep:1"
	etcdImage  = upstreamRegistry + "/etcd:3.7.0-0"

	// cloudExampleVersion is that of examples/cloud.yaml.
	cloudExampleVersion = "1.36.2"
)

// otherServers, in the environment, names a directory with upstream's binaries of the oldest Kubernetes minor
// that Espalier runs. The images of that minor then have those, in place of the embedded servers.
const otherServers = "ESPALIER_TEST_KUBERNETES_DIR"

// addStandIns adds images that have upstream's names, paths, users and file capabilities.
// The embedded servers come from a layer that has /espalier.
func (r *registry) addStandIns(t testing.TB, servers imagev1.Layer) {
	r.add(t, sleepImage, nodetest.Image(t))
	launcher := harness.Build(t, "test/internal/standin")
	env := []string{harness.RareGC, "STANDIN_FATAL=" + harness.FatalPlugin + " " + harness.UnknownFlag}
	r.add(t, etcdImage, nodetest.ImageOf(t, imagev1.Config{Env: env}, servers, serverLayer(t, "etcd", launcher)))

	versions := append([]string{cloudExampleVersion}, controlplane.KubernetesVersions()...)
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		embedded := serverLayer(t, name, launcher)
		for i, version := range versions {
			minor := version[:strings.LastIndexByte(version, '.')]
			config := imagev1.Config{Env: append([]string{"STANDIN_FLAGS=--emulated-version=" + minor}, env...)}
			layers := []imagev1.Layer{servers, embedded}
			if dir := os.Getenv(otherServers); dir != "" && i == len(versions)-1 {
				layers = []imagev1.Layer{serverLayer(t, name, filepath.Join(dir, name))}
			}
			r.add(t, upstreamRegistry+"/"+name+":v"+version, nodetest.ImageOf(t, config, layers...))
		}
	}
}

func serverLayer(t testing.TB, name, from string) imagev1.Layer {
	file := nodetest.File{Path: "usr/local/bin/" + name, From: from}
	if name == "kube-apiserver" {
		// This is cap_net_bind_service=+ep, in the second revision of the attribute's format.
		const revision2, effective = 0x02000000, 1
		fields := []uint32{revision2 | effective, 1 << unix.CAP_NET_BIND_SERVICE, 0, 0, 0}
		capability := harness.Must(binary.Append(nil, binary.LittleEndian, fields))(t)
		file.Header = tar.Header{PAXRecords: map[string]string{"SCHILY.xattr.security.capability": string(capability)}}
	}
	if loader := loaderOf(t, from); loader != "" { // conda-forge's builds need that, and no library.
		return nodetest.Layer(t, file, nodetest.File{Path: loader[1:], From: loader})
	}
	return nodetest.Layer(t, file)
}

// loaderOf returns the path of a program's dynamic loader, if it has one.
func loaderOf(t testing.TB, path string) string {
	program := harness.Must(elf.Open(path))(t)
	defer program.Close() //nolint:errcheck // It was only read.
	section := program.Section(".interp")
	if section == nil {
		return ""
	}
	return strings.TrimRight(string(harness.Must(section.Data())(t)), "\x00")
}

// addEspalier adds the image that deploy/release makes. An earlier release's has its binary, and the same settings.
// It returns the one layer of that image.
func (r *registry) addEspalier(t testing.TB) imagev1.Layer {
	dir := t.TempDir()
	harness.Start(t, nil, "/bin/tar", "-xf", harness.Must(builds.Today())(t).Image, "-C", dir).Succeeds(t)
	archive := harness.Must(layout.ImageIndexFromPath(dir))(t)
	tagged := harness.Must(archive.IndexManifest())(t).Manifests[0]
	platforms := harness.Must(archive.ImageIndex(tagged.Digest))(t)
	today := harness.Must(platforms.Image(harness.Must(platforms.IndexManifest())(t).Manifests[0].Digest))(t)
	for _, tag := range []string{tagged.Annotations["org.opencontainers.image.ref.name"], NextTag} {
		r.add(t, EspalierImage+":"+tag, today)
	}
	for _, commit := range builds.Releases {
		program := nodetest.File{Path: "espalier", From: harness.Must(builds.Released(commit))(t).Binary}
		config := harness.Must(today.ConfigFile())(t).Config
		r.add(t, EspalierImage+":"+commit, nodetest.ImageOf(t, config, nodetest.Layer(t, program)))
	}
	return harness.Must(today.Layers())(t)[0]
}
