package sandbox

import (
	"context"
	"errors"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/logins"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/ports"
)

// encryptedKinds are those that a control plane's EncryptionConfiguration names.
var encryptedKinds = []schema.GroupVersionKind{
	corev1.SchemeGroupVersion.WithKind("Secret"),
	gardenv1beta1.SchemeGroupVersion.WithKind("InternalSecret"),
	gardenv1beta1.SchemeGroupVersion.WithKind("ControllerDeployment"),
	gardenv1beta1.SchemeGroupVersion.WithKind("ShootState"),
}

// RewriteEncrypted has the key in use encrypt every object. An API server stores an unchanged object again if an
// older key has encrypted it.
func (s *Sandbox) RewriteEncrypted(ctx context.Context) error {
	noChange := client.RawPatch(types.MergePatchType, []byte("{}"))
	for _, kind := range encryptedKinds {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := s.admin.List(ctx, list); err != nil {
			return fmt.Errorf("listing each %s: %w", kind.Kind, err)
		}
		for _, o := range list.Items {
			o.SetGroupVersionKind(kind)
			err := s.admin.Patch(ctx, &o, noChange)
			if err == nil {
				continue
			}
			// A webhook can refuse a write with any code, also 404.
			if found, readErr := s.exists(ctx, &o); found || readErr != nil {
				return fmt.Errorf("storing %s %s again: %w", kind.Kind, client.ObjectKeyFromObject(&o), err)
			}
		}
	}
	return nil
}

// RevokeLogins revokes the logins that were issued before a rotation began. For ID 0, it revokes none.
func (s *Sandbox) RevokeLogins(ctx context.Context, id rotation.ID) error {
	core, err := corev1client.NewForConfig(s.controllerConfig)
	if err != nil {
		return err
	}
	_, err = logins.In(core).Revoke(ctx, func(l logins.Login) bool { return id.Ends(l.Issued) })
	return err
}

// dropOldCredentials runs at every start after a completed rotation, because a restore can bring them back.
func (s *Sandbox) dropOldCredentials(ctx context.Context) error {
	id, open := s.garden.LastRotation()
	if id == 0 || open {
		return nil
	}
	cluster := k8s.NewShootClusters(app.UserAgent()).(ports.ShootSecrets)
	retired := rotation.Change{Stage: rotation.Retire, CAs: id, ServiceAccountKey: id}
	return errors.Join(s.RevokeLogins(ctx, id), cluster.DropOldCredentials(ctx, s.garden.Access(), retired))
}
