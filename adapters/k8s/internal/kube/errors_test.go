package kube

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

var secretsResource = schema.GroupResource{Resource: "secrets"}

// answering gives every write one answer, and every read the stored UID.
type answering struct {
	client.Client
	answer error
	stored object.UID
}

func (a answering) Create(context.Context, client.Object, ...client.CreateOption) error {
	return a.answer
}

func (a answering) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return a.answer
}

func (a answering) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if a.stored == "" {
		return apierrors.NewNotFound(secretsResource, key.Name)
	}
	convert.WithIdentity(into, object.Meta{Key: object.Key(key), UID: a.stored})
	return nil
}

func TestA404IsALostRaceOnlyIfTheObjectHasGone(t *testing.T) {
	gone := apierrors.NewNotFound(secretsResource, "keys")
	plainText := apierrors.NewGenericServerResponse(
		http.StatusNotFound, "PATCH", secretsResource, "keys", "404 page not found", 0, true)
	noRoute := apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	for name, c := range map[string]struct {
		api      answering
		lostRace bool
	}{
		"it is deleted":           {answering{answer: gone}, true},
		"it is replaced":          {answering{answer: gone, stored: "successor"}, true},
		"it is there":             {answering{answer: gone, stored: "uid"}, false},
		"its group is not served": {answering{answer: plainText}, false},
		"its path is not served":  {answering{answer: noRoute}, false},
	} {
		garden := &Cluster{Cached: c.api, Live: c.api}
		err := garden.AddFinalizer(t.Context(), &corev1.Secret{}, object.Meta{Key: object.Key{Name: "keys"}, UID: "uid"})
		assert.Error(t, err, name)
		assert.Equal(t, c.lostRace, errors.Is(err, ports.ErrConflict), name)
	}
}

func TestCreatingInAMissingNamespaceIsNoLostRace(t *testing.T) {
	missing := apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "garden-dev")
	err := Upsert(t.Context(), answering{answer: missing}, &corev1.Secret{}, func(*corev1.Secret) {})
	assert.ErrorIs(t, err, missing)
	assert.NotErrorIs(t, err, ports.ErrConflict)
}

func TestARefusalIsToldFromAnOutage(t *testing.T) {
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Shoot"}, "demo", nil)
	forbidden := func(why string) error { return apierrors.NewForbidden(secretsResource, "keys", errors.New(why)) }

	for _, err := range []error{invalid, forbidden("a policy denies it"), apierrors.NewBadRequest("a webhook denies it")} {
		assert.ErrorIs(t, AsRefusal(err), ports.ErrRefused)
	}
	for _, err := range []error{
		forbidden("not yet ready to handle request"),
		apierrors.NewInternalError(errors.New("failed calling webhook")),
		apierrors.NewTooManyRequests("slow down", 1),
		errors.Join(ports.ErrConflict, invalid),
	} {
		assert.NotErrorIs(t, AsRefusal(err), ports.ErrRefused)
	}
}
