package projects

import (
	"cmp"
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// AddSizing adds the controller "project-resourcequota".
func AddSizing(g *controller.Group, s controller.Settings, pass controller.Pass[object.Key]) error {
	garden := g.Garden
	quotasOf := func(ctx context.Context, p *gardenv1beta1.Project) ([]object.Key, error) {
		namespace := client.InNamespace(project.NamespaceName(FromAPI(p)))
		return kube.ListKeys(ctx, garden.Cache(), &corev1.ResourceQuotaList{}, namespace)
	}
	specChanged := filter.Updates(filter.SpecChanged[*gardenv1beta1.Project])
	return controller.Add(g, controller.For(object.ResourceQuota, s, pass),
		kit.Self[object.Key](garden.Cache(), &corev1.ResourceQuota{}),
		kit.Map(garden.Cache(), &gardenv1beta1.Project{}, quotasOf, specChanged),
		controller.AwaitCache(garden, &gardenv1beta1.Shoot{}),
	)
}

// NewQuotaRule gives the template to the Projects that the selector matches; nil matches all.
func NewQuotaRule(selector *metav1.LabelSelector, template *corev1.ResourceQuota) (project.QuotaRule, error) {
	matcher, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	selects := func(set map[string]string) bool { return matcher.Matches(labels.Set(set)) }
	return project.QuotaRule{Selects: selects, Template: resourceQuotaOf(template)}, err
}

func (p port) resourceQuota(ctx context.Context, namespace string) (project.ResourceQuota, error) {
	stored := &corev1.ResourceQuota{}
	key := client.ObjectKey{Namespace: namespace, Name: project.ResourceQuotaName}
	if err := p.garden.Get(ctx, ports.Cached, key, stored); err != nil || stored.UID == "" {
		return project.ResourceQuota{}, err
	}
	return resourceQuotaOf(stored), nil
}

func resourceQuotaOf(q *corev1.ResourceQuota) project.ResourceQuota {
	hard := map[string]project.Quantity{}
	for name, limit := range q.Spec.Hard {
		hard[string(name)] = project.Quantity(limit.String())
	}
	return project.ResourceQuota{
		Meta:        convert.Meta(q),
		Labels:      q.Labels,
		Annotations: q.Annotations,
		Hard:        hard,
		Owner:       projectOwner(q),
	}
}

func (p port) putResourceQuota(ctx context.Context, c project.PutResourceQuota) error {
	hard := corev1.ResourceList{}
	for name, text := range c.Quota.Hard {
		limit, err := resource.ParseQuantity(string(text))
		if err != nil {
			return fmt.Errorf("limit %s: %w", name, err)
		}
		hard[corev1.ResourceName(name)] = limit
	}
	quota := &corev1.ResourceQuota{ObjectMeta: convert.ObjectMeta(c.Quota.Key)}
	return kube.PutAsSeen(ctx, p.garden, quota, c.Quota.Meta, func(q *corev1.ResourceQuota) {
		q.Labels = c.Quota.Labels
		q.Annotations = c.Quota.Annotations
		q.Spec.Hard = hard
		removeProjectOwner(q)
		addProjectOwner(q, c.Project)
	})
}

func (p port) Sizing(ctx context.Context, key object.Key) (project.Sizing, error) {
	stored := &corev1.ResourceQuota{}
	if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(key), stored); err != nil {
		return project.Sizing{}, err
	}
	owner, err := p.OfNamespace(ctx, key.Namespace)
	if err != nil {
		return project.Sizing{}, err
	}
	shoots, err := p.shootsIn(ctx, ports.Cached, key.Namespace)
	if err != nil {
		return project.Sizing{}, err
	}
	limits := map[string]int64{}
	for name, limit := range stored.Spec.Hard {
		limits[string(name)] = limit.Value()
	}
	return project.Sizing{
		Quota:       convert.Meta(stored),
		Annotations: stored.Annotations,
		Limits:      limits,
		InProject:   owner.Exists(),
		Shoots:      len(shoots),
	}, nil
}

func (p port) resize(ctx context.Context, c project.Resize) error {
	to := &corev1.ResourceQuota{}
	to.Annotations = c.Annotations
	to.Spec.Hard = corev1.ResourceList{}
	for name, limit := range c.Limits {
		to.Spec.Hard[corev1.ResourceName(name)] = *resource.NewQuantity(limit, resource.DecimalSI)
	}
	return p.garden.Write(ctx, kube.Edit{Of: c.Quota, From: &corev1.ResourceQuota{}, To: to})
}
