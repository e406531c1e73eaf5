package certificates_test

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/pki"
)

var (
	created = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	cluster = certificates.Cluster{Name: "test", URL: "https://api.example.com"}
)

func server(hosts ...string) []certificates.Leaf {
	return []certificates.Leaf{
		{Pair: "server", CA: certificates.ClusterCA, Subject: pki.Subject{Name: "server", Hosts: hosts}},
	}
}

func newFiles(t *testing.T, leaves []certificates.Leaf) certificates.Files {
	roots, err := certificates.NewRoots(cluster.Name, created)
	require.NoError(t, err)
	files, err := roots.WithLeaves(leaves, cluster, created)
	require.NoError(t, err)
	return files
}

func TestALeafIsReissuedForANewHostButNotForADroppedOne(t *testing.T) {
	first := newFiles(t, server("a.example.com", "b.example.com"))

	fewer, err := first.WithLeaves(server("a.example.com"), cluster, created)
	require.NoError(t, err)
	assert.Equal(t, first, fewer)

	other, err := first.WithLeaves(server("c.example.com"), cluster, created)
	require.NoError(t, err)
	assert.NotEqual(t, first["server.crt"], other["server.crt"])
}

func TestALostLeafIsRestoredFromItsEarlierCopy(t *testing.T) {
	leaves := server("a.example.com")
	earlier := newFiles(t, leaves)
	found := maps.Clone(earlier)
	delete(found, "server.key")

	found.RestoreLeaves(leaves, earlier)

	assert.Equal(t, earlier, found)
}

func TestALostRootIsAnErrorAndNeverReplaced(t *testing.T) {
	all := newFiles(t, nil)
	for name := range all {
		damaged := maps.Clone(all)
		delete(damaged, name)

		_, err := damaged.WithLeaves(nil, cluster, created)

		assert.ErrorContains(t, err, name+" is missing")
	}
}

func TestARootThatIsCutShortAnywhereIsNamed(t *testing.T) {
	all := newFiles(t, nil)
	for _, name := range certificates.Roots() {
		whole := bytes.TrimSpace(all[name])
		for length := range len(whole) {
			damaged := maps.Clone(all)
			damaged[name] = whole[:length]

			require.ErrorContains(t, damaged.CheckRoots(), name+" is damaged", "at %d bytes", length)
		}
	}
}
