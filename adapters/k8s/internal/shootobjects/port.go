// Package shootobjects implements ports.ShootObjects and ports.Sharing: what a Shoot has in its Seed's cluster for
// extensions. That is its extension objects (port.go), its Cluster object (cluster.go), copies of Secrets
// (sharing.go), the ways into its cluster (access.go), and what moves with it to another Seed (state.go).
package shootobjects

import (
	"context"
	"fmt"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/orders"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// New returns the ShootObjects port of a Seed's cluster. Its DNSRecords have the given time to live.
func New(garden, seedCluster *kube.Cluster, dnsTTL time.Duration) ports.ShootObjects {
	return port{garden: garden, seed: seedCluster, dnsTTL: dnsTTL}
}

type port struct {
	garden, seed *kube.Cluster
	dnsTTL       time.Duration
}

func (p port) Objects(ctx context.Context, id shoot.TechnicalID) ([]shoot.ExtensionObject, error) {
	var all []shoot.ExtensionObject
	for _, kind := range extension.ShootKinds() {
		found, err := p.objectsOfKind(ctx, kind, id)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (p port) objectsOfKind(
	ctx context.Context, kind extension.Kind, id shoot.TechnicalID,
) ([]shoot.ExtensionObject, error) {
	if id == "" { // The Shoot has no namespace yet.
		return nil, nil
	}
	blank := extensions.BlankList(p.seed, kind)
	found, err := kube.List[extensionsv1alpha1.Object](ctx, p.seed.Cached, blank, client.InNamespace(id))
	kube.SortByKey(found)
	return convert.Each(found, func(o extensionsv1alpha1.Object) shoot.ExtensionObject {
		return shoots.ExtensionObjectOf(kind, o)
	}), err
}

// storedShoot returns the API's form of a Shoot, or ports.ErrConflict if it has changed since a rule saw it.
func (p port) storedShoot(ctx context.Context, of shoot.Shoot) (*gardenv1beta1.Shoot, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := p.garden.Cached.Get(ctx, client.ObjectKey(of.Key), stored); err != nil {
		return nil, kube.AsConflict(err)
	}
	if object.UID(stored.UID) != of.UID || stored.Generation != of.Generation {
		return nil, fmt.Errorf("%w: Shoot %s has changed", ports.ErrConflict, of.Key)
	}
	return stored, nil
}

// inputs reads what the spec of an extension object of the kind is made from.
func (p port) inputs(ctx context.Context, of shoot.Shoot, kind extension.Kind) (in orders.Inputs, err error) {
	in.DNSTTL = int64(p.dnsTTL.Seconds())
	if in.Shoot, err = p.storedShoot(ctx, of); err != nil {
		return in, err
	}
	if kind == extension.Infrastructure || kind == extension.Worker {
		if in.SSHPublicKey, err = p.sshPublicKey(ctx, in.Shoot); err != nil {
			return in, err
		}
	}
	if kind != extension.ControlPlane && kind != extension.Worker {
		return in, nil
	}
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	key := client.ObjectKey{Namespace: string(of.Status.TechnicalID), Name: of.Key.Name}
	if err := p.seed.Get(ctx, ports.Cached, key, infrastructure); err != nil {
		return in, err
	}
	in.InfrastructureStatus = infrastructure.Status.ProviderStatus
	systems, err := p.objectsOfKind(ctx, extension.OperatingSystemConfig, of.Status.TechnicalID)
	if err != nil {
		return in, err
	}
	in.UserData = map[string]string{}
	for _, system := range systems {
		in.UserData[system.Key.Name] = system.UserData
	}
	profile, err := shoots.CloudProfile(ctx, p.garden, in.Shoot)
	in.Profile = profile.Spec
	return in, err
}

// namedObject returns an extension object that has nothing but its key.
func (p port) namedObject(of shoot.Shoot, order shoot.Order) extensionsv1alpha1.Object {
	key := object.Key{Namespace: string(of.Status.TechnicalID), Name: order.Name}
	return convert.WithIdentity(extensions.Blank(p.seed, order.Kind), object.Meta{Key: key})
}

func (p port) Differs(ctx context.Context, of shoot.Shoot, order shoot.Order) (bool, error) {
	in, err := p.inputs(ctx, of, order.Kind)
	if err != nil {
		return false, err
	}
	o := p.namedObject(of, order)
	err = p.seed.Get(ctx, ports.Cached, client.ObjectKeyFromObject(o), o)
	before := digest.Of(o.GetExtensionSpec())
	in.Fill(o, order)
	return digest.Of(o.GetExtensionSpec()) != before, err
}

func (p port) Trigger(ctx context.Context, c shoot.Trigger) error {
	in, err := p.inputs(ctx, c.Shoot, c.Order.Kind)
	if err != nil {
		return err
	}
	if c.WithState {
		return p.triggerWithState(ctx, c, func(o extensionsv1alpha1.Object) { in.Fill(o, c.Order) })
	}
	return kube.PutAsSeen(ctx, p.seed, p.namedObject(c.Shoot, c.Order), c.Seen, func(o extensionsv1alpha1.Object) {
		in.Fill(o, c.Order)
		annotateRequest(o, c.Request, constants.GardenerOperation, constants.GardenerOperationReconcile)
	})
}

// Withdraw confirms the deletion of an extension object, and deletes it.
func (p port) Withdraw(ctx context.Context, c shoot.Withdraw) error {
	o, err := p.annotate(ctx, c.Object, c.Request, constants.ConfirmationDeletion, "true")
	if err == nil && o.GetDeletionTimestamp() == nil {
		err = p.seed.Cached.Delete(ctx, o, client.Preconditions{UID: new(types.UID(c.Object.UID))})
	}
	return kube.AsConflict(err)
}

// annotate makes a request of an extension object, whatever its revision, and returns the object.
func (p port) annotate(
	ctx context.Context, of shoot.ExtensionObject, request shoot.Request, annotation, value string,
) (client.Object, error) {
	blank := convert.WithIdentity(extensions.Blank(p.seed, of.Kind), object.Meta{Key: of.Key})
	o := convert.WithIdentity(extensions.Blank(p.seed, of.Kind), kube.AnyRevision(of.Meta))
	annotateRequest(o, request, annotation, value)
	return o, p.seed.Cached.Patch(ctx, o, client.MergeFrom(blank))
}

// annotateRequest sets the annotation that makes a request, and notes which attempt has made it and when.
func annotateRequest(o client.Object, request shoot.Request, annotation, value string) {
	kube.AddAnnotations(o, map[string]string{
		annotation:                  value,
		shoots.AttemptAnnotation:    request.Attempt,
		constants.GardenerTimestamp: request.At.UTC().Format(time.RFC3339Nano),
	})
}
