package pods

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/shoot"
)

const mirror = `images:
- {name: kube-apiserver, targetVersion: "< 1.36", repository: old.example.com/api}
- {name: kube-apiserver, tag: patched}
- {name: etcd, ref: "mirror.example.com:5000/etcd:1"}
`

func TestTheFirstEntryThatFitsCountsAndUpstreamHasTheRest(t *testing.T) {
	for _, text := range []string{mirror, "\ufeff" + strings.ReplaceAll(mirror, "\n", "\r\n"), "# Ours.\n---\n" + mirror + "---\n"} {
		vector, err := ReadImageVector(strings.NewReader(text))
		require.NoError(t, err)
		for version, api := range map[string]string{"1.35.4": "old.example.com/api:v1.35.4", "1.36.0": "registry.k8s.io/kube-apiserver:patched"} {
			images, err := vector.images(version)
			require.NoError(t, err)
			assert.Equal(t, map[shoot.Component]string{
				shoot.Etcd: "mirror.example.com:5000/etcd:1", shoot.APIServer: api, shoot.ControllerManager: "registry.k8s.io/kube-controller-manager:v" + version,
			}, images)
		}
	}
}

func TestABadImageVectorSaysWhy(t *testing.T) {
	for text, why := range map[string]string{
		"":                                   "it lists no images",
		"images: [{name: etcd, tga: a}]":     `unknown field "images[0].tga"`,
		"images: [{name: coredns, tag: a}]":  `name "coredns" is not one of`,
		"images: [{name: etcd}]":             "give either ref, or repository",
		"images: [{name: etcd, tag: 3.10}]":  "cannot unmarshal number",
		"images: [{name: etcd, tag: 'a b'}]": "it must name an image",
		mirror + "- {name: etcd, tag: a, targetVersion: new}": "images[3]: targetVersion",
	} {
		_, err := ReadImageVector(strings.NewReader(text))
		assert.ErrorContains(t, err, why)
	}
}

func FuzzImageVector(f *testing.F) {
	f.Add("images: [{name: kube-apiserver, targetVersion: '< 1.36', repository: mirror.example.com/a}, {name: etcd, tag: 'sha256:" + strings.Repeat("0", 64) + "'}]")
	f.Add(`{"images":[{"name":"etcd","ref":"mirror.example.com:5000/etcd:3"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		vector, err := ReadImageVector(strings.NewReader(text))
		if err != nil {
			return
		}
		images, err := vector.images("1.35.0")
		require.NoError(t, err)
		for _, image := range images {
			assert.Regexp(t, `^[^\s/]+/\S+$`, image)
		}
	})
}
