package shootclusters

import (
	"context"
	"errors"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/shoot"
)

// unusedLabel is on the Secret of a token that Kubernetes refuses because it was not used for a year.
const unusedLabel = "kubernetes.io/legacy-token-invalid-since"

func (p port) DropOldCredentials(ctx context.Context, access shoot.Access, retired rotation.Change) error {
	return p.withClient(access, func(c client.Client) (err error) {
		if retired.CAs != 0 {
			err = dropOldCAs(ctx, c, access.ClientCA)
		}
		if retired.ServiceAccountKey == 0 {
			return err
		}
		return errors.Join(err, dropBootstrapTokens(ctx, c, retired.ServiceAccountKey), renewTokenSecrets(ctx, c))
	})
}

// dropOldCAs deletes the ConfigMap from which aggregated API servers learn whom to trust. kube-apiserver only ever adds
// CAs to it, and makes it anew with the present ones.
func dropOldCAs(ctx context.Context, c client.Client, clientCA string) error {
	trusted := &corev1.ConfigMap{}
	key := client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}
	if err := c.Get(ctx, key, trusted); err != nil {
		return client.IgnoreNotFound(err)
	}
	const begin = "BEGIN CERTIFICATE"
	if strings.Count(trusted.Data["client-ca-file"], begin) <= strings.Count(clientCA, begin) {
		return nil
	}
	return client.IgnoreNotFound(c.Delete(ctx, trusted, client.Preconditions{UID: &trusted.UID}))
}

// dropBootstrapTokens deletes the old bootstrap tokens. No key has signed them, so a new key does not invalidate them.
func dropBootstrapTokens(ctx context.Context, c client.Client, id rotation.ID) error {
	secrets := &corev1.SecretList{}
	withTokens := client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)}
	if err := c.List(ctx, secrets, withTokens, client.InNamespace(metav1.NamespaceSystem)); err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		if !id.Ends(secret.CreationTimestamp.Time) {
			continue
		}
		if err := c.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Secret %s: %w", convert.Key(&secret), err)
		}
	}
	return nil
}

// renewTokenSecrets removes each dead token from its Secret, and kube-controller-manager then puts a new one there.
func renewTokenSecrets(ctx context.Context, c client.Client) error {
	remove := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{%q:null}}`, corev1.ServiceAccountTokenKey))
	secrets := &corev1.SecretList{}
	withTokens := client.MatchingFields{"type": string(corev1.SecretTypeServiceAccountToken)}
	if err := c.List(ctx, secrets, withTokens); err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		review := &authenticationv1.TokenReview{}
		review.Spec.Token = string(secret.Data[corev1.ServiceAccountTokenKey])
		isImmutable := secret.Immutable != nil && *secret.Immutable
		if review.Spec.Token == "" || isImmutable || secret.Labels[unusedLabel] != "" {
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
}
