package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/espalier-project/espalier/domain/object"
)

// admitter applies the rules that need the caller or other objects. It sees
// every way to write: create, update, each patch type, and each item of a
// deleted collection.
type admitter struct {
	stores  *stores
	secrets corev1client.SecretsGetter
	auth    authorizer.Authorizer
}

func (*admitter) Handles(operation admission.Operation) bool { return operation != admission.Connect }

func (a *admitter) SetAuthorizer(auth authorizer.Authorizer) { a.auth = auth }

func (a *admitter) ValidateInitialization() error {
	if a.auth == nil {
		return errors.New("admission has no authorizer")
	}
	return nil
}

// Admit fills in what the caller left out.
func (a *admitter) Admit(ctx context.Context, request admission.Attributes, _ admission.ObjectInterfaces) error {
	if request.GetSubresource() != "" {
		return a.defaultBinding(ctx, request)
	}
	switch o := request.GetObject().(type) {
	case *core.Project:
		defaultProject(o, as[*core.Project](request.GetOldObject()), request.GetUserInfo())
	case *core.SecretBinding:
		labelProviders(o, value(o.Provider).Type)
	case *security.CredentialsBinding:
		labelProviders(o, o.Provider.Type)
	case *core.Shoot:
		return a.defaultShoot(ctx, o, as[*core.Shoot](request.GetOldObject()), request.GetUserInfo())
	}
	return nil
}

// Validate has the last word on an object that is valid in itself.
func (a *admitter) Validate(ctx context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	if attributes.GetOperation() == admission.Delete {
		return cmp.Or(checkConfirmed(attributes), a.checkSecondApproval(ctx, attributes), a.checkDeletionOfHost(ctx, attributes))
	}
	o, stored := attributes.GetObject().(apiObject)
	if !stored || attributes.GetSubresource() == "status" {
		return nil
	}
	r := &review{admitter: a, request: attributes}
	r.finalizers(ctx, o)
	switch o := o.(type) {
	case *core.Project:
		r.project(ctx, o, as[*core.Project](attributes.GetOldObject()))
	case *core.SecretBinding, *security.CredentialsBinding:
		r.binding(ctx, o)
	case *core.Shoot:
		r.shoot(ctx, o, as[*core.Shoot](attributes.GetOldObject()))
	case *core.ControllerRegistration:
		r.registration(ctx, o, as[*core.ControllerRegistration](attributes.GetOldObject()))
	}
	return r.result(o)
}

// checkConfirmed guards the two kinds whose deletion destroys users' data.
func checkConfirmed(request admission.Attributes) error {
	switch request.GetOldObject().(type) {
	case *core.Project, *core.Shoot:
	default:
		return nil
	}
	o := request.GetOldObject().(apiObject)
	if object.Truthy(o.GetAnnotations()[constants.ConfirmationDeletion]) {
		return nil
	}
	return apierrors.NewForbidden(request.GetResource().GroupResource(), o.GetName(),
		fmt.Errorf("its deletion must be confirmed: annotate it with %s=true first", constants.ConfirmationDeletion))
}

// allowed asks whether the user may do what the attributes say.
func allowed(ctx context.Context, auth authorizer.Authorizer, who user.Info, what authorizer.AttributesRecord) (bool, error) {
	what.User, what.ResourceRequest = who, true
	decision, _, err := auth.Authorize(ctx, what)
	if decision == authorizer.DecisionAllow {
		return true, nil
	}
	return false, err
}
