package apiserver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
)

// review collects every objection to one request, so that one refusal lists them all.
type review struct {
	*admitter
	request    admission.Attributes
	objections field.ErrorList
	// failures are errors that kept a rule from being checked. They too refuse the request.
	failures []error
}

func (r *review) add(objections field.ErrorList) { r.objections = append(r.objections, objections...) }

func (r *review) forbid(path *field.Path, format string, args ...any) {
	r.objections = append(r.objections, field.Forbidden(path, fmt.Sprintf(format, args...)))
}

// ok reports whether a look-up has succeeded, and records its error otherwise.
func (r *review) ok(err error) bool {
	if err != nil {
		r.failures = append(r.failures, err)
	}
	return err == nil
}

// requireFound is ok for the look-up of what a field refers to. If that does not exist, it objects to the field.
func (r *review) requireFound(path *field.Path, name string, err error) bool {
	if apierrors.IsNotFound(err) {
		r.objections = append(r.objections, field.NotFound(path, name))
		return false
	}
	return r.ok(err)
}

// requireName reports whether an object can have the name that a field refers to, and otherwise objects to the field.
func (r *review) requireName(path *field.Path, name string) bool {
	errs := check.Text(name, validation.IsDNS1123Subdomain, path)
	r.add(errs)
	return len(errs) == 0
}

// requireRight reports whether the caller has the right, and otherwise objects to the field with the message.
func (r *review) requireRight(ctx context.Context, needed right, path *field.Path, message string) bool {
	may, err := allowed(ctx, r.auth, r.request.GetUserInfo(), needed)
	if r.ok(err) && !may {
		r.forbid(path, "%s", message)
	}
	return may
}

// requireReadable keeps callers from using, through a reference, an object that they may not read themselves.
func (r *review) requireReadable(ctx context.Context, of schema.GroupResource, key object.Key, path *field.Path) bool {
	read := right{Verb: "get", APIGroup: of.Group, Resource: of.Resource, Namespace: key.Namespace, Name: key.Name}
	message := fmt.Sprintf("you may not get %s %s/%s, so you may not refer to it", of.Resource, key.Namespace, key.Name)
	return r.requireRight(ctx, read, path, message)
}

func (r *review) result(o apiObject) error {
	if len(r.failures) > 0 {
		return apierrors.NewInternalError(errors.Join(r.failures...))
	}
	if len(r.objections) == 0 {
		return nil
	}
	r.objections = firstErrors(r.objections)
	refusal := apierrors.NewForbidden(r.request.GetResource().GroupResource(), o.GetName(), r.objections.ToAggregate())
	refusal.ErrStatus.Details.Causes = convert(r.objections, func(e *field.Error) metav1.StatusCause {
		return metav1.StatusCause{Type: metav1.CauseType(e.Type), Field: e.Field, Message: e.ErrorBody()}
	})
	return refusal
}

// removesFinalizer reports whether the request takes the finalizer off the object.
func (r *review) removesFinalizer(finalizer string, o apiObject) bool {
	old, updated := r.request.GetOldObject().(apiObject)
	return updated && slices.Contains(old.GetFinalizers(), finalizer) && !slices.Contains(o.GetFinalizers(), finalizer)
}

// checkFinalizers keeps a Project's members from removing the finalizers that protect an object.
// The right is asked for cluster-wide, where no member can grant it. Cluster admins have it.
func (r *review) checkFinalizers(ctx context.Context, o apiObject) {
	release := right{Verb: "release", APIGroup: "espalier.dev", Resource: "finalizers"}
	for _, finalizer := range []string{
		core.GardenerName,
		constants.ReferenceProtectionFinalizerName,
		binding.Finalizer(object.SecretBinding),
		binding.Finalizer(object.CredentialsBinding),
		binding.LegacyFinalizer,
	} {
		if r.removesFinalizer(finalizer, o) {
			message := fmt.Sprintf("only Espalier and cluster admins may remove %q", finalizer)
			r.requireRight(ctx, release, finalizersPath, message)
		}
	}
}
