package shootobjects

import (
	"context"
	"errors"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootca"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootclusters"
	"github.com/espalier-project/espalier/domain/shoot"
)

// genericTokenFile is where Gardener's library mounts a pod's own token beside the generic kubeconfig.
const genericTokenFile = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig/token"

// sharedLabel is on those of our Secrets whose names an extension or an operator may have taken before.
const sharedLabel = "espalier.dev/shared"

// caBundleLabels are those that Gardener's secrets manager gives the bundle of a cluster's CAs. It adds a suffix to the
// bundle's name, so clients look for the labels, and take the Secret with the highest time.
var caBundleLabels = map[string]string{
	"name":             "ca-bundle",
	"bundle-for":       constants.SecretNameCACluster,
	"managed-by":       "secrets-manager",
	"manager-identity": constants.SecretManagerIdentityGardenlet,
	"issued-at-time":   "1",
}

// ShareAccess keeps the Secrets with which extensions and their pods reach the Shoot, and what Espalier's nodes need.
func (p port) ShareAccess(ctx context.Context, id shoot.TechnicalID, access shoot.Access) error {
	outside := shootclusters.ServerOf(access)
	inside, err := outside.ForPods(ctx, p.seed.Live)
	if err != nil {
		return err
	}
	generic, err := inside.Write(string(id), &clientcmdapi.AuthInfo{TokenFile: genericTokenFile})
	if err != nil {
		return err
	}
	shareAdmin := func(name string, server kubeconfig.Server) error {
		var issueErr error
		err := p.putSecret(ctx, id, name, func(secret *corev1.Secret) {
			issueErr = shootclusters.KeepAdminKubeconfig(secret, name, access, server, time.Now())
		})
		return errors.Join(issueErr, err)
	}
	shareUnlessTaken := func(name, key string, content []byte, more labels.Set) error {
		return p.putSecret(ctx, id, name, func(secret *corev1.Secret) {
			if secret.UID == "" || secret.Labels[sharedLabel] != "" {
				kube.AddLabels(secret, labels.Merge(more, labels.Set{sharedLabel: "true"}))
				secret.Data = map[string][]byte{key: content}
			}
		})
	}
	return errors.Join(
		p.shareNodeAccess(ctx, id, access),
		shareAdmin(constants.SecretNameGardener, outside),
		shareAdmin(constants.SecretNameGardenerInternal, inside),
		shareUnlessTaken(constants.SecretNameGenericTokenKubeconfig, kubeconfig.Key, generic, nil),
		shareUnlessTaken(constants.SecretNameCACluster, shootca.CertKey, outside.CA, nil),
		shareUnlessTaken(caBundleLabels["name"], resourcesv1alpha1.DataKeyCABundle, outside.CA, caBundleLabels),
	)
}

func (p port) putSecret(ctx context.Context, id shoot.TechnicalID, name string, set func(*corev1.Secret)) error {
	named := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: string(id), Name: name}}
	return asGone(kube.Upsert(ctx, p.seed.Live, named, set))
}

func (p port) shareNodeAccess(ctx context.Context, id shoot.TechnicalID, access shoot.Access) error {
	tunnel := access.Tunnel
	if tunnel.Address == "" {
		return nil
	}
	return p.putSecret(ctx, id, shootclusters.NodeAccessSecret, func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{
			shootclusters.TunnelAddressKey: []byte(tunnel.Address),
			shootclusters.ClientCAKey:      []byte(access.ClientCA),
			corev1.TLSCertKey:              []byte(tunnel.Cert),
			corev1.TLSPrivateKeyKey:        []byte(tunnel.Key),
		}
	})
}
