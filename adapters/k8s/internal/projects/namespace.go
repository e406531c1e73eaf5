package projects

import (
	"context"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

var byNamespace = kube.Index[*gardenv1beta1.Project]{
	Name:   "projects-by-namespace",
	Blank:  &gardenv1beta1.Project{},
	List:   &gardenv1beta1.ProjectList{},
	Values: func(p *gardenv1beta1.Project) []string { return []string{project.NamespaceName(FromAPI(p))} },
}

// OfNamespace returns the Project that a namespace belongs to, which need not exist. If two Projects have named the
// namespace at the same moment, its label decides between them.
func OfNamespace(ctx context.Context, garden *kube.Cluster, name string) (project.Project, error) {
	if garden.IsSnapshot() { // Its user may be a member, who cannot list Projects.
		labelled, err := byLabelOfNamespace(ctx, garden, name)
		if err != nil || labelled.Namespace == name {
			return labelled, err
		}
	}
	found, err := byNamespace.Find(ctx, garden, ports.Cached, name)
	if err == nil && len(found) > 1 {
		namespace := &corev1.Namespace{}
		err = garden.Get(ctx, ports.Cached, client.ObjectKey{Name: name}, namespace)
		labelled := namespace.Labels[project.NameLabel]
		found = slices.DeleteFunc(found, func(p *gardenv1beta1.Project) bool { return p.Name != labelled })
	}
	if err != nil || len(found) == 0 {
		return project.Project{}, err
	}
	return FromAPI(found[0]), nil
}

func byLabelOfNamespace(ctx context.Context, garden *kube.Cluster, name string) (project.Project, error) {
	namespace := &corev1.Namespace{}
	if err := garden.Get(ctx, ports.Cached, client.ObjectKey{Name: name}, namespace); err != nil {
		return project.Project{}, err
	}
	stored := &gardenv1beta1.Project{}
	err := garden.Get(ctx, ports.Cached, client.ObjectKey{Name: namespace.Labels[project.NameLabel]}, stored)
	return FromAPI(stored), err
}

// watchNamespaces queues the Project of a namespace that changes.
func watchNamespaces(garden *kube.Cluster) controller.Watch {
	return byNamespace.QueueReferrers(garden, &corev1.Namespace{})
}

// watchContents queues the Project in whose namespace an object of a kind changes.
func watchContents(garden *kube.Cluster, kind client.Object, filters ...predicate.Predicate) controller.Watch {
	return kit.Map(garden.Cache(), kind, func(ctx context.Context, o client.Object) ([]object.Key, error) {
		return byNamespace.Keys(ctx, garden, o.GetNamespace())
	}, filters...)
}
