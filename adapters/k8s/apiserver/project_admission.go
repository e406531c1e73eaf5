package apiserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
)

func defaultProject(p, old *core.Project, caller user.Info) {
	if value(p.Spec.Namespace) == project.GardenNamespace && value(old).Spec.Namespace == nil {
		p.Spec.Tolerations = cmp.Or(p.Spec.Tolerations, &core.ProjectTolerations{})
		for _, list := range []*[]core.Toleration{&p.Spec.Tolerations.Defaults, &p.Spec.Tolerations.Whitelist} {
			if !slices.ContainsFunc(*list, func(t core.Toleration) bool { return t.Key == seed.Protected }) {
				*list = append(*list, core.Toleration{Key: seed.Protected})
			}
		}
	}
	if old != nil {
		return
	}
	creator := project.Subject{Kind: project.User, Name: caller.GetName()}
	p.Spec.CreatedBy = new(rbac.APISubject(creator))
	if p.Spec.Owner == nil {
		p.Spec.Owner = new(rbac.APISubject(project.DefaultOwner(teamOf(p).Members, creator)))
	}
}

// teamOf returns the owner and members of a Project, which may be nil.
func teamOf(p *core.Project) project.Project {
	spec := value(p).Spec
	return project.Project{
		Meta: object.Meta{UID: object.UID(value(p).UID)}, Owner: rbac.SubjectOf(value(spec.Owner)),
		Members: convert(spec.Members, func(m core.ProjectMember) project.Member { return rbac.MemberOf(m.Subject, m.Roles) }),
	}
}

func (r *review) project(ctx context.Context, p, old *core.Project) {
	spec, was := field.NewPath("spec"), value(old).Spec
	verb := func(verb string) authorizer.AttributesRecord {
		return authorizer.AttributesRecord{Verb: verb, APIGroup: core.GroupName, Resource: "projects", Name: p.Name}
	}
	caller := project.Caller{Name: r.request.GetUserInfo().GetName(), Groups: r.request.GetUserInfo().GetGroups()}
	if before, after := teamOf(old), teamOf(p); project.NeedsManageMembers(before, after, caller) {
		path := spec.Child("members")
		if before.Exists() && before.Owner != after.Owner {
			path = spec.Child("owner")
		}
		r.needs(ctx, verb("manage-members"), path, "only the owner, or who has the verb manage-members, may change the owner, people, groups, or a ServiceAccount's privileged roles")
	}
	if !equality.Semantic.DeepEqual(value(was.Tolerations).Whitelist, value(p.Spec.Tolerations).Whitelist) {
		r.needs(ctx, verb("modify-spec-tolerations-whitelist"), spec.Child("tolerations", "whitelist"), "changing it needs the verb modify-spec-tolerations-whitelist")
	}
	if was.Namespace == nil && p.Spec.Namespace != nil {
		r.claim(ctx, p, spec.Child("namespace"))
	}
}

func (r *review) claim(ctx context.Context, p *core.Project, path *field.Path) {
	namespace := *p.Spec.Namespace
	if namespace == project.GardenNamespace {
		r.needs(ctx, authorizer.AttributesRecord{Verb: "*", APIGroup: "*", Resource: "*"}, path, `only cluster admins may name "garden"`)
	}
	claimants, err := list[*core.Project](ctx, r.stores, "", fields.Set{core.ProjectNamespace: namespace})
	if r.ok(err) && slices.ContainsFunc(claimants, func(other *core.Project) bool { return other.Name != p.Name }) {
		r.forbid(path, "namespace %q belongs to another Project", namespace)
	}
}
