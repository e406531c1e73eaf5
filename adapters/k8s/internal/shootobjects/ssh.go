package shootobjects

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/ports"
)

// The keys of the data of the Secret with a Shoot's SSH keys.
const (
	sshPrivateKey = "id_rsa"
	sshPublicKey  = "id_rsa.pub"
)

func wantsSSH(s *gardenv1beta1.Shoot) bool {
	settings := s.Spec.Provider.WorkersSettings
	enabled := settings == nil || settings.SSHAccess == nil || settings.SSHAccess.Enabled
	return len(s.Spec.Provider.Workers) > 0 && enabled
}

// sshPublicKey is empty for a Shoot that wants no SSH access, or has no keys yet.
func (p port) sshPublicKey(ctx context.Context, of *gardenv1beta1.Shoot) ([]byte, error) {
	if !wantsSSH(of) {
		return nil, nil
	}
	secret := &corev1.Secret{}
	key := client.ObjectKey{Namespace: of.Status.TechnicalID, Name: constants.SecretNameSSHKeyPair}
	err := p.seed.Get(ctx, ports.Live, key, secret)
	return secret.Data[sshPublicKey], err
}

// ensureSSHKeys only ever adds to the Secret: machines may trust the key that it has.
func (p port) ensureSSHKeys(ctx context.Context, c sharing.EnsureSSHKeys) error {
	if err := p.restoreSSHKeys(ctx, c); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: constants.SecretNameSSHKeyPair}}
	if err := p.seed.Get(ctx, ports.Live, client.ObjectKeyFromObject(secret), secret); err != nil {
		return err
	}
	if secret.UID == "" {
		return p.createSSHKeys(ctx, secret)
	}
	if len(secret.Data[sshPublicKey]) > 0 {
		return nil
	}
	public, err := sshPublicKeyOf(secret.Data[sshPrivateKey])
	if err != nil {
		return fmt.Errorf("the Seed's Secret %s has no %s, and its %s is unreadable (%w); "+
			"restore it, or delete it to get new keys", convert.Key(secret), sshPublicKey, sshPrivateKey, err)
	}
	before := secret.DeepCopy()
	secret.Data[sshPublicKey] = public
	return kube.AsConflict(p.seed.Live.Patch(ctx, secret, kube.LockedPatch(before)))
}

// restoreSSHKeys does nothing unless the keys have been saved, and the namespace has none.
func (p port) restoreSSHKeys(ctx context.Context, c sharing.EnsureSSHKeys) error {
	saved, err := p.savedState(ctx, c.SavedFor, c.HandedOver)
	for _, resource := range saved.Resources {
		if resource.CrossVersionObjectReference == secretRef(constants.SecretNameSSHKeyPair) {
			return p.createResource(ctx, c.Namespace, resource)
		}
	}
	return err
}

// createSSHKeys makes RSA keys, which every provider takes.
func (p port) createSSHKeys(ctx context.Context, secret *corev1.Secret) error {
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
	secret.Data = map[string][]byte{sshPrivateKey: private, sshPublicKey: public}
	return kube.AsConflict(p.seed.Live.Create(ctx, secret))
}

func sshPublicKeyOf(private []byte) ([]byte, error) {
	signer, err := ssh.ParsePrivateKey(private)
	if err != nil {
		return nil, err
	}
	return bytes.TrimSpace(ssh.MarshalAuthorizedKey(signer.PublicKey())), nil
}
