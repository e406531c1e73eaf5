package k8s

import (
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

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// An extension reaches the garden with a kubeconfig that never changes and a token beside it that does.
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
		Namespace: "seed-" + string(i.Seed), Name: constants.ExtensionGardenServiceAccountPrefix + i.Key.Name,
		Labels: map[string]string{constants.LabelControllerRegistrationName: i.Registration},
	}}
}

func gardenVolume() corev1.Volume {
	sources := convert([]string{gardenKubeconfigSecret, gardenTokenSecret}, func(name string) corev1.VolumeProjection {
		return corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
	})
	return corev1.Volume{Name: "garden-kubeconfig", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}
}

// shareGardenAccess gives the access if it is wanted, and takes it back if it no longer is.
func (r releases) shareGardenAccess(ctx context.Context, i extension.Installation, wanted bool) error {
	token := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace(), Name: gardenTokenSecret}}
	kubeconfig := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace(), Name: gardenKubeconfigSecret}}
	switch err := r.seed.get(ctx, ports.Live, client.ObjectKeyFromObject(token), token); {
	case err != nil, !wanted && token.UID == "":
		return err
	case !wanted:
		if err := r.garden.live.Delete(ctx, gardenAccount(i)); client.IgnoreNotFound(err) != nil {
			return err
		}
		return errors.Join(client.IgnoreNotFound(r.seed.live.Delete(ctx, kubeconfig)), r.seed.live.Delete(ctx, token))
	case time.Now().After(renewalOf(token)):
		if err := r.renewToken(ctx, i, token); err != nil {
			return err
		}
	}
	config := rest.CopyConfig(r.garden.cluster.GetConfig())
	if err := rest.LoadTLSFiles(config); err != nil {
		return err
	}
	text, err := pki.Kubeconfig("garden", config.Host, config.CAData, &clientcmdapi.AuthInfo{TokenFile: gardenMount + "/" + tokenKey})
	if err != nil {
		return err
	}
	return upsert(ctx, r.seed.live, kubeconfig, func(s *corev1.Secret) { s.Data = map[string][]byte{kubeconfigKey: text} })
}

func (r releases) renewToken(ctx context.Context, i extension.Installation, token *corev1.Secret) error {
	account := gardenAccount(i)
	on, err := seeds{r.garden}.Seed(ctx, i.Seed)
	if err != nil {
		return err
	}
	if err := r.garden.createWithNamespace(ctx, account, controllerRef(object.Seed, on.Meta, false)); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenValidity.Seconds()))}}
	if err := r.garden.live.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	renewal := time.Now().Add(time.Until(request.Status.ExpirationTimestamp.Time) / 2)
	return upsert(ctx, r.seed.live, token, func(s *corev1.Secret) {
		addAnnotations(s, map[string]string{renewAnnotation: renewal.UTC().Format(time.RFC3339)})
		s.Data = map[string][]byte{tokenKey: []byte(request.Status.Token)}
	})
}
