package apiserver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
)

// review collects every objection to one request, so that one refusal lists them all.
type review struct {
	*admitter
	request    admission.Attributes
	objections field.ErrorList
	// failures kept a rule from being checked, which also refuses the request.
	failures []error
}

func (r *review) forbid(path *field.Path, format string, args ...any) {
	r.objections = append(r.objections, field.Forbidden(path, fmt.Sprintf(format, args...)))
}

// ok notes the error of a look-up, if there is one.
func (r *review) ok(err error) bool {
	if err != nil {
		r.failures = append(r.failures, err)
	}
	return err == nil
}

// exists objects to a reference whose look-up found nothing.
func (r *review) exists(path *field.Path, name string, err error) bool {
	if apierrors.IsNotFound(err) {
		r.objections = append(r.objections, field.NotFound(path, name))
		return false
	}
	return r.ok(err)
}

// needs objects unless the caller has the right, which why explains.
func (r *review) needs(ctx context.Context, right authorizer.AttributesRecord, path *field.Path, why string) bool {
	may, err := allowed(ctx, r.auth, r.request.GetUserInfo(), right)
	if r.ok(err) && !may {
		r.forbid(path, "%s", why)
	}
	return may
}

func (r *review) result(o apiObject) error {
	if len(r.failures) > 0 {
		return apierrors.NewInternalError(errors.Join(r.failures...))
	}
	if len(r.objections) == 0 {
		return nil
	}
	refusal := apierrors.NewForbidden(r.request.GetResource().GroupResource(), o.GetName(), r.objections.ToAggregate())
	refusal.ErrStatus.Details.Causes = convert(r.objections, func(e *field.Error) metav1.StatusCause {
		return metav1.StatusCause{Type: metav1.CauseType(e.Type), Field: e.Field, Message: e.ErrorBody()}
	})
	return refusal
}

// removed reports whether the request takes the finalizer off the object.
func (r *review) removed(finalizer string, o apiObject) bool {
	old, updated := r.request.GetOldObject().(apiObject)
	return updated && slices.Contains(old.GetFinalizers(), finalizer) && !slices.Contains(o.GetFinalizers(), finalizer)
}

// finalizers keeps members from taking off what protects an object. The right is
// asked for cluster-wide, where no member can grant it; cluster admins have it.
func (r *review) finalizers(ctx context.Context, o apiObject) {
	for _, finalizer := range []string{core.GardenerName, binding.Finalizer(object.SecretBinding), binding.Finalizer(object.CredentialsBinding), binding.LegacyFinalizer} {
		if r.removed(finalizer, o) {
			r.needs(ctx, authorizer.AttributesRecord{Verb: "release", APIGroup: "espalier.dev", Resource: "finalizers"},
				field.NewPath("metadata", "finalizers"), fmt.Sprintf("only Espalier and cluster admins may remove %q", finalizer))
		}
	}
}
