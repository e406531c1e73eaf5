package pods

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/domain/shoot"
)

const mirror = `images:
- {name: kube-apiserver, targetVersion: "< 1.36", repository: old.example.com/api}
- {name: kube-apiserver, tag: patched}
- {name: etcd, ref: "mirror.example.com:5000/etcd:1"}
`

func TestTheFirstEntryThatFitsCountsAndUpstreamHasTheRest(t *testing.T) {
	fromWindows := "\ufeff" + strings.ReplaceAll(mirror, "\n", "\r\n")
	withEmptyDocuments := "# Ours.\n---\n" + mirror + "---\n"
	for _, text := range []string{mirror, fromWindows, withEmptyDocuments} {
		vector, err := ReadImageVector(strings.NewReader(text))
		require.NoError(t, err)
		for version, api := range map[string]string{
			"1.35.4": "old.example.com/api:v1.35.4",
			"1.36.0": "registry.k8s.io/kube-apiserver:patched",
		} {
			images, err := vector.images(desired.Spec{KubernetesVersion: version})
			require.NoError(t, err)
			assert.Equal(t, "mirror.example.com:5000/etcd:1", images[shoot.Etcd])
			assert.Equal(t, api, images[shoot.APIServer])
			assert.Equal(t, "registry.k8s.io/kube-controller-manager:v"+version, images[shoot.ControllerManager])
		}
	}
}

func TestTheSchedulerComesFromTheControllerManagersMirrorUnlessItIsListed(t *testing.T) {
	const manager = "images:\n- {name: kube-controller-manager, "
	for text, want := range map[string]string{
		manager + "repository: m.example.com/k8s/kube-controller-manager}": "m.example.com/k8s/kube-scheduler:v1.37.2",
		manager + "ref: m.example.com:5000/kube-controller-manager:own}":   "m.example.com:5000/kube-scheduler:v1.37.2",
		manager + "repository: m.example.com/manager}":                     "registry.k8s.io/kube-scheduler:v1.37.2",

		manager + "repository: m.example.com/kube-controller-manager}\n" +
			"- {name: kube-scheduler, ref: other.example.com/s:1}": "other.example.com/s:1",
	} {
		vector, err := ReadImageVector(strings.NewReader(text))
		require.NoError(t, err)
		spec := desired.Spec{KubernetesVersion: "1.37.2"}
		spec.Nodes.Enabled = true

		images, err := vector.images(spec)

		require.NoError(t, err)
		assert.Equal(t, want, images[shoot.Scheduler])
	}
}

func TestAComponentThatARecordLacksGetsItsImageFromTheVector(t *testing.T) {
	vector, err := ReadImageVector(strings.NewReader(mirror))
	require.NoError(t, err)
	r := record{Images: map[shoot.Component]string{shoot.Etcd: "recorded.example.com/etcd:2"}}
	r.KubernetesVersion = "1.35.4"

	for name, want := range map[shoot.Component]string{
		shoot.Etcd:      "recorded.example.com/etcd:2",
		shoot.APIServer: "old.example.com/api:v1.35.4",
	} {
		image, err := r.imageOf(name, vector)
		require.NoError(t, err)
		assert.Equal(t, want, image)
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
	f.Add("images: [{name: kube-apiserver, targetVersion: '< 1.36', repository: mirror.example.com/a}, " +
		"{name: etcd, tag: 'sha256:" + strings.Repeat("0", 64) + "'}]")
	f.Add(`{"images":[{"name":"etcd","ref":"mirror.example.com:5000/etcd:3"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		vector, err := ReadImageVector(strings.NewReader(text))
		if err != nil {
			return
		}
		images, err := vector.images(desired.Spec{KubernetesVersion: "1.35.0"})
		require.NoError(t, err)
		for _, image := range images {
			assert.Regexp(t, `^[^\s/]+/\S+$`, image)
		}
	})
}

func TestTheChartTakesAnImageForEveryComponent(t *testing.T) {
	schema, err := os.ReadFile("../../../deploy/espalier/values.schema.json")
	require.NoError(t, err)
	names := string(regexp.MustCompile(`"enum": \["etcd".*\]`).Find(schema))

	for _, component := range shoot.AllComponents() {
		assert.Contains(t, names, `"`+string(component)+`"`, "add it to the images in deploy/espalier/values.schema.json")
	}
}
