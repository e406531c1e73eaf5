package k8s

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// referenceLabel marks the copies of a Shoot's spec.resources.
const referenceLabel = "espalier.dev/referenced"

// copyLabels are those that a copy gets.
var copyLabels = map[sharing.Purpose]map[string]string{
	sharing.ForReference: {referenceLabel: "true"},
	sharing.ForProvider:  {constants.GardenerPurpose: constants.SecretNameCloudProvider},
}

var _ ports.Sharing = shootObjects{}

func (s shootObjects) ShareSecrets(ctx context.Context, of shoot.Shoot, orders []shoot.Order) error {
	facts, err := s.SharingFacts(ctx, of)
	if err != nil {
		return err
	}
	return sharing.Decide(of, orders, facts).CarryOut(ctx, s.Share)
}

func (s shootObjects) SharingFacts(ctx context.Context, of shoot.Shoot) (sharing.Facts, error) {
	stored, err := s.shoot(ctx, of)
	if err != nil {
		return sharing.Facts{}, err
	}
	namespace := &corev1.Namespace{}
	if err := s.seed.get(ctx, ports.Live, client.ObjectKey{Name: string(of.Status.TechnicalID)}, namespace); err != nil {
		return sharing.Facts{}, err
	}
	facts := sharing.Facts{Namespace: metaOf(namespace), References: referencesOf(stored), WantsSSH: wantsSSH(stored)}
	if !facts.Namespace.Exists() {
		return facts, nil
	}
	if facts.Copies, err = s.referenceCopies(ctx, namespace.Name); err != nil {
		return sharing.Facts{}, err
	}
	if !of.HasWorkers() {
		return facts, nil
	}
	for _, ref := range bindingsOf(stored) {
		b := blankBinding(ref.Kind)
		if err := s.garden.get(ctx, ports.Live, client.ObjectKey(ref.Key), b); err != nil {
			return sharing.Facts{}, fmt.Errorf("reading %s: %w", ref, err)
		}
		facts.Binding = ref
		if b.GetUID() != "" {
			facts.Credentials = bindingOf(b).Credentials
		}
	}
	return facts, nil
}

func referencesOf(s *gardenv1beta1.Shoot) []sharing.Reference {
	return convert(s.Spec.Resources, func(r gardenv1beta1.NamedResourceReference) sharing.Reference {
		key := object.Key{Namespace: s.Namespace, Name: r.ResourceRef.Name}
		target := object.Ref{Kind: object.Kind(r.ResourceRef.Kind), Key: key}
		return sharing.Reference{Name: r.Name, APIVersion: r.ResourceRef.APIVersion, Target: target}
	})
}

func (s shootObjects) referenceCopies(ctx context.Context, namespace string) ([]sharing.Stored, error) {
	var copies []sharing.Stored
	for _, kind := range []object.Kind{object.Secret, object.ConfigMap} {
		found, err := listAs[client.Object](ctx, s.seed.live, metadataListOf(gvkOf(kind)),
			client.InNamespace(namespace), client.HasLabels{referenceLabel})
		if err != nil {
			return nil, err
		}
		for _, o := range found {
			copies = append(copies, sharing.Stored{Kind: kind, Meta: metaOf(o)})
		}
	}
	return copies, nil
}

func (s shootObjects) Share(ctx context.Context, change sharing.Change) error {
	switch c := change.(type) {
	case sharing.Copy:
		return asGone(s.copy(ctx, c))
	case sharing.Prune:
		doomed := identified(metadataOf(gvkOf(c.Copy.Kind)), c.Copy.Meta)
		return asConflict(client.IgnoreNotFound(s.seed.live.Delete(ctx, doomed, exactly(c.Copy.Meta))))
	case sharing.EnsureSSHKeys:
		return s.ensureSSHKeys(ctx, c.Namespace)
	}
	return fmt.Errorf("unknown change %T", change)
}

// asGone marks the errors of a copy that has lost its original, or its namespace.
func asGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return goneError{err}
	}
	return err
}

// goneError is a sharing.ErrGone in the API's words, which say what is gone.
type goneError struct{ error }

func (e goneError) Unwrap() []error { return []error{e.error, sharing.ErrGone} }

func (s shootObjects) copy(ctx context.Context, c sharing.Copy) error {
	if c.From.Kind == object.ConfigMap {
		from := &corev1.ConfigMap{}
		if err := s.garden.live.Get(ctx, client.ObjectKey(c.From.Key), from); err != nil {
			return fmt.Errorf("reading %s: %w", c.From, err)
		}
		return upsert(ctx, s.seed.live, &corev1.ConfigMap{ObjectMeta: named(c.To.Key)}, func(to *corev1.ConfigMap) {
			addLabels(to, copyLabels[c.Purpose])
			to.Data, to.BinaryData = from.Data, from.BinaryData
		})
	}
	data, err := s.garden.credentials(ctx, c.From)
	if err != nil {
		return fmt.Errorf("reading %s: %w", c.From, err)
	}
	return upsert(ctx, s.seed.live, &corev1.Secret{ObjectMeta: named(c.To.Key)}, func(to *corev1.Secret) {
		addLabels(to, copyLabels[c.Purpose])
		to.Data = data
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
