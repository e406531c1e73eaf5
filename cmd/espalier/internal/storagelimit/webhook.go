// Package storagelimit holds each Project of a shared garden to the bytes that it may store. An admission webhook
// (webhook.go) asks a tenant.Ledger, which a watch of the garden's etcd keeps current (sizes.go). That one watch sees
// every kind of both API servers, and keeps no object in memory.
package storagelimit

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

const retryAfterSeconds = 5

// Guard admits writes to the namespaces of Projects.
type Guard struct {
	Limit      tenant.PerProject
	Namespaces corev1client.NamespaceInterface

	mu sync.Mutex
	// ledger is nil until etcd has been read.
	ledger *tenant.Ledger
}

// Webhook answers AdmissionReviews.
func (g *Guard) Webhook() http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(g.review)}
}

func (g *Guard) review(ctx context.Context, r admission.Request) admission.Response {
	entry := tenant.Entry{Namespace: r.Namespace, Resource: r.Resource.Resource, Name: r.Name}
	limit, err := g.limitOf(ctx, entry)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	err = g.admit(limit, tenant.Write{
		Entry:  entry,
		Before: int64(len(r.OldObject.Raw)),
		After:  int64(len(r.Object.Raw)),
		DryRun: r.DryRun != nil && *r.DryRun,
	})
	switch {
	case err == nil:
		return admission.Allowed("")
	case errors.Is(err, tenant.ErrTooFast), errors.Is(err, errNotCounted):
		var later admission.Response
		later.Result = &apierrors.NewTooManyRequests(err.Error(), retryAfterSeconds).ErrStatus
		return later
	}
	return admission.Denied(err.Error())
}

var errNotCounted = errors.New("the garden is still counting what its Projects store")

func (g *Guard) admit(limit int64, w tenant.Write) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ledger == nil {
		return errNotCounted
	}
	return g.ledger.Admit(w, limit, time.Now())
}

func (g *Guard) limitOf(ctx context.Context, e tenant.Entry) (int64, error) {
	switch {
	case len(g.Limit.Exceptions) == 0:
		return g.Limit.Default, nil
	case e.Namespace == "":
		return g.Limit.Of(e.Name), nil
	case e.IsOnSeed():
		return g.Limit.Of(shoot.TechnicalID(e.Namespace).Project()), nil
	}
	found, err := g.Namespaces.Get(ctx, e.Namespace, metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	return g.Limit.Of(found.Labels[constants.ProjectName]), nil
}
