package k8s

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const (
	kubeconfigKey = "kubeconfig"
	// renewAnnotation says from when a credential is to be replaced.
	renewAnnotation = "espalier.dev/renew-after"
	// Kubeconfigs are renewed after a third of this.
	kubeconfigValidity = 90 * 24 * time.Hour
	sshPublicKey       = "id_rsa.pub"
)

func (s shootObjects) ShareAccess(ctx context.Context, id shoot.TechnicalID, access shoot.Access) error {
	return errors.Join(convert([]string{constants.SecretNameGardener, constants.SecretNameGardenerInternal}, func(name string) error {
		var issueErr error
		err := upsert(ctx, s.seed.live, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: string(id), Name: name}}, func(secret *corev1.Secret) {
			issueErr = keepKubeconfig(secret, name, access, time.Now())
		})
		return errors.Join(issueErr, err)
	})...)
}

// keepKubeconfig gives the Secret an admin's kubeconfig, unless it has one that is good for long.
func keepKubeconfig(secret *corev1.Secret, user string, access shoot.Access, now time.Time) error {
	sum := func() string {
		return digest.Of(access.URL, access.ClusterCA, access.ClientCA, secret.Data[kubeconfigKey])
	}
	if secret.Annotations[digestAnnotation] == sum() && now.Before(renewalOf(secret)) {
		return nil
	}
	identity, err := clientCA(access).Issue(pki.Subject{Name: "gardener.cloud:system:" + user, Groups: []string{constants.ShootSystemAdminsGroupName}}, now, kubeconfigValidity)
	if err != nil {
		return err
	}
	kubeconfig, err := pki.Kubeconfig(user, access.URL, []byte(access.ClusterCA), identity.User())
	secret.Data = map[string][]byte{kubeconfigKey: kubeconfig}
	addAnnotations(secret, map[string]string{digestAnnotation: sum(), renewAnnotation: now.Add(kubeconfigValidity / 3).UTC().Format(time.RFC3339)})
	return err
}

func renewalOf(secret *corev1.Secret) time.Time {
	at, _ := time.Parse(time.RFC3339, secret.Annotations[renewAnnotation]) // Without one, it is overdue.
	return at
}

func wantsSSH(s *gardenv1beta1.Shoot) bool {
	settings := s.Spec.Provider.WorkersSettings
	return len(s.Spec.Provider.Workers) > 0 && (settings == nil || settings.SSHAccess == nil || settings.SSHAccess.Enabled)
}

// sshPublicKey is empty for a Shoot that wants no SSH access, or has no keys yet.
func (s shootObjects) sshPublicKey(ctx context.Context, of *gardenv1beta1.Shoot) ([]byte, error) {
	if !wantsSSH(of) {
		return nil, nil
	}
	keys := &corev1.Secret{}
	err := s.seed.get(ctx, ports.Live, client.ObjectKey{Namespace: of.Status.TechnicalID, Name: constants.SecretNameSSHKeyPair}, keys)
	return keys.Data[sshPublicKey], err
}

// ensureSSHKeys makes RSA keys, which every provider takes.
func (s shootObjects) ensureSSHKeys(ctx context.Context, of *gardenv1beta1.Shoot) error {
	if existing, err := s.sshPublicKey(ctx, of); err != nil || existing != nil || !wantsSSH(of) {
		return err
	}
	key, err := rsa.GenerateKey(rand.Reader, 3072)
	if err != nil {
		return err
	}
	public, err := ssh.NewPublicKey(key.Public())
	if err != nil {
		return err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return err
	}
	keys := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: of.Status.TechnicalID, Name: constants.SecretNameSSHKeyPair}}
	return upsert(ctx, s.seed.live, keys, func(keys *corev1.Secret) {
		keys.Data = map[string][]byte{"id_rsa": private, sshPublicKey: bytes.TrimSpace(ssh.MarshalAuthorizedKey(public))}
	})
}
