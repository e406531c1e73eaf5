package k8s

import (
	"context"
	"errors"
	"fmt"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/orders"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// referenceLabel marks the copies of a Shoot's spec.resources.
const referenceLabel = "espalier.dev/referenced"

// share is an object of the garden, and the name of its copy.
type share struct {
	from   object.Ref
	name   string
	labels map[string]string
}

func (s shootObjects) ShareSecrets(ctx context.Context, of shoot.Shoot, wanted []shoot.Order) error {
	stored, err := s.shoot(ctx, of)
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{}
	if err := s.seed.get(ctx, ports.Cached, client.ObjectKey{Name: string(of.Status.TechnicalID)}, namespace); err != nil {
		return err
	}
	if of.Terminating && (namespace.UID == "" || namespace.DeletionTimestamp != nil) {
		return nil
	}
	shares, err := s.sharesOf(ctx, stored, wanted)
	errs := []error{err}
	for _, one := range shares {
		errs = append(errs, s.copy(ctx, one, namespace.Name))
	}
	if of.Terminating {
		return errors.Join(slices.DeleteFunc(errs, func(err error) bool {
			_, misconfigured := errors.AsType[*shoot.CodedError](err)
			return misconfigured || apierrors.IsNotFound(err)
		})...)
	}
	return errors.Join(append(errs, s.ensureSSHKeys(ctx, stored), s.pruneReferences(ctx, shares, namespace.Name))...)
}

func (s shootObjects) sharesOf(ctx context.Context, stored *gardenv1beta1.Shoot, wanted []shoot.Order) ([]share, error) {
	var shares []share
	for _, resource := range stored.Spec.Resources {
		from := object.Ref{Kind: object.Kind(resource.ResourceRef.Kind), Key: object.Key{Namespace: stored.Namespace, Name: resource.ResourceRef.Name}}
		// The API has checked that the Shoot's author may read this very kind.
		if !slices.Contains([]object.Kind{object.Secret, object.ConfigMap, object.WorkloadIdentity}, from.Kind) || resource.ResourceRef.APIVersion != gvkOf(from.Kind).GroupVersion().String() {
			return nil, shoot.Misconfigured("spec.resources %q is a %s of %s; only Secrets, ConfigMaps and WorkloadIdentities can be given to extensions", resource.Name, from.Kind, resource.ResourceRef.APIVersion)
		}
		shares = append(shares, share{from, constants.ReferencedResourcesPrefix + from.Key.Name, map[string]string{referenceLabel: "true"}})
	}
	for _, order := range wanted {
		switch from := order.Record.Credentials; {
		case order.Kind != extension.DNSRecord:
		case from.Kind != object.Secret && from.Kind != object.WorkloadIdentity:
			return nil, shoot.Misconfigured("the DNS credentials for %s are a %s; use a Secret or a WorkloadIdentity", order.Record.Host, from.Kind)
		default:
			shares = append(shares, share{from: from, name: orders.RecordSecret(order)})
		}
	}
	if len(stored.Spec.Provider.Workers) == 0 {
		return shares, nil
	}
	credentials := share{name: constants.SecretNameCloudProvider, labels: map[string]string{constants.GardenerPurpose: constants.SecretNameCloudProvider}}
	for _, ref := range bindingsOf(stored) {
		b := blankBinding(ref.Kind)
		if err := s.garden.live.Get(ctx, client.ObjectKey(ref.Key), b); err != nil {
			return shares, fmt.Errorf("reading %s: %w", ref, err)
		}
		credentials.from = bindingOf(b).Credentials
	}
	return append(shares, credentials), nil
}

func (s shootObjects) copy(ctx context.Context, one share, namespace string) error {
	to := metav1.ObjectMeta{Namespace: namespace, Name: one.name}
	if one.from.Kind == object.ConfigMap {
		from := &corev1.ConfigMap{}
		if err := s.garden.live.Get(ctx, client.ObjectKey(one.from.Key), from); err != nil {
			return fmt.Errorf("reading %s: %w", one.from, err)
		}
		return upsert(ctx, s.seed.live, &corev1.ConfigMap{ObjectMeta: to}, func(c *corev1.ConfigMap) {
			addLabels(c, one.labels)
			c.Data, c.BinaryData = from.Data, from.BinaryData
		})
	}
	data, err := s.garden.credentials(ctx, one.from)
	if err != nil {
		return fmt.Errorf("reading %s: %w", one.from, err)
	}
	return upsert(ctx, s.seed.live, &corev1.Secret{ObjectMeta: to}, func(c *corev1.Secret) {
		addLabels(c, one.labels)
		c.Data = data
	})
}

// credentials gives a WorkloadIdentity's configuration but no token, and nothing for no reference.
func (c *Cluster) credentials(ctx context.Context, ref object.Ref) (map[string][]byte, error) {
	switch key := client.ObjectKey(ref.Key); {
	case key.Name == "":
		return nil, nil
	case ref.Kind == object.InternalSecret:
		secret := &gardenv1beta1.InternalSecret{}
		err := c.live.Get(ctx, key, secret)
		return secret.Data, err
	case ref.Kind == object.WorkloadIdentity:
		identity := &securityv1alpha1.WorkloadIdentity{}
		if err := c.live.Get(ctx, key, identity); err != nil || identity.Spec.TargetSystem.ProviderConfig == nil {
			return nil, err
		}
		return map[string][]byte{"config": identity.Spec.TargetSystem.ProviderConfig.Raw}, nil
	default:
		secret := &corev1.Secret{}
		err := c.live.Get(ctx, key, secret)
		return secret.Data, err
	}
}

func (s shootObjects) pruneReferences(ctx context.Context, shares []share, namespace string) error {
	for _, kind := range []object.Kind{object.Secret, object.ConfigMap} {
		copies, err := listAs[*metav1.PartialObjectMetadata](ctx, s.seed.live, metadataListOf(gvkOf(kind)), client.InNamespace(namespace), client.HasLabels{referenceLabel})
		for _, c := range copies {
			wanted := slices.ContainsFunc(shares, func(one share) bool {
				return one.name == c.Name && (one.from.Kind == object.ConfigMap) == (kind == object.ConfigMap)
			})
			if !wanted {
				err = errors.Join(err, client.IgnoreNotFound(s.seed.live.Delete(ctx, identified(metadataOf(gvkOf(kind)), metaOf(c)))))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
