package apiserver

import (
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/project"
)

const maxProjectName = 10

func defaultProject(p, old *core.Project, caller user.Info) {
	if old != nil {
		return
	}
	creator := project.Subject{Kind: project.User, Name: caller.GetName()}
	p.Spec.CreatedBy = new(rbac.APISubject(creator))
	if p.Spec.Owner == nil {
		p.Spec.Owner = new(rbac.APISubject(project.DefaultOwner(membersOf(p), creator)))
	}
}

func prepareProject(p, _ *core.Project) {
	if p.Spec.Owner == nil {
		return
	}
	var members []core.ProjectMember
	for i, m := range project.WithOwner(membersOf(p), rbac.SubjectOf(*p.Spec.Owner)) {
		// Keep each subject as it was written, for validation to see.
		subject := *p.Spec.Owner
		if i < len(p.Spec.Members) {
			subject = p.Spec.Members[i].Subject
		}
		members = append(members, core.ProjectMember{Subject: subject, Roles: convert(m.Roles, func(r project.MemberRole) string { return string(r) })})
	}
	p.Spec.Members = members
}

func membersOf(p *core.Project) []project.Member {
	return convert(p.Spec.Members, func(m core.ProjectMember) project.Member { return rbac.MemberOf(m.Subject, m.Roles) })
}

func validateProject(p, old *core.Project) field.ErrorList {
	spec := field.NewPath("spec")
	errs := validateShortName(p.Name, maxProjectName)
	if namespace := p.Spec.Namespace; namespace != nil && *namespace != "garden" && !strings.HasPrefix(*namespace, "garden-") {
		errs = append(errs, field.Invalid(spec.Child("namespace"), *namespace, `must be "garden" or start with "garden-"`))
	}
	if old != nil {
		errs = append(errs, immutableOnceSet(p.Spec.Namespace, old.Spec.Namespace, spec.Child("namespace"))...)
		errs = append(errs, immutableOnceSet(p.Spec.CreatedBy, old.Spec.CreatedBy, spec.Child("createdBy"))...)
	}
	return errs
}
