package install_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// parseMeasured also returns how many bytes were allocated.
func parseMeasured(text string) (install.Manifest, uint64, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	manifest, err := install.Parse(strings.NewReader(text))
	runtime.ReadMemStats(&after)
	return manifest, after.TotalAlloc - before.TotalAlloc, err
}

func TestListsWithinListsTakeMemoryInProportionToTheirText(t *testing.T) {
	const depth = 1000
	value := strings.Repeat("v", 200_000)
	text := strings.Repeat(`{"apiVersion":"v1","kind":"List","items":[`, depth) +
		`{"apiVersion":"v1","kind":"ConfigMap","data":{"key":"` + value + `"}}` + strings.Repeat("]}", depth)

	manifest, allocated, err := parseMeasured(text)

	require.NoError(t, err)
	require.Len(t, manifest, 1)
	assert.Equal(t, map[string]any{"key": value}, manifest[0].Object["data"])
	assert.Less(t, allocated, uint64(16<<20))
}

func TestAnItemOfAListNeedsAKindToo(t *testing.T) {
	_, err := install.Parse(strings.NewReader("{apiVersion: v1, kind: List, items: [{apiVersion: v1}]}"))

	assert.EqualError(t, err, "document 1: it needs an apiVersion and a kind")
}

func TestAliasesMayRepeatAtMost32MiB(t *testing.T) {
	long := strings.Repeat("v", 100_000)
	repeating := func(times int) string {
		return "apiVersion: v1\nkind: Thing\nfirst: &long " + long + "\nagain:\n" + strings.Repeat("- *long\n", times)
	}

	manifest, err := install.Parse(strings.NewReader(repeating(2)))
	require.NoError(t, err)
	assert.Equal(t, []any{long, long}, manifest[0].Object["again"])

	for name, text := range map[string]string{
		"in one document": repeating(400),
		"in several":      repeating(200) + "---\n" + repeating(200),
	} {
		_, allocated, err := parseMeasured(text)
		assert.EqualError(t, err, "its YAML aliases stand for more than 32 MiB", name)
		assert.Less(t, allocated, uint64(16<<20), name)
	}
}
