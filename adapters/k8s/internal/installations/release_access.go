package installations

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// An extension reaches the garden with a kubeconfig that rarely changes, and a token beside it that is renewed.
const (
	gardenKubeconfigSecret = "generic-garden-kubeconfig"
	gardenTokenSecret      = "garden-access-extension"
	gardenMount            = "/var/run/secrets/gardener.cloud/garden/generic-kubeconfig"
	tokenKey               = "token"
	// Tokens are renewed after half of this.
	tokenValidity = 12 * time.Hour
)

func gardenAccount(i extension.Installation) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: "seed-" + string(i.Seed),
		Name:      constants.ExtensionGardenServiceAccountPrefix + i.Key.Name,
		Labels:    map[string]string{constants.LabelControllerRegistrationName: i.Registration},
	}}
}

func gardenVolume() corev1.Volume {
	secret := func(name string) corev1.VolumeProjection {
		ref := corev1.LocalObjectReference{Name: name}
		return corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: ref}}
	}
	projected := &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{secret(gardenKubeconfigSecret), secret(gardenTokenSecret)},
	}
	return corev1.Volume{Name: "garden-kubeconfig", VolumeSource: corev1.VolumeSource{Projected: projected}}
}

// syncGardenAccess gives the access if it is wanted, and takes it back if it no longer is.
func (p releasePort) syncGardenAccess(ctx context.Context, i extension.Installation, wanted bool) error {
	token := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace(), Name: gardenTokenSecret}}
	config := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace(), Name: gardenKubeconfigSecret}}
	err := p.seed.Get(ctx, ports.Live, client.ObjectKeyFromObject(token), token)
	switch {
	case err != nil:
		return err
	case !wanted && token.UID == "":
		return nil
	case !wanted:
		if err := p.garden.Live.Delete(ctx, gardenAccount(i)); client.IgnoreNotFound(err) != nil {
			return err
		}
		return errors.Join(client.IgnoreNotFound(p.seed.Live.Delete(ctx, config)), p.seed.Live.Delete(ctx, token))
	}
	text, err := p.gardenKubeconfig(ctx)
	if err != nil {
		return err
	}
	if err := p.seed.Get(ctx, ports.Live, client.ObjectKeyFromObject(config), config); err != nil {
		return err
	}
	// The kubeconfig changes with the garden's CAs, which are rotated together with the key of its tokens.
	if time.Now().After(kube.RenewalTime(token)) || !bytes.Equal(config.Data[kubeconfig.Key], text) {
		if err := p.renewToken(ctx, i, token); err != nil {
			return err
		}
	}
	return kube.Upsert(ctx, p.seed.Live, config, func(s *corev1.Secret) {
		s.Data = map[string][]byte{kubeconfig.Key: text}
	})
}

func (p releasePort) gardenKubeconfig(ctx context.Context) ([]byte, error) {
	own := rest.CopyConfig(p.garden.Runtime.GetConfig())
	if err := rest.LoadTLSFiles(own); err != nil {
		return nil, err
	}
	server, err := kubeconfig.Server{URL: own.Host, Name: own.ServerName, CA: own.CAData}.ForPods(ctx, p.seed.Live)
	if err != nil {
		return nil, err
	}
	return server.Write("garden", &clientcmdapi.AuthInfo{TokenFile: gardenMount + "/" + tokenKey})
}

func (p releasePort) renewToken(ctx context.Context, i extension.Installation, token *corev1.Secret) error {
	on, err := seeds.New(p.garden).Seed(ctx, i.Seed)
	if err != nil {
		return err
	}
	account := gardenAccount(i)
	namespaceOwner := convert.ControllerRef(object.Seed, on.Meta, false)
	if err := p.garden.CreateWithNamespace(ctx, account, namespaceOwner); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	request := &authenticationv1.TokenRequest{}
	request.Spec.ExpirationSeconds = new(int64(tokenValidity.Seconds()))
	if err := p.garden.Live.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	renewal := time.Now().Add(time.Until(request.Status.ExpirationTimestamp.Time) / 2)
	return kube.Upsert(ctx, p.seed.Live, token, func(s *corev1.Secret) {
		kube.SetRenewalTime(s, renewal)
		s.Data = map[string][]byte{tokenKey: []byte(request.Status.Token)}
	})
}
