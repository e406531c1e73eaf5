package shootclusters

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const (
	// keyLabel names the encryption key with which a rotation has last stored a Secret. It is Gardener's label.
	keyLabel = "credentials.gardener.cloud/key-name"
	// secretsPerPass keeps one pass short.
	secretsPerPass = 200
)

var _ ports.ShootSecrets = port{}

// RewriteSecrets has the API server store the encrypted objects again, by giving each a label. The label also tells
// the next pass, or the next process, which objects are done.
func (p port) RewriteSecrets(ctx context.Context, access shoot.Access, id rotation.ID) (done bool, err error) {
	err = p.withClient(access, func(c client.Client) error {
		kinds, err := encryptedKinds(ctx, c)
		if err != nil {
			return err
		}
		for _, kind := range kinds {
			if done, err = rewriteSome(ctx, c, kind, fmt.Sprint("key-", id)); !done {
				return err
			}
		}
		return nil
	})
	return done, err
}

// encryptedKinds returns Secret, and those of Gardener's encrypted kinds that the cluster has as CRDs, as a test's
// cluster may.
func encryptedKinds(ctx context.Context, c client.Client) ([]schema.GroupVersionKind, error) {
	kinds := []schema.GroupVersionKind{corev1.SchemeGroupVersion.WithKind("Secret")}
	for _, name := range []string{"internalsecrets", "controllerdeployments", "shootstates"} {
		resource := schema.GroupResource{Group: gardenv1beta1.GroupName, Resource: name}
		crd := &metav1.PartialObjectMetadata{}
		crd.APIVersion, crd.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
		err := c.Get(ctx, client.ObjectKey{Name: resource.String()}, crd)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		kind, err := c.RESTMapper().KindFor(resource.WithVersion(""))
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

func rewriteSome(ctx context.Context, c client.Client, kind schema.GroupVersionKind, key string) (done bool, _ error) {
	notYet, err := labels.Parse(keyLabel + "!=" + key)
	if err != nil {
		return false, err
	}
	list := kube.MetadataListOf(kind)
	err = c.List(ctx, list, client.MatchingLabelsSelector{Selector: notYet}, client.Limit(secretsPerPass))
	if err != nil {
		return false, err
	}
	label := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, keyLabel, key))
	for _, o := range list.Items {
		o.SetGroupVersionKind(kind)
		if err := c.Patch(ctx, &o, label); err != nil && !isGone(ctx, c, &o) {
			return false, fmt.Errorf("rewriting %s %s: %w", kind.Kind, convert.Key(&o), err)
		}
	}
	return list.Continue == "", nil
}

// isGone asks again, because a user's webhook can refuse a write with any code, also 404.
func isGone(ctx context.Context, c client.Client, o client.Object) bool {
	return apierrors.IsNotFound(c.Get(ctx, client.ObjectKeyFromObject(o), o))
}
