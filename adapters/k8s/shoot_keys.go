package k8s

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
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
	sshPrivateKey      = "id_rsa"
	sshPublicKey       = "id_rsa.pub"
)

func (s shootObjects) ShareAccess(ctx context.Context, id shoot.TechnicalID, access shoot.Access) error {
	return errors.Join(convert([]string{constants.SecretNameGardener, constants.SecretNameGardenerInternal}, func(name string) error {
		var issueErr error
		err := upsert(ctx, s.seed.live, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: string(id), Name: name}}, func(secret *corev1.Secret) {
			issueErr = keepKubeconfig(secret, name, access, time.Now())
		})
		return errors.Join(issueErr, asGone(err))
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

// ensureSSHKeys only ever adds to the Secret: machines may trust the key that it has.
func (s shootObjects) ensureSSHKeys(ctx context.Context, namespace string) error {
	keys := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: constants.SecretNameSSHKeyPair}}
	if err := s.seed.get(ctx, ports.Live, client.ObjectKeyFromObject(keys), keys); err != nil {
		return err
	}
	if keys.UID == "" {
		return s.createSSHKeys(ctx, keys)
	}
	if len(keys.Data[sshPublicKey]) > 0 {
		return nil
	}
	public, err := sshPublicKeyOf(keys.Data[sshPrivateKey])
	if err != nil {
		return fmt.Errorf("the Seed's Secret %s has no %s, and its %s is unreadable (%w); "+
			"restore it, or delete it to get new keys", keyOf(keys), sshPublicKey, sshPrivateKey, err)
	}
	before := keys.DeepCopy()
	keys.Data[sshPublicKey] = public
	return asConflict(s.seed.live.Patch(ctx, keys, lockedPatch(before)))
}

// createSSHKeys makes RSA keys, which every provider takes.
func (s shootObjects) createSSHKeys(ctx context.Context, keys *corev1.Secret) error {
	key, err := rsa.GenerateKey(rand.Reader, 3072)
	if err != nil {
		return err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return err
	}
	public, err := sshPublicKeyOf(private)
	if err != nil {
		return err
	}
	keys.Data = map[string][]byte{sshPrivateKey: private, sshPublicKey: public}
	return asConflict(s.seed.live.Create(ctx, keys))
}

func sshPublicKeyOf(private []byte) ([]byte, error) {
	signer, err := ssh.ParsePrivateKey(private)
	if err != nil {
		return nil, err
	}
	return bytes.TrimSpace(ssh.MarshalAuthorizedKey(signer.PublicKey())), nil
}
