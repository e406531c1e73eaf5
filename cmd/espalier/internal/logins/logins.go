// Package logins stores the credentials that a garden's admin issues, and reviews their tokens for kube-apiserver.
// A login is a Secret in kube-system, so it is in the garden's backups, and deleting it revokes it.
package logins

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/espalier-project/espalier/domain/tenant"
)

// These constants and the JSON of type stored are a stored format. A token is tokenPrefix, an ID, a dot and a secret.
const (
	secretType  = corev1.SecretType("espalier.dev/login")
	namePrefix  = "espalier-login-"
	dataKey     = "login.json"
	tokenPrefix = "espalier."

	idLength = 12
)

type stored struct {
	User    string    `json:"user"`
	Groups  []string  `json:"groups,omitempty"`
	Digest  []byte    `json:"digest"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
}

// Login is one that the garden stores.
type Login struct {
	tenant.Login
	// ID is in the login's token, in its Secret's name, and in the audit log.
	ID string
}

// Store has the logins of one garden.
type Store struct{ secrets corev1client.SecretInterface }

// In returns the store of a garden.
func In(garden corev1client.SecretsGetter) Store {
	return Store{garden.Secrets(metav1.NamespaceSystem)}
}

// Issue stores a new login, and returns its token.
func (s Store) Issue(ctx context.Context, user string, groups []string, validity time.Duration) (Login, string, error) {
	id, secret := strings.ToLower(rand.Text()[:idLength]), rand.Text()
	login, err := tenant.NewLogin(user, groups, secret, time.Now().UTC(), validity)
	if err != nil {
		return Login{}, "", err
	}
	text, err := json.Marshal(stored(login))
	if err != nil {
		return Login{}, "", err
	}
	_, err = s.secrets.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: namePrefix + id},
		Type:       secretType,
		Immutable:  new(true),
		Data:       map[string][]byte{dataKey: text},
	}, metav1.CreateOptions{})
	return Login{Login: login, ID: id}, tokenPrefix + id + "." + secret, err
}

// List returns all, also those that have expired.
func (s Store) List(ctx context.Context) (all []Login, err error) {
	list, err := s.secrets.List(ctx, metav1.ListOptions{FieldSelector: "type=" + string(secretType)})
	if err != nil {
		return nil, err
	}
	for _, secret := range list.Items {
		if login, ok := loginIn(&secret); ok {
			all = append(all, login)
		}
	}
	return all, nil
}

func loginIn(secret *corev1.Secret) (_ Login, ok bool) {
	id, named := strings.CutPrefix(secret.Name, namePrefix)
	var login stored
	if !named || secret.Type != secretType || secret.DeletionTimestamp != nil {
		return Login{}, false
	}
	err := json.Unmarshal(secret.Data[dataKey], &login)
	return Login{Login: tenant.Login(login), ID: id}, err == nil
}

// Revoke deletes the logins that match, and returns their number.
func (s Store) Revoke(ctx context.Context, matches func(Login) bool) (count int, err error) {
	all, err := s.List(ctx)
	if err != nil {
		return 0, err
	}
	for _, login := range all {
		if !matches(login) {
			continue
		}
		err := s.secrets.Delete(ctx, namePrefix+login.ID, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return count, fmt.Errorf("revoking a credential of %q: %w", login.User, err)
		}
		count++
	}
	return count, nil
}
