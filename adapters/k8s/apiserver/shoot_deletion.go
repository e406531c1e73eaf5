package apiserver

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/shoot"
)

func (a *admitter) checkShootDeletion(ctx context.Context, s *core.Shoot, request admission.Attributes) error {
	if err := checkConfirmed(s, request); err != nil {
		return err
	}
	if err := a.checkDualApproval(ctx, s, request); err != nil {
		return err
	}
	if objection := moveFacts(s).ObjectionToDeletion(); objection != "" {
		return forbidDeletion(s, request, objection)
	}
	objection, err := a.objectionOfOwnSeed(ctx, s)
	if objection == "" {
		return err
	}
	return forbidDeletion(s, request, objection)
}

// checkDualApproval enforces the dualApprovalForDeletion of the Shoot's Project.
func (a *admitter) checkDualApproval(ctx context.Context, s *core.Shoot, request admission.Attributes) error {
	deletion := project.ShootDeletion{
		ConfirmedBy: s.Annotations[constants.DeletionConfirmedBy],
		RequestedBy: request.GetUserInfo().GetName(),
	}
	if !deletion.IsSelfConfirmed() {
		return nil // This saves reading the Project.
	}
	owner, err := a.projectOf(ctx, s.Namespace)
	if deletion.NeedsSecondUser(dualApprovals(value(owner).Spec, s)) {
		const why = "its Project asks for dual approval: whoever confirmed the deletion may not also carry it out"
		return forbidDeletion(s, request, why)
	}
	return err
}

func dualApprovals(spec core.ProjectSpec, s *core.Shoot) []project.DualApproval {
	return convert(spec.DualApprovalForDeletion, func(rule core.DualApprovalForDeletion) project.DualApproval {
		selector, err := metav1.LabelSelectorAsSelector(&rule.Selector)
		return project.DualApproval{
			// A selector that cannot be parsed protects every Shoot rather than none.
			SelectsShoot:           err != nil || selector.Matches(labels.Set(s.Labels)),
			ExemptsServiceAccounts: rule.IncludeServiceAccounts != nil && !*rule.IncludeServiceAccounts,
		}
	})
}

func deletionForced(s *core.Shoot) bool {
	return object.Truthy(value(s).Annotations[constants.AnnotationConfirmationForceDeletion])
}

func validateForceDeletion(s, old *core.Shoot) field.ErrorList {
	path := annotationsPath.Key(constants.AnnotationConfirmationForceDeletion)
	if deletionForced(old) {
		return check.ForbiddenIf(!deletionForced(s), path, "it cannot be taken back")
	}
	allowsForce := func(e core.LastError) bool {
		return slices.ContainsFunc(e.Codes, func(c core.ErrorCode) bool { return shoot.ErrorCode(c).AllowsForce() })
	}
	stuck := value(old).DeletionTimestamp != nil && slices.ContainsFunc(s.Status.LastErrors, allowsForce)
	const why = "only a deletion that is stuck on credentials, dependencies, clean-up or configuration can be forced"
	return check.ForbiddenIf(deletionForced(s) && !stuck, path, why)
}
