package shootclusters

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/tokensecret"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

var _ ports.ShootTokens = port{}

func (p port) TokenWorks(ctx context.Context, access shoot.Access, r managed.TokenRequest) (bool, error) {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: r.Token}}
	err := p.withClient(access, func(c client.Client) (err error) {
		if r.Destination.Name != "" {
			secret := &corev1.Secret{}
			if err := c.Get(ctx, client.ObjectKey(r.Destination), secret); err != nil {
				return client.IgnoreNotFound(err)
			}
			review.Spec.Token, r.CA, err = tokensecret.Read(secret)
		}
		if err != nil || review.Spec.Token == "" || r.WithCA && r.CA != access.ClusterCA {
			return err
		}
		if access.NewTokenKey != "" && signingKeyID(review.Spec.Token) != access.NewTokenKey {
			return nil // It would stop working when the rotation completes.
		}
		return c.Create(ctx, review)
	})
	user := fmt.Sprintf("system:serviceaccount:%s:%s", r.Account.Namespace, r.Account.Name)
	return review.Status.Authenticated && review.Status.User.Username == user, err
}

// signingKeyID returns the ID of the key that has signed a token, or "" if it is no JWT.
func signingKeyID(token string) string {
	encoded, _, _ := strings.Cut(token, ".")
	text, _ := base64.RawURLEncoding.DecodeString(encoded)
	var header struct{ Kid string }
	_ = json.Unmarshal(text, &header)
	return header.Kid
}

func (p port) IssueToken(ctx context.Context, access shoot.Access, r managed.TokenRequest) (managed.Token, error) {
	request := &authenticationv1.TokenRequest{}
	request.Spec.ExpirationSeconds = new(int64(r.LifetimeOrDefault().Seconds()))
	err := p.withClient(access, func(c client.Client) error {
		account := &corev1.ServiceAccount{ObjectMeta: convert.ObjectMeta(r.Account)}
		err := kube.Upsert(ctx, c, account, func(a *corev1.ServiceAccount) {
			kube.AddLabels(a, r.AccountLabels)
			if a.UID == "" {
				a.AutomountServiceAccountToken = new(false)
			}
		})
		if err == nil {
			err = c.SubResource("token").Create(ctx, account, request)
		}
		if err != nil || r.Destination.Name == "" {
			return err
		}
		return deliver(ctx, c, r, request.Status.Token, access.ClusterCA)
	})
	if err != nil {
		return managed.Token{}, fmt.Errorf("issuing the token that Secret %s asks for: %w", r.Key, err)
	}
	return managed.Token{Text: request.Status.Token, Expires: request.Status.ExpirationTimestamp.Time}, nil
}

func deliver(ctx context.Context, c client.Client, r managed.TokenRequest, token, ca string) error {
	if !r.WithCA {
		ca = ""
	}
	var writeErr error
	err := kube.Upsert(ctx, c, &corev1.Secret{ObjectMeta: convert.ObjectMeta(r.Destination)}, func(s *corev1.Secret) {
		writeErr = tokensecret.Write(s, token, ca)
	})
	return errors.Join(writeErr, err)
}
