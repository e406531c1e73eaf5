package managedresources

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/tokensecret"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

var _ ports.TokenRequests = port{}

// tokenRequestLabels mark a Secret that asks for a token of its Shoot.
var tokenRequestLabels = client.MatchingLabels{
	resourcesv1alpha1.ResourceManagerPurpose: resourcesv1alpha1.LabelPurposeTokenRequest,
	resourcesv1alpha1.ResourceManagerClass:   resourcesv1alpha1.ResourceManagerClassShoot,
}

func asksForToken(secret client.Object) bool {
	return kube.Selects(&metav1.LabelSelector{MatchLabels: tokenRequestLabels}, secret.GetLabels())
}

func (p port) TokenRequest(ctx context.Context, key object.Key) (managed.TokenRequest, error) {
	secret := &corev1.Secret{}
	if err := p.cluster.Get(ctx, ports.Live, client.ObjectKey(key), secret); err != nil || !asksForToken(secret) {
		return managed.TokenRequest{}, err
	}
	owner, err := p.shootOf(ctx, key.Namespace, ports.Cached)
	if err != nil || owner.Name == "" {
		return managed.TokenRequest{}, err
	}
	request, err := tokenRequestOf(secret)
	request.Shoot = owner
	return request, err
}

func tokenRequestOf(secret *corev1.Secret) (managed.TokenRequest, error) {
	said := secret.Annotations
	r := managed.TokenRequest{
		Meta: convert.Meta(secret),
		Account: object.Key{
			Namespace: cmp.Or(said[resourcesv1alpha1.ServiceAccountNamespace], metav1.NamespaceSystem),
			Name:      said[resourcesv1alpha1.ServiceAccountName],
		},
		WithCA: object.Truthy(said[resourcesv1alpha1.ServiceAccountInjectCABundle]),
	}
	invalid := func(annotation string, why error) (managed.TokenRequest, error) {
		return managed.TokenRequest{}, fmt.Errorf("annotation %s of Secret %s: %w", annotation, r.Key, why)
	}
	if r.Account.Name == "" {
		return invalid(resourcesv1alpha1.ServiceAccountName, errors.New("it is missing"))
	}
	labels := cmp.Or(said[resourcesv1alpha1.ServiceAccountLabels], "null")
	if err := json.Unmarshal([]byte(labels), &r.AccountLabels); err != nil {
		return invalid(resourcesv1alpha1.ServiceAccountLabels, err)
	}
	var err error
	r.Lifetime, err = time.ParseDuration(cmp.Or(said[resourcesv1alpha1.ServiceAccountTokenExpirationDuration], "0"))
	if err != nil {
		return invalid(resourcesv1alpha1.ServiceAccountTokenExpirationDuration, err)
	}
	// Without a time, the token is overdue. Extensions remove the annotation to get a new one.
	r.RenewAt, _ = time.Parse(time.RFC3339, said[resourcesv1alpha1.ServiceAccountTokenRenewTimestamp])
	destination := object.Key{
		Namespace: said[resourcesv1alpha1.TokenRequestorTargetSecretNamespace],
		Name:      said[resourcesv1alpha1.TokenRequestorTargetSecretName],
	}
	if destination.Namespace != "" && destination.Name != "" {
		r.Destination = destination
		return r, nil
	}
	r.Token, r.CA, err = tokensecret.Read(secret)
	return r, err
}

func (p port) Fulfil(ctx context.Context, r managed.TokenRequest) error {
	secret := &corev1.Secret{}
	if err := p.cluster.Live.Get(ctx, client.ObjectKey(r.Key), secret); err != nil {
		return kube.AsConflict(err)
	}
	if object.Revision(secret.ResourceVersion) != r.Revision {
		return fmt.Errorf("%w: Secret %s has changed", ports.ErrConflict, r.Key)
	}
	patch := kube.LockedPatch(secret.DeepCopy())
	renewal := r.RenewAt.UTC().Format(time.RFC3339)
	kube.AddAnnotations(secret, map[string]string{resourcesv1alpha1.ServiceAccountTokenRenewTimestamp: renewal})
	if !r.WithCA {
		r.CA = ""
	}
	if r.Destination.Name != "" {
		delete(secret.Data, resourcesv1alpha1.DataKeyToken)
	} else if err := tokensecret.Write(secret, r.Token, r.CA); err != nil {
		return err
	}
	return kube.AsConflict(p.cluster.Live.Patch(ctx, secret, patch))
}
