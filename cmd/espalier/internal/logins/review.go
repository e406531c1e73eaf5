package logins

import (
	"context"
	"net/http"
	"regexp"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/webhook/authentication"
)

var tokenForm = regexp.MustCompile(`^` + regexp.QuoteMeta(tokenPrefix) + `([a-z0-9]+)\.(\w+)$`)

// Webhook answers kube-apiserver's TokenReviews.
func (s Store) Webhook() http.Handler {
	return &authentication.Webhook{Handler: authentication.HandlerFunc(s.review)}
}

func (s Store) review(ctx context.Context, request authentication.Request) (answer authentication.Response) {
	parts := tokenForm.FindStringSubmatch(request.Spec.Token)
	if parts == nil {
		return answer
	}
	id, shown := parts[1], parts[2]
	secret, err := s.secrets.Get(ctx, namePrefix+id, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return answer
	}
	if err != nil {
		return authentication.Errored(err)
	}
	if login, ok := loginIn(secret); ok && login.Accepts(shown, time.Now()) {
		answer.Status.Authenticated = true
		answer.Status.User = authenticationv1.UserInfo{
			Username: login.User,
			Groups:   login.Groups,
			Extra:    map[string]authenticationv1.ExtraValue{user.CredentialIDKey: {"LOGIN=" + id}},
		}
	}
	return answer
}
