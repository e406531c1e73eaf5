package shootclusters

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const (
	// keyLabel names the encryption key with which a rotation has last stored a Secret. It is Gardener's label.
	keyLabel = "credentials.gardener.cloud/key-name"
	// secretsPerPass keeps one pass short.
	secretsPerPass = 200
)

var _ ports.ShootSecrets = port{}

// RewriteSecrets labels the Secrets, so that it goes on where it was after a restart.
func (p port) RewriteSecrets(ctx context.Context, access shoot.Access, id rotation.ID) (done bool, err error) {
	name := fmt.Sprint("key-", id)
	notYet, err := labels.Parse(keyLabel + "!=" + name)
	if err != nil {
		return false, err
	}
	label := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, keyLabel, name))
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err = p.withClient(access, func(c client.Client) error {
		err := c.List(ctx, secrets, client.MatchingLabelsSelector{Selector: notYet}, client.Limit(secretsPerPass))
		if err != nil {
			return err
		}
		for _, secret := range secrets.Items {
			secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
			if err := c.Patch(ctx, &secret, label); err != nil && !isGone(ctx, c, &secret) {
				return fmt.Errorf("rewriting Secret %s: %w", convert.Key(&secret), err)
			}
		}
		return nil
	})
	return err == nil && secrets.Continue == "", err
}

// isGone asks again, because a user's webhook can refuse a write with any code, also 404.
func isGone(ctx context.Context, c client.Client, o client.Object) bool {
	err := c.Get(ctx, client.ObjectKeyFromObject(o), o)
	return err != nil && client.IgnoreNotFound(err) == nil
}

// RenewTokenSecrets removes each dead token from its Secret, and kube-controller-manager then puts a new one there.
func (p port) RenewTokenSecrets(ctx context.Context, access shoot.Access) error {
	remove := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{%q:null}}`, corev1.ServiceAccountTokenKey))
	return p.withClient(access, func(c client.Client) error {
		secrets := &corev1.SecretList{}
		withTokens := client.MatchingFields{"type": string(corev1.SecretTypeServiceAccountToken)}
		if err := c.List(ctx, secrets, withTokens); err != nil {
			return err
		}
		for _, secret := range secrets.Items {
			review := &authenticationv1.TokenReview{}
			review.Spec.Token = string(secret.Data[corev1.ServiceAccountTokenKey])
			if review.Spec.Token == "" || secret.Immutable != nil && *secret.Immutable {
				continue
			}
			err := c.Create(ctx, review)
			if err == nil && !review.Status.Authenticated {
				err = client.IgnoreNotFound(c.Patch(ctx, &secret, remove))
			}
			if err != nil {
				return fmt.Errorf("renewing the token in Secret %s: %w", convert.Key(&secret), err)
			}
		}
		return nil
	})
}
