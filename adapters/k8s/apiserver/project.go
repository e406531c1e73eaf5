package apiserver

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
)

var projects = row[*core.Project]{
	plural: "projects", versions: inCore,
	about:  "A Project is a team: one namespace, and the members who may use it.",
	fields: map[string]func(*core.Project) string{core.ProjectNamespace: projectNamespace},
	columns: []column[*core.Project]{
		{name: "Namespace", cell: projectNamespace},
		{name: "Status", cell: func(p *core.Project) string { return string(p.Status.Phase) }},
		{name: "Owner", cell: func(p *core.Project) string { return value(p.Spec.Owner).Name }},
		{name: "Creator", cell: func(p *core.Project) string { return value(p.Spec.CreatedBy).Name }},
	},
	mutate:        (*admitter).mutateProject,
	prepare:       prepareProject,
	validate:      validateProject,
	review:        (*review).checkProject,
	checkDeletion: (*admitter).checkProjectDeletion,
}

func projectNamespace(p *core.Project) string { return value(p.Spec.Namespace) }

func (*admitter) mutateProject(_ context.Context, p, old *core.Project, request admission.Attributes) error {
	// The Shoots in the garden's own namespace may use protected Seeds.
	if projectNamespace(p) == project.GardenNamespace && value(old).Spec.Namespace == nil {
		protected := core.Toleration{Key: seed.Protected}
		tolerations := value(p.Spec.Tolerations)
		tolerations.Defaults = withToleration(tolerations.Defaults, protected)
		tolerations.Whitelist = withToleration(tolerations.Whitelist, protected)
		p.Spec.Tolerations = &tolerations
	}
	if old != nil {
		return nil
	}
	creator := project.Subject{Kind: project.User, Name: request.GetUserInfo().GetName()}
	p.Spec.CreatedBy = new(rbac.APISubject(creator))
	if p.Spec.Owner == nil {
		p.Spec.Owner = new(rbac.APISubject(project.DefaultOwner(teamOf(p).Members, creator)))
	}
	return nil
}

// prepareProject makes the owner a member, and the only one with that role.
func prepareProject(p, _ *core.Project) {
	team := teamOf(p)
	// Several members with the role "owner" are left as they are, for validation to refuse.
	if p.Spec.Owner == nil || len(ownerRoles(p.Spec.Members, nil)) > 1 {
		return
	}
	for i, m := range project.WithOwner(team.Members, team.Owner) {
		if i == len(p.Spec.Members) {
			p.Spec.Members = append(p.Spec.Members, core.ProjectMember{Subject: *p.Spec.Owner})
		}
		p.Spec.Members[i].Roles = convert(m.Roles, func(r project.MemberRole) string { return string(r) })
	}
}

// teamOf returns a domain Project with only the UID, the owner and the members of p, which may be nil.
func teamOf(p *core.Project) project.Project {
	spec := value(p).Spec
	member := func(m core.ProjectMember) project.Member { return rbac.MemberOf(m.Subject, m.Roles) }
	return project.Project{
		Meta:    object.Meta{UID: object.UID(value(p).UID)},
		Owner:   rbac.SubjectOf(value(spec.Owner)),
		Members: convert(spec.Members, member),
	}
}

// ownerRoles returns the path of the role "owner" in each member that has it.
func ownerRoles(members []core.ProjectMember, path *field.Path) []*field.Path {
	var places []*field.Path
	for i, m := range members {
		if j := slices.Index(m.Roles, core.ProjectMemberOwner); j >= 0 {
			places = append(places, path.Index(i).Child("roles").Index(j))
		}
	}
	return places
}
