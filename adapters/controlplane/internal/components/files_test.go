package components_test

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
)

const day = 24 * time.Hour

var created = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func newFiles(t *testing.T, plane components.Plane) certificates.Files {
	roots, err := certificates.NewRoots(plane.Name, created)
	require.NoError(t, err)
	files, err := plane.Complete(roots, created)
	require.NoError(t, err)
	return files
}

func TestLeavesAreReissuedOnlyNearTheirEnd(t *testing.T) {
	plane := samplePlanes(t)["shoot"]
	first := newFiles(t, plane)

	same, err := plane.Complete(first, created.Add(290*day))
	require.NoError(t, err)
	assert.Equal(t, first, same)

	for _, age := range []time.Duration{300 * day, 1000 * day} {
		renewed, err := plane.Complete(first, created.Add(age))
		require.NoError(t, err)
		for name := range first {
			hasCertificate := path.Ext(name) == ".crt" || path.Ext(name) == ".key" || name == components.AdminKubeconfig
			isLeaf := hasCertificate && !slices.Contains(certificates.Roots(), name) && !strings.Contains(name, "-signer")
			assert.Equal(t, isLeaf, string(first[name]) != string(renewed[name]), name)
		}
	}
}
