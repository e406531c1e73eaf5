package certificates_test

import (
	"crypto/x509"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/rotation"
)

var bothKinds = []certificates.Leaf{
	{Pair: "outward", CA: certificates.ClusterCA, Subject: pki.Subject{Name: "outward"}, Outward: true},
	{Pair: "inward", CA: certificates.ClusterCA, Subject: pki.Subject{Name: "inward"}},
}

func rotated(t *testing.T, files certificates.Files, stage rotation.Stage) certificates.Files {
	change := rotation.Change{Stage: stage, CAs: 7, ServiceAccountKey: 7, EncryptionKey: 7}
	files, err := files.Rotated(cluster.Name, change, created)
	require.NoError(t, err)
	files, err = files.WithLeaves(bothKinds, cluster, created)
	require.NoError(t, err)
	return files
}

// trusts reports whether a peer with one set of files accepts a leaf of another.
func trusts(t *testing.T, peer, other certificates.Files, leaf certificates.Pair) bool {
	roots, err := certutil.NewPoolFromBytes(peer[certificates.ClusterCA.Cert()])
	require.NoError(t, err)
	chain, err := certutil.ParseCertsPEM(other[leaf.Cert()])
	require.NoError(t, err)
	usages := []x509.ExtKeyUsage{x509.ExtKeyUsageAny}
	_, err = chain[0].Verify(x509.VerifyOptions{Roots: roots, CurrentTime: created, KeyUsages: usages})
	return err == nil
}

func TestReplicasThatAreOneStageApartTrustEachOther(t *testing.T) {
	stages := []certificates.Files{newFiles(t, bothKinds)}
	for i, stage := range []rotation.Stage{rotation.Trust, rotation.Use, rotation.Retire} {
		before := stages[i]
		after := rotated(t, before, stage)
		stages = append(stages, after)

		assert.True(t, trusts(t, before, after, "inward"), stage)
		assert.True(t, trusts(t, after, before, "inward"), stage)
		assert.True(t, trusts(t, before, after, "outward"), stage)
		assert.Equal(t, after, rotated(t, after, rotation.Trust), "an operation may repeat its steps")
	}
	first, inUse, last := stages[0], stages[2], stages[3]
	assert.True(t, trusts(t, first, inUse, "outward"), "an old kubeconfig works until the end")
	assert.False(t, trusts(t, last, first, "inward"))
	assert.NotEmpty(t, inUse.NewTokenKey())
	assert.Empty(t, last.NewTokenKey())
	lineage := func(f certificates.Files) string { return pki.Lineage(string(f[certificates.ClusterCA.Cert()])) }
	assert.Equal(t, lineage(first), lineage(last), "a restore knows the cluster's earlier backups")
	assert.NotEqual(t, lineage(first), lineage(newFiles(t, nil)))
	material := regexp.MustCompile(`[A-Za-z0-9+/]{40,}`)
	for _, root := range certificates.Roots() {
		old := material.FindString(string(first[root]))
		assert.Contains(t, string(inUse[root]), old, root)
		assert.NotContains(t, string(last[root]), old, root)
	}
}

func TestAnEncryptionConfigurationWithOtherResourcesIsNotRotated(t *testing.T) {
	files := newFiles(t, nil)
	text := strings.Replace(string(files[certificates.EncryptionConfig]), "  - secrets", "  - secrets\n  - configmaps", 1)
	files[certificates.EncryptionConfig] = []byte(text)

	_, err := files.Rotated(cluster.Name, rotation.Change{Stage: rotation.Trust, EncryptionKey: 7}, created)

	assert.ErrorContains(t, err, "its resources have been edited")
}
