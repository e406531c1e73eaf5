package projects

import (
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

// FromAPI returns the domain's form of a Project.
func FromAPI(p *gardenv1beta1.Project) project.Project {
	result := project.Project{
		Meta:               convert.Meta(p),
		Labels:             p.Labels,
		Namespace:          ptr.Deref(p.Spec.Namespace, ""),
		Members:            convert.Each(p.Spec.Members, memberOf),
		Phase:              project.Phase(p.Status.Phase),
		ObservedGeneration: p.Status.ObservedGeneration,
		LastActivity:       convert.Time(p.Status.LastActivityTimestamp),
		Staleness: project.Staleness{
			Since:      convert.Time(p.Status.StaleSinceTimestamp),
			AutoDelete: convert.Time(p.Status.StaleAutoDeleteTimestamp),
		},
	}
	if p.Spec.Owner != nil {
		result.Owner = rbac.SubjectOf(*p.Spec.Owner)
	}
	return result
}

func memberOf(m gardenv1beta1.ProjectMember) project.Member {
	roles := slices.DeleteFunc(append([]string{m.Role}, m.Roles...), func(role string) bool { return role == "" })
	return rbac.MemberOf(m.Subject, roles)
}

func namespaceOf(n *corev1.Namespace) project.Namespace {
	return project.Namespace{Meta: convert.Meta(n), Labels: n.Labels, Annotations: n.Annotations, Owner: projectOwner(n)}
}

func isProjectRef(ref metav1.OwnerReference) bool {
	return ref.Kind == string(object.Project) && ref.APIVersion == gardenv1beta1.SchemeGroupVersion.String()
}

// projectOwner returns the UID of the Project among an object's owners, or "".
func projectOwner(o client.Object) object.UID {
	return object.UID(object.First(o.GetOwnerReferences(), isProjectRef).UID)
}

// addProjectOwner keeps the object's other owners.
func addProjectOwner(o client.Object, p object.Meta) {
	o.SetOwnerReferences(append(o.GetOwnerReferences(), convert.ControllerRef(object.Project, p, true)))
}

func removeProjectOwner(o client.Object) {
	o.SetOwnerReferences(slices.DeleteFunc(o.GetOwnerReferences(), isProjectRef))
}
