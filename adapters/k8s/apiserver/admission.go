package apiserver

import (
	"context"
	"errors"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/espalier-project/espalier/domain/object"
)

// admitter is the admission plugin for the rules that need the caller or other objects. It sees
// every way to write: create, update, each patch type, and each item of a
// deleted collection.
type admitter struct {
	stores *stores
	kube   kubeClient
	auth   authorizer.Authorizer

	enforceQuotas bool
	// quotaLocks has a lock for each Quota.
	quotaLocks locks
}

// kubeClient reads the objects that kube-apiserver stores.
type kubeClient interface {
	corev1client.SecretsGetter
	corev1client.ConfigMapsGetter
}

func (*admitter) Handles(operation admission.Operation) bool { return operation != admission.Connect }

func (a *admitter) SetAuthorizer(auth authorizer.Authorizer) { a.auth = auth }

func (a *admitter) ValidateInitialization() error {
	if a.auth == nil {
		return errors.New("admission has no authorizer")
	}
	return nil
}

// Admit runs the kind's mutate hook.
func (a *admitter) Admit(ctx context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	o, old := as[apiObject](request.GetObject()), as[apiObject](request.GetOldObject())
	k, stored := a.stores.kindOf(o)
	if !stored || request.GetSubresource() == "status" {
		return nil
	}
	if err := checkQuantities(o, old, k); err != nil {
		return err
	}
	return k.mutate(a, ctx, o, old, request)
}

// Validate runs the kind's checkDeletion hook, or its review hook on an object that is valid by itself.
func (a *admitter) Validate(ctx context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	o, old := as[apiObject](request.GetObject()), as[apiObject](request.GetOldObject())
	if k, stored := a.stores.kindOf(old); stored && request.GetOperation() == admission.Delete {
		return k.checkDeletion(a, ctx, old, request)
	}
	k, stored := a.stores.kindOf(o)
	if !stored || request.GetSubresource() == "status" {
		return nil
	}
	r := &review{admitter: a, request: request}
	r.checkFinalizers(ctx, o)
	k.review(r, ctx, o, old)
	return r.result(o)
}

// checkConfirmed guards the kinds whose deletion destroys users' data.
func checkConfirmed(o apiObject, request admission.Attributes) error {
	if object.Truthy(o.GetAnnotations()[constants.ConfirmationDeletion]) {
		return nil
	}
	why := fmt.Sprintf("its deletion must be confirmed: annotate it with %s=true first", constants.ConfirmationDeletion)
	return forbidDeletion(o, request, why)
}

func forbidDeletion(o apiObject, request admission.Attributes, why string) error {
	return apierrors.NewForbidden(request.GetResource().GroupResource(), o.GetName(), errors.New(why))
}

// right is something that RBAC may allow: a verb on a resource. Without a namespace, it is asked for cluster-wide.
type right = authorizer.AttributesRecord

// allowed asks whether the user has the right.
func allowed(ctx context.Context, auth authorizer.Authorizer, who user.Info, what right) (bool, error) {
	what.User, what.ResourceRequest = who, true
	decision, _, err := auth.Authorize(ctx, what)
	if decision == authorizer.DecisionAllow {
		return true, nil
	}
	return false, err
}
