package pods

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/shoot"
)

// pullSecretLabel marks the copies of Options.PullSecrets. A pod can use only the Secrets of its own namespace.
const pullSecretLabel = "espalier.dev/pull-secret"

// pullSecretCopy names a copy by its place in the list, because originals of two namespaces may share a name.
func pullSecretCopy(i int) string { return fmt.Sprint("image-pull-", i) }

func (s *state) pullSecretRefs() []corev1.LocalObjectReference {
	return pullSecretCopies(len(s.record.PullSecrets))
}

func pullSecretCopies(count int) (refs []corev1.LocalObjectReference) {
	for i := range count {
		refs = append(refs, corev1.LocalObjectReference{Name: pullSecretCopy(i)})
	}
	return refs
}

// pullSecretsInUse are the record's copies, and after them those of the trial before a restore.
func (h *host) pullSecretsInUse(s *state) []corev1.LocalObjectReference {
	return pullSecretCopies(len(s.record.PullSecrets) + len(h.options.PullSecrets))
}

func (h *host) copyPullSecrets(ctx context.Context, s *state) error {
	return h.copyPullSecretsFrom(ctx, s, s.record.PullSecrets, 0)
}

func (h *host) copyPullSecretsFrom(ctx context.Context, s *state, originals []string, firstPlace int) error {
	var failures []error
	for i, name := range originals {
		if err := h.copyPullSecret(ctx, s, name, pullSecretCopy(firstPlace+i)); err != nil {
			failures = append(failures, fmt.Errorf("copying the image pull Secret %s: %w", name, err))
		}
	}
	return errors.Join(failures...)
}

func (h *host) copyPullSecret(ctx context.Context, s *state, from, to string) error {
	name, _ := cache.ParseObjectName(from) // Options.Check has parsed it.
	original := &corev1.Secret{}
	if err := h.live.Get(ctx, name.AsNamespacedName(), original); err != nil {
		return err
	}
	if original.Type != corev1.SecretTypeDockerConfigJson {
		return fmt.Errorf("its type is %s, and must be %s", original.Type, corev1.SecretTypeDockerConfigJson)
	}
	copied := &corev1.Secret{ObjectMeta: s.meta(to, shoot.APIServer), Type: original.Type, Data: original.Data}
	copied.Labels[pullSecretLabel] = "true"
	return apply(ctx, h.cached, copied)
}

func (h *host) prunePullSecrets(ctx context.Context, s *state, keep []corev1.LocalObjectReference) error {
	copies := &corev1.SecretList{}
	if err := h.cached.List(ctx, copies, client.InNamespace(s.namespace), client.HasLabels{pullSecretLabel}); err != nil {
		return err
	}
	for _, secret := range copies.Items {
		if slices.Contains(keep, corev1.LocalObjectReference{Name: secret.Name}) {
			continue
		}
		if err := h.deleteAsSeen(ctx, &secret); err != nil {
			return err
		}
	}
	return nil
}
