package k8s

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Seconds that pods in a deleted Project's namespace get to stop.
const namespaceGracePeriod = 60

var projectsByNamespace = index[*gardenv1beta1.Project]{
	name: "projects-by-namespace", blank: &gardenv1beta1.Project{}, list: &gardenv1beta1.ProjectList{},
	values: func(p *gardenv1beta1.Project) []string { return []string{project.NamespaceName(projectOf(p))} },
}

// NewProjects returns the Projects port of a garden.
func NewProjects(garden *Cluster) ports.Projects { return projects{garden} }

type projects struct{ *Cluster }

func (g projects) Facts(ctx context.Context, name string, fresh ports.Freshness) (project.Facts, error) {
	stored := &gardenv1beta1.Project{}
	if err := g.get(ctx, fresh, client.ObjectKey{Name: name}, stored); err != nil || stored.UID == "" {
		return project.Facts{}, err
	}
	facts := project.Facts{Project: projectOf(stored)}
	namespace := &corev1.Namespace{}
	if err := g.get(ctx, fresh, client.ObjectKey{Name: project.NamespaceName(facts.Project)}, namespace); err != nil {
		return facts, err
	}
	facts.Namespace = namespaceOf(namespace)
	var err error
	if facts.Project.Terminating {
		if facts.Shoots, err = g.shootsIn(ctx, fresh, project.NamespaceName(facts.Project)); err != nil {
			return facts, err
		}
	}
	if facts.Quota, err = g.resourceQuota(ctx, project.NamespaceName(facts.Project)); err != nil {
		return facts, err
	}
	facts.Access, err = g.access(ctx, facts.Project)
	return facts, err
}

func (g projects) OfNamespace(ctx context.Context, namespace string) (project.Project, error) {
	return g.projectOfNamespace(ctx, namespace)
}

// projectOfNamespace lets the namespace's label decide between two Projects that
// have named it at the same moment.
func (c *Cluster) projectOfNamespace(ctx context.Context, name string) (project.Project, error) {
	if c.once != nil { // A member may not list Projects.
		if p, err := c.labelledProject(ctx, name); err != nil || p.Namespace == name {
			return p, err
		}
	}
	found, err := projectsByNamespace.find(ctx, c, ports.Cached, "", name)
	if err == nil && len(found) > 1 {
		namespace := &corev1.Namespace{}
		err = c.get(ctx, ports.Cached, client.ObjectKey{Name: name}, namespace)
		found = slices.DeleteFunc(found, func(p *gardenv1beta1.Project) bool { return p.Name != namespace.Labels[project.NameLabel] })
	}
	if err != nil || len(found) == 0 {
		return project.Project{}, err
	}
	return projectOf(found[0]), nil
}

func (c *Cluster) labelledProject(ctx context.Context, name string) (project.Project, error) {
	namespace, stored := &corev1.Namespace{}, &gardenv1beta1.Project{}
	err := c.get(ctx, ports.Cached, client.ObjectKey{Name: name}, namespace)
	err = cmp.Or(err, c.get(ctx, ports.Cached, client.ObjectKey{Name: namespace.Labels[project.NameLabel]}, stored))
	return projectOf(stored), err
}

func (g projects) Apply(ctx context.Context, change project.Change) error {
	blank := &gardenv1beta1.Project{}
	switch c := change.(type) {
	case project.Protect:
		return g.protect(ctx, blank, c.Project)
	case project.Release:
		return g.release(ctx, blank, c.Project)
	case project.SetPhase:
		return g.setStatus(ctx, anyRevision(c.Project), gardenv1beta1.ProjectStatus{Phase: gardenv1beta1.ProjectPhase(c.Phase), ObservedGeneration: c.Project.Generation})
	case project.RecordActivity:
		return g.setStatus(ctx, c.Project, gardenv1beta1.ProjectStatus{LastActivityTimestamp: apiTime(c.At)})
	case project.AssignNamespace:
		return g.write(ctx, edit{of: anyRevision(c.Project), from: blank, to: &gardenv1beta1.Project{Spec: gardenv1beta1.ProjectSpec{Namespace: &c.Namespace}}})
	case project.SetStaleness:
		return g.setStaleness(ctx, c)
	case project.Delete:
		return g.deleteProject(ctx, c)
	case project.PutResourceQuota:
		return g.putResourceQuota(ctx, c)
	case project.Resize:
		return g.resize(ctx, c)
	case project.PutNamespace:
		return g.putNamespace(ctx, c)
	case project.DeleteNamespace:
		return asConflict(g.cached.Delete(ctx, identified(&corev1.Namespace{}, c.Namespace), exactly(c.Namespace),
			client.PropagationPolicy(metav1.DeletePropagationForeground), client.GracePeriodSeconds(namespaceGracePeriod)))
	case project.PutRole:
		return g.putRole(ctx, c)
	case project.PutGrant:
		return g.putGrant(ctx, c)
	case project.DeleteRole:
		return g.deleteRole(ctx, c.Name)
	case project.DeleteGrant:
		return g.deleteGrant(ctx, c.Key)
	}
	return fmt.Errorf("unknown change %T", change)
}

func (g projects) setStatus(ctx context.Context, of object.Meta, status gardenv1beta1.ProjectStatus) error {
	return g.write(ctx, edit{of: of, subresource: "status", from: &gardenv1beta1.Project{}, to: &gardenv1beta1.Project{Status: status}})
}

func (g projects) putNamespace(ctx context.Context, c project.PutNamespace) error {
	return putAsSeen(ctx, g.Cluster, &corev1.Namespace{ObjectMeta: named(c.To.Key)}, c.From.Meta, func(n *corev1.Namespace) {
		n.Labels, n.Annotations = c.To.Labels, c.To.Annotations
		setProjectOwner(n, c.Project, c.To.Owner != "")
	})
}

func isProjectRef(ref metav1.OwnerReference) bool {
	return ref.Kind == string(object.Project) && ref.APIVersion == gardenv1beta1.SchemeGroupVersion.String()
}

func projectOf(p *gardenv1beta1.Project) project.Project {
	result := project.Project{
		Meta:               metaOf(p),
		Labels:             p.Labels,
		Staleness:          project.Staleness{Since: timeOf(p.Status.StaleSinceTimestamp), AutoDelete: timeOf(p.Status.StaleAutoDeleteTimestamp)},
		Namespace:          ptr.Deref(p.Spec.Namespace, ""),
		Members:            convert(p.Spec.Members, memberOf),
		Phase:              project.Phase(p.Status.Phase),
		ObservedGeneration: p.Status.ObservedGeneration,
		LastActivity:       timeOf(p.Status.LastActivityTimestamp),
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
	return project.Namespace{Meta: metaOf(n), Labels: n.Labels, Annotations: n.Annotations, Owner: projectOwner(n)}
}

// setProjectOwner makes the Project, or no Project, an owner beside any others.
func setProjectOwner(o client.Object, p object.Meta, owns bool) {
	owners := slices.DeleteFunc(o.GetOwnerReferences(), isProjectRef)
	if owns {
		owners = append(owners, controllerRef(object.Project, p, true))
	}
	o.SetOwnerReferences(owners)
}

func projectOwner(o client.Object) object.UID {
	if i := slices.IndexFunc(o.GetOwnerReferences(), isProjectRef); i >= 0 {
		return object.UID(o.GetOwnerReferences()[i].UID)
	}
	return ""
}
