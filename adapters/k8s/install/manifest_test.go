package install_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/domain/extension"
)

const clean = `apiVersion: v1
kind: ConfigMap
metadata:
  name: a
data:
  text: |
    grüß
    dich
---
apiVersion: v1
kind: Namespace
metadata:
  name: b
`

func TestFilesAsPeopleSaveThemGiveTheSameObjects(t *testing.T) {
	want, err := install.Parse(strings.NewReader(clean))
	require.NoError(t, err)
	require.Len(t, want, 2)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	const (
		first  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"text":"grüß\ndich\n"}}`
		second = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"b"}}`
	)

	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark":  "\ufeff" + clean,
		"UTF-16":           utf16,
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"empty documents":  "# a comment\n---\n\n---\n" + clean + "--- # the end\n",
		"JSON":             "\ufeff" + first + "\n" + second,
		"a List":           `{"apiVersion":"v1","kind":"List","items":[` + first + "," + second + "]}",
	} {
		got, err := install.Parse(strings.NewReader(text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestABadDocumentIsNamedButNotQuoted(t *testing.T) {
	_, err := install.Parse(strings.NewReader(clean + "---\nstringData: {password: hunter2}\n"))

	assert.EqualError(t, err, "document 3: it needs an apiVersion and a kind")
}

func TestTheSeedHasACRDForEveryExtensionKind(t *testing.T) {
	var kinds []extension.Kind
	for _, crd := range install.Seed() {
		kind, _, err := unstructured.NestedString(crd.Object, "spec", "names", "kind")
		require.NoError(t, err)
		kinds = append(kinds, extension.Kind(kind))
	}

	assert.Subset(t, append(kinds, extension.DNSProvider), extension.Kinds(), "only DNSProvider comes with its extension")
}
