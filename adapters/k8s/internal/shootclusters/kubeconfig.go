package shootclusters

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Kubeconfigs are renewed after a third of this.
const kubeconfigValidity = 90 * 24 * time.Hour

// ServerOf returns a Shoot's API server as Espalier reaches it.
func ServerOf(access shoot.Access) kubeconfig.Server {
	return kubeconfig.Server{URL: access.URL, CA: []byte(access.ClusterCA)}
}

// KeepAdminKubeconfig gives a Secret the kubeconfig of an admin of the Shoot, unless the one that it has is intact
// and not yet due for renewal.
func KeepAdminKubeconfig(
	secret *corev1.Secret, user string, access shoot.Access, server kubeconfig.Server, now time.Time,
) error {
	sum := func() string {
		return digest.Of(server.URL, access.ClusterCA, access.ClientCA, secret.Data[kubeconfig.Key])
	}
	if secret.Annotations[kube.DigestAnnotation] == sum() && now.Before(kube.RenewalTime(secret)) {
		return nil
	}
	subject := pki.Subject{Name: "gardener.cloud:system:" + user, Groups: []string{shoot.Admins().OperatorGroup}}
	identity, err := clientCA(access).Issue(subject, now, kubeconfigValidity)
	if err != nil {
		return err
	}
	text, err := server.Write(user, identity.User())
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{kubeconfig.Key: text}
	kube.AddAnnotations(secret, map[string]string{kube.DigestAnnotation: sum()})
	kube.SetRenewalTime(secret, now.Add(kubeconfigValidity/3))
	return nil
}
