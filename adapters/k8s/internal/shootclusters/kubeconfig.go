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

// KeepAdminKubeconfig gives a Secret the kubeconfig of an admin of the Shoot, unless the one that it has is intact
// and not yet due for renewal.
func KeepAdminKubeconfig(secret *corev1.Secret, user string, access shoot.Access, now time.Time) error {
	sum := func() string {
		return digest.Of(access.URL, access.ClusterCA, access.ClientCA, secret.Data[kubeconfig.Key])
	}
	if secret.Annotations[kube.DigestAnnotation] == sum() && now.Before(kube.RenewalTime(secret)) {
		return nil
	}
	subject := pki.Subject{Name: "gardener.cloud:system:" + user, Groups: []string{shoot.Admins().OperatorGroup}}
	identity, err := clientCA(access).Issue(subject, now, kubeconfigValidity)
	if err != nil {
		return err
	}
	text, err := pki.Kubeconfig(user, access.URL, []byte(access.ClusterCA), identity.User())
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{kubeconfig.Key: text}
	kube.AddAnnotations(secret, map[string]string{kube.DigestAnnotation: sum()})
	kube.SetRenewalTime(secret, now.Add(kubeconfigValidity/3))
	return nil
}
