package shootobjects

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// referenceLabel marks the copies of a Shoot's spec.resources.
const referenceLabel = "espalier.dev/referenced"

// copyLabels are the labels that a copy gets.
var copyLabels = map[sharing.Purpose]map[string]string{
	sharing.ForReference: {referenceLabel: "true"},
	sharing.ForProvider:  {constants.GardenerPurpose: constants.SecretNameCloudProvider},
}

var _ ports.Sharing = port{}

func (p port) ShareSecrets(ctx context.Context, of shoot.Shoot, orders []shoot.Order) error {
	facts, err := p.SharingFacts(ctx, of)
	if err != nil {
		return err
	}
	return sharing.Decide(of, orders, facts).CarryOut(ctx, p.Share)
}

func (p port) SharingFacts(ctx context.Context, of shoot.Shoot) (sharing.Facts, error) {
	stored, err := p.storedShoot(ctx, of)
	if err != nil {
		return sharing.Facts{}, err
	}
	namespace := &corev1.Namespace{}
	if err := p.seed.Get(ctx, ports.Live, client.ObjectKey{Name: string(of.Status.TechnicalID)}, namespace); err != nil {
		return sharing.Facts{}, err
	}
	facts := sharing.Facts{
		Namespace:  convert.Meta(namespace),
		References: referencesOf(stored),
		WantsSSH:   wantsSSH(stored),
	}
	if !facts.Namespace.Exists() {
		return facts, nil
	}
	if facts.Copies, err = p.referenceCopies(ctx, namespace.Name); err != nil {
		return sharing.Facts{}, err
	}
	if !of.HasWorkers() {
		return facts, nil
	}
	for _, ref := range bindings.UsedBy(stored) {
		b := bindings.Blank(ref.Kind)
		if err := p.garden.Get(ctx, ports.Live, client.ObjectKey(ref.Key), b); err != nil {
			return sharing.Facts{}, fmt.Errorf("reading %s: %w", ref, err)
		}
		facts.Binding = ref
		if b.GetUID() != "" {
			facts.Credentials = bindings.FromAPI(b).Credentials
		}
	}
	return facts, nil
}

func referencesOf(s *gardenv1beta1.Shoot) []sharing.Reference {
	return convert.Each(s.Spec.Resources, func(r gardenv1beta1.NamedResourceReference) sharing.Reference {
		key := object.Key{Namespace: s.Namespace, Name: r.ResourceRef.Name}
		target := object.Ref{Kind: object.Kind(r.ResourceRef.Kind), Key: key}
		return sharing.Reference{Name: r.Name, APIVersion: r.ResourceRef.APIVersion, Target: target}
	})
}

func (p port) referenceCopies(ctx context.Context, namespace string) ([]sharing.Stored, error) {
	var copies []sharing.Stored
	for _, kind := range []object.Kind{object.Secret, object.ConfigMap} {
		found, err := kube.List[client.Object](ctx, p.seed.Live, kube.MetadataList(kind),
			client.InNamespace(namespace), client.HasLabels{referenceLabel})
		if err != nil {
			return nil, err
		}
		for _, o := range found {
			copies = append(copies, sharing.Stored{Kind: kind, Meta: convert.Meta(o)})
		}
	}
	return copies, nil
}

func (p port) Share(ctx context.Context, change sharing.Change) error {
	switch c := change.(type) {
	case sharing.Copy:
		return asGone(p.copy(ctx, c))
	case sharing.Prune:
		return client.IgnoreNotFound(kube.DeleteAsSeen(ctx, p.seed.Live, kube.Metadata(c.Copy.Kind), c.Copy.Meta))
	case sharing.EnsureSSHKeys:
		return p.ensureSSHKeys(ctx, c)
	}
	return fmt.Errorf("unknown change %T", change)
}

// asGone marks the errors of a copy whose original, or whose namespace, is gone.
func asGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return goneError{err}
	}
	return err
}

// goneError is a sharing.ErrGone that keeps the API's message, which says what is gone.
type goneError struct{ error }

func (e goneError) Unwrap() []error { return []error{e.error, sharing.ErrGone} }

func (p port) copy(ctx context.Context, c sharing.Copy) error {
	name := convert.ObjectMeta(c.To.Key)
	if c.From.Kind == object.ConfigMap {
		from := &corev1.ConfigMap{}
		if err := p.garden.Live.Get(ctx, client.ObjectKey(c.From.Key), from); err != nil {
			return fmt.Errorf("reading %s: %w", c.From, err)
		}
		return kube.Upsert(ctx, p.seed.Live, &corev1.ConfigMap{ObjectMeta: name}, func(to *corev1.ConfigMap) {
			kube.AddLabels(to, copyLabels[c.Purpose])
			to.Data = from.Data
			to.BinaryData = from.BinaryData
		})
	}
	data, err := bindings.ReadCredentials(ctx, p.garden, c.From)
	if err != nil {
		return fmt.Errorf("reading %s: %w", c.From, err)
	}
	return kube.Upsert(ctx, p.seed.Live, &corev1.Secret{ObjectMeta: name}, func(to *corev1.Secret) {
		kube.AddLabels(to, copyLabels[c.Purpose])
		to.Data = data
	})
}
