// Package projects is the Kubernetes side of Projects: their namespaces (port.go), RBAC (access.go), ResourceQuotas
// (resourcequota.go), staleness (stale.go) and activity (activity.go). Each Add function has a controller's watches.
package projects

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Seconds that pods in a deleted Project's namespace get to stop.
const namespaceGracePeriod = 60

// New returns the Projects port of a garden.
func New(garden *kube.Cluster, finder *bindings.Finder) ports.Projects {
	return port{garden: garden, bindings: finder}
}

type port struct {
	garden   *kube.Cluster
	bindings *bindings.Finder
}

func (p port) Facts(ctx context.Context, name string, fresh ports.Freshness) (project.Facts, error) {
	stored := &gardenv1beta1.Project{}
	err := p.garden.Get(ctx, fresh, client.ObjectKey{Name: name}, stored)
	if err != nil || stored.UID == "" {
		return project.Facts{}, err
	}
	facts := project.Facts{Project: FromAPI(stored)}
	namespace := project.NamespaceName(facts.Project)
	if facts.Namespace, err = p.namespace(ctx, fresh, namespace); err != nil {
		return facts, err
	}
	if facts.Project.Terminating {
		if facts.Shoots, err = p.shootsIn(ctx, fresh, namespace); err != nil {
			return facts, err
		}
	}
	if facts.Quota, err = p.resourceQuota(ctx, namespace); err != nil {
		return facts, err
	}
	facts.Access, err = p.access(ctx, facts.Project)
	return facts, err
}

func (p port) namespace(ctx context.Context, fresh ports.Freshness, name string) (project.Namespace, error) {
	stored := &corev1.Namespace{}
	if err := p.garden.Get(ctx, fresh, client.ObjectKey{Name: name}, stored); err != nil {
		return project.Namespace{}, err
	}
	return namespaceOf(stored), nil
}

func (p port) shootsIn(ctx context.Context, fresh ports.Freshness, namespace string) ([]object.Key, error) {
	return kube.ListKeys(ctx, p.garden.Reader(fresh), &gardenv1beta1.ShootList{}, client.InNamespace(namespace))
}

func (p port) OfNamespace(ctx context.Context, namespace string) (project.Project, error) {
	return OfNamespace(ctx, p.garden, namespace)
}

func (p port) Apply(ctx context.Context, change project.Change) error {
	blank := &gardenv1beta1.Project{}
	switch c := change.(type) {
	case project.Protect:
		return p.garden.AddFinalizer(ctx, blank, c.Project)
	case project.Release:
		return p.garden.RemoveFinalizer(ctx, blank, c.Project)
	case project.SetPhase:
		return p.setStatus(ctx, kube.AnyRevision(c.Project), gardenv1beta1.ProjectStatus{
			Phase:              gardenv1beta1.ProjectPhase(c.Phase),
			ObservedGeneration: c.Project.Generation,
		})
	case project.RecordActivity:
		return p.setStatus(ctx, c.Project, gardenv1beta1.ProjectStatus{LastActivityTimestamp: convert.APITime(c.At)})
	case project.AssignNamespace:
		to := &gardenv1beta1.Project{Spec: gardenv1beta1.ProjectSpec{Namespace: &c.Namespace}}
		return p.garden.Write(ctx, kube.Edit{Of: kube.AnyRevision(c.Project), From: blank, To: to})
	case project.SetStaleness:
		return p.setStaleness(ctx, c)
	case project.Delete:
		return p.deleteProject(ctx, c)
	case project.PutResourceQuota:
		return p.putResourceQuota(ctx, c)
	case project.Resize:
		return p.resize(ctx, c)
	case project.PutNamespace:
		return p.putNamespace(ctx, c)
	case project.DeleteNamespace:
		return kube.DeleteAsSeen(ctx, p.garden.Cached, &corev1.Namespace{}, c.Namespace,
			client.PropagationPolicy(metav1.DeletePropagationForeground), client.GracePeriodSeconds(namespaceGracePeriod))
	case project.PutRole:
		return p.putRole(ctx, c)
	case project.PutGrant:
		return p.putGrant(ctx, c)
	case project.DeleteRole:
		return p.deleteNamed(ctx, namedRole(c.Name))
	case project.DeleteGrant:
		return p.deleteNamed(ctx, namedRoleBinding(c.Key))
	}
	return fmt.Errorf("unknown change %T", change)
}

// deleteNamed deletes only the object that it has read. Otherwise the client could await the deletion of another UID.
func (p port) deleteNamed(ctx context.Context, o client.Object) error {
	if err := p.garden.Cached.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
		return client.IgnoreNotFound(err)
	}
	err := p.garden.Cached.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())})
	return kube.AsConflict(client.IgnoreNotFound(err))
}

func (p port) setStatus(ctx context.Context, of object.Meta, status gardenv1beta1.ProjectStatus) error {
	to := &gardenv1beta1.Project{Status: status}
	return p.garden.WriteStatus(ctx, kube.Edit{Of: of, From: &gardenv1beta1.Project{}, To: to})
}

func (p port) putNamespace(ctx context.Context, c project.PutNamespace) error {
	namespace := &corev1.Namespace{ObjectMeta: convert.ObjectMeta(c.To.Key)}
	return kube.PutAsSeen(ctx, p.garden, namespace, c.From.Meta, func(n *corev1.Namespace) {
		n.Labels = c.To.Labels
		n.Annotations = c.To.Annotations
		removeProjectOwner(n)
		if c.To.Owner != "" {
			addProjectOwner(n, c.Project)
		}
	})
}
