package apiserver

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/gardener/gardener/pkg/apis/authentication"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootca"
)

// publishCAs does for aShoot what its controller does once the API server runs. A UID of "" stands for the Shoot's own.
func (g testGarden) publishCAs(ownerUID string) {
	ca, err := pki.NewCA("test", time.Now(), 48*time.Hour)
	require.NoError(g.t, err)
	ownerUID = cmp.Or(ownerUID, string(g.newRequest(aShoot).get().(apiObject).GetUID()))
	owner := document{"apiVersion": "v1", "kind": "Shoot", "name": "demo", "uid": ownerUID, "controller": true}
	for _, role := range []string{shootca.Client, shootca.Cluster} {
		g.create(toJSON(g.t, document{
			"kind":     "InternalSecret",
			"metadata": document{"name": shootca.Name("demo", role), "ownerReferences": []document{owner}},
			"data":     document{shootca.CertKey: ca.Cert, shootca.PrivateKeyKey: ca.Key},
		})).must(accepted)
	}
	const addresses = `status: {advertisedAddresses: [{name: external, url: "https://demo.invalid"}]}`
	g.via("status").patch(aShoot, addresses).must(accepted)
}

// requestKubeconfig returns the client certificate of a kubeconfig for aShoot.
func (g testGarden) requestKubeconfig(validity time.Duration) (tls.Certificate, error) {
	r := g.newRequest(aShoot)
	o := r.route().New()
	asked := fmt.Sprintf(`{"spec": {"expirationSeconds": %d}}`, int(validity.Seconds()))
	require.NoError(g.t, json.Unmarshal([]byte(asked), o))
	answer, err := r.post(o, &metav1.CreateOptions{})
	if err != nil {
		return tls.Certificate{}, err
	}
	var granted authentication.KubeconfigRequest
	require.NoError(g.t, g.stores.scheme.Convert(answer, &granted, nil))
	config, err := clientcmd.Load(granted.Status.Kubeconfig)
	require.NoError(g.t, err)
	identity := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
	return tls.X509KeyPair(identity.ClientCertificateData, identity.ClientKeyData)
}

func TestAKubeconfigTellsOperatorsFromMembers(t *testing.T) {
	g := newGarden(t, aShoot)
	g.publishCAs("")

	for _, c := range []struct{ subresource, right, user, group string }{
		{"adminkubeconfig", "list secrets", "gardener.cloud:admin:ada", constants.ShootSystemAdminsGroupName},
		{"adminkubeconfig", "list projects", "gardener.cloud:admin:ada", constants.ShootProjectAdminsGroupName},
		{"viewerkubeconfig", "list projects", "gardener.cloud:viewer:ada", constants.ShootSystemViewersGroupName},
		{"viewerkubeconfig", "list secrets", "gardener.cloud:viewer:ada", constants.ShootProjectViewersGroupName},
	} {
		cert, err := g.as("ada", c.right).via(c.subresource).requestKubeconfig(time.Hour)

		require.NoError(t, err)
		assert.Equal(t, "CN="+c.user+",O="+c.group, cert.Leaf.Subject.String())
	}
}

func TestAKubeconfigLastsFromTenMinutesToADay(t *testing.T) {
	g := newGarden(t, aShoot)
	g.publishCAs("")
	const backdated = 5 * time.Minute

	for asked, granted := range map[time.Duration]time.Duration{
		10 * time.Minute: 10 * time.Minute,
		100 * time.Hour:  24 * time.Hour,
	} {
		cert, err := g.via("adminkubeconfig").requestKubeconfig(asked)

		require.NoError(t, err)
		assert.Equal(t, granted+backdated, cert.Leaf.NotAfter.Sub(cert.Leaf.NotBefore))
	}
	_, err := g.via("adminkubeconfig").requestKubeconfig(599 * time.Second)
	assert.ErrorContains(t, err, "must be at least 600")
}

func TestAKubeconfigNeedsTheShootsOwnCAs(t *testing.T) {
	g := newGarden(t, aShoot)
	_, err := g.via("adminkubeconfig").requestKubeconfig(time.Hour)
	assert.ErrorContains(t, err, "has no API server")

	g.publishCAs("an-earlier-shoot-of-that-name")
	_, err = g.via("adminkubeconfig").requestKubeconfig(time.Hour)
	assert.ErrorContains(t, err, "has no API server")
}
