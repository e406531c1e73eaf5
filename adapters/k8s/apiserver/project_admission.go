package apiserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

func (r *review) checkProject(ctx context.Context, p, old *core.Project) {
	r.checkMembers(ctx, p, old)
	was := value(old).Spec
	if !same(value(was.Tolerations).Whitelist, value(p.Spec.Tolerations).Whitelist) {
		const verb = "modify-spec-tolerations-whitelist"
		path := specPath.Child("tolerations", "whitelist")
		r.requireRight(ctx, rightOnProject(verb, p), path, "changing it needs the verb "+verb)
	}
	if was.Namespace == nil && p.Spec.Namespace != nil {
		r.checkNewNamespace(ctx, p)
	}
}

func rightOnProject(verb string, p *core.Project) right {
	return right{Verb: verb, APIGroup: core.GroupName, Resource: "projects", Name: p.Name}
}

func (r *review) checkMembers(ctx context.Context, p, old *core.Project) {
	caller := r.request.GetUserInfo()
	before, after := teamOf(old), teamOf(p)
	if !project.NeedsManageMembers(before, after, project.Caller{Name: caller.GetName(), Groups: caller.GetGroups()}) {
		return
	}
	path := specPath.Child("members")
	if before.Exists() && before.Owner != after.Owner {
		path = specPath.Child("owner")
	}
	const message = "only the owner, or who has the verb manage-members, " +
		"may change the owner, people, groups, or a ServiceAccount's privileged roles"
	r.requireRight(ctx, rightOnProject("manage-members", p), path, message)
}

func (r *review) checkNewNamespace(ctx context.Context, p *core.Project) {
	namespace, path := *p.Spec.Namespace, specPath.Child("namespace")
	if namespace == project.GardenNamespace {
		everything := right{Verb: "*", APIGroup: "*", Resource: "*"}
		r.requireRight(ctx, everything, path, `only cluster admins may name "garden"`)
	}
	claimants, err := list[*core.Project](ctx, r.stores, "", fields.Set{core.ProjectNamespace: namespace})
	if r.ok(err) && slices.ContainsFunc(claimants, func(other *core.Project) bool { return other.Name != p.Name }) {
		r.forbid(path, "namespace %q belongs to another Project", namespace)
	}
}

func (*admitter) checkProjectDeletion(_ context.Context, p *core.Project, request admission.Attributes) error {
	return checkConfirmed(p, request)
}

// projectOf returns the Project of a namespace, or nil if it has none. If two Projects have
// named the namespace at the same moment, the one that did not get it is in the phase Failed.
func (a *admitter) projectOf(ctx context.Context, namespace string) (*core.Project, error) {
	inNamespace := fields.Set{core.ProjectNamespace: namespace}
	hasNamespace := func(p *core.Project) bool { return p.Status.Phase != core.ProjectFailed }

	// A consistent list can wait 100 ms for etcd. The watch cache gives the name at once, and a get confirms it.
	cached, err := listCached[*core.Project](ctx, a.stores, inNamespace)
	if err == nil && len(cached) == 1 {
		p, err := get[*core.Project](ctx, a.stores, "", cached[0].Name)
		if err == nil && p.UID == cached[0].UID && hasNamespace(p) {
			return p, nil
		}
	}

	claimants, err := list[*core.Project](ctx, a.stores, "", inNamespace)
	if len(claimants) == 0 {
		return nil, err
	}
	return cmp.Or(object.First(claimants, hasNamespace), claimants[0]), err
}
