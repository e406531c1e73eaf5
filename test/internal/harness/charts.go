package harness

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// SettingsChart is a template whose one ConfigMap shows the values that it was given.
const SettingsChart = `apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {seed: "{{ .Values.gardener.seed.name }}", greeting: "{{ .Values.greeting }}"}`

// ChartOf packages a chart with one template.
func ChartOf(t testing.TB, template string) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	err := archive.AddFS(fstest.MapFS{
		"chart/Chart.yaml":         {Data: []byte("{apiVersion: v2, name: chart, version: 1.0.0}")},
		"chart/templates/all.yaml": {Data: []byte(template)},
	})
	require.NoError(t, errors.Join(err, archive.Close(), zipped.Close()))
	return packed.Bytes()
}
