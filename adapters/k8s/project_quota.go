package k8s

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// NewQuotaRule gives the template to the Projects that the selector matches; nil matches all.
func NewQuotaRule(selector *metav1.LabelSelector, template *corev1.ResourceQuota) (project.QuotaRule, error) {
	matcher, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	selects := func(set map[string]string) bool { return matcher.Matches(labels.Set(set)) }
	return project.QuotaRule{Selects: selects, Template: resourceQuotaOf(template)}, err
}

func (g projects) resourceQuota(ctx context.Context, namespace string) (project.ResourceQuota, error) {
	stored := &corev1.ResourceQuota{}
	err := g.get(ctx, ports.Cached, client.ObjectKey{Namespace: namespace, Name: project.ResourceQuotaName}, stored)
	if err != nil || stored.UID == "" {
		return project.ResourceQuota{}, err
	}
	return resourceQuotaOf(stored), nil
}

func resourceQuotaOf(q *corev1.ResourceQuota) project.ResourceQuota {
	hard := map[string]project.Quantity{}
	for name, limit := range q.Spec.Hard {
		hard[string(name)] = project.Quantity(limit.String())
	}
	return project.ResourceQuota{Meta: metaOf(q), Labels: q.Labels, Annotations: q.Annotations, Hard: hard, Owner: projectOwner(q)}
}

func (g projects) putResourceQuota(ctx context.Context, c project.PutResourceQuota) error {
	hard := corev1.ResourceList{}
	for name, text := range c.Quota.Hard {
		limit, err := resource.ParseQuantity(string(text))
		if err != nil {
			return fmt.Errorf("limit %s: %w", name, err)
		}
		hard[corev1.ResourceName(name)] = limit
	}
	return putAsSeen(ctx, g.Cluster, &corev1.ResourceQuota{ObjectMeta: named(c.Quota.Key)}, c.Quota.Meta, func(q *corev1.ResourceQuota) {
		q.Labels, q.Annotations, q.Spec.Hard = c.Quota.Labels, c.Quota.Annotations, hard
		setProjectOwner(q, c.Project, true)
	})
}

func (g projects) Sizing(ctx context.Context, key object.Key) (project.Sizing, error) {
	stored := &corev1.ResourceQuota{}
	if err := g.get(ctx, ports.Cached, client.ObjectKey(key), stored); err != nil {
		return project.Sizing{}, err
	}
	owner, err := g.projectOfNamespace(ctx, key.Namespace)
	if err != nil {
		return project.Sizing{}, err
	}
	shoots, err := g.shootsIn(ctx, ports.Cached, key.Namespace)
	sizing := project.Sizing{Quota: metaOf(stored), Annotations: stored.Annotations, Limits: map[string]int64{}, InProject: owner.Exists(), Shoots: len(shoots)}
	for name, limit := range stored.Spec.Hard {
		sizing.Limits[string(name)] = limit.Value()
	}
	return sizing, err
}

func (g projects) resize(ctx context.Context, c project.Resize) error {
	to := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Annotations: c.Annotations}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{}}}
	for name, limit := range c.Limits {
		to.Spec.Hard[corev1.ResourceName(name)] = *resource.NewQuantity(limit, resource.DecimalSI)
	}
	return g.write(ctx, edit{of: c.Quota, from: &corev1.ResourceQuota{}, to: to})
}
