package kube

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/ports"
)

// PodSecurityLabel on a namespace says which Pod Security Standard is enforced there.
const PodSecurityLabel = "pod-security.kubernetes.io/enforce"

// CreateWithNamespace creates an object and, if that is missing, its namespace with the given owners.
func (c *Cluster) CreateWithNamespace(ctx context.Context, o client.Object, owners ...metav1.OwnerReference) error {
	err := c.Live.Create(ctx, o)
	if !apierrors.IsNotFound(err) {
		return AsConflict(err)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.GetNamespace(), OwnerReferences: owners}}
	if err := c.Live.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return AsConflict(c.Live.Create(ctx, o))
}

// DeleteNamespace refuses a namespace whose role label differs, because that one is somebody else's.
func (c *Cluster) DeleteNamespace(ctx context.Context, name, role string) (gone bool, err error) {
	namespace := &corev1.Namespace{}
	if err := c.Get(ctx, ports.Live, client.ObjectKey{Name: name}, namespace); err != nil {
		return false, err
	}
	if namespace.UID == "" || namespace.DeletionTimestamp != nil {
		return namespace.UID == "", nil
	}
	if has := namespace.Labels[constants.GardenRole]; has != role {
		return false, fmt.Errorf("namespace %s is not ours: its label %s is %q and not %q",
			name, constants.GardenRole, has, role)
	}
	return false, DeleteAsSeen(ctx, c.Cached, namespace, convert.Meta(namespace))
}
