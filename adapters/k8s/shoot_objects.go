package k8s

import (
	"context"
	"fmt"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/orders"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// attemptAnnotation says which attempt has last triggered or deleted an extension object.
const attemptAnnotation = "espalier.dev/attempt"

type shootObjects struct {
	garden, seed *Cluster
	dnsTTL       time.Duration
}

func (s shootObjects) Objects(ctx context.Context, id shoot.TechnicalID) ([]shoot.ExtensionObject, error) {
	var all []shoot.ExtensionObject
	for _, kind := range extension.ShootKinds() {
		found, err := s.inNamespace(ctx, kind, id)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (s shootObjects) inNamespace(ctx context.Context, kind extension.Kind, id shoot.TechnicalID) ([]shoot.ExtensionObject, error) {
	if id == "" { // The Shoot has no namespace yet.
		return nil, nil
	}
	found, err := listAs[extensionsv1alpha1.Object](ctx, s.seed.cached, s.seed.blankExtensions(kind), client.InNamespace(id))
	slices.SortFunc(found, func(a, b extensionsv1alpha1.Object) int { return keyOf(a).Compare(keyOf(b)) })
	return convert(found, func(o extensionsv1alpha1.Object) shoot.ExtensionObject { return extensionObjectOf(kind, o) }), err
}

func extensionObjectOf(kind extension.Kind, o extensionsv1alpha1.Object) shoot.ExtensionObject {
	status, annotations := o.GetExtensionStatus(), o.GetAnnotations()
	requested, _ := time.Parse(time.RFC3339Nano, annotations[constants.GardenerTimestamp]) // Without one, it has had no request of ours.
	e := shoot.ExtensionObject{
		Meta: metaOf(o), Resource: extension.Resource{Kind: kind, Type: o.GetExtensionSpec().GetExtensionType()},
		Request: shoot.Request{Attempt: annotations[attemptAnnotation], At: requested}, Pending: annotations[constants.GardenerOperation] != "",
		ObservedGeneration: status.GetObservedGeneration(), Operation: operationOf(status.GetLastOperation()), Reports: convert(status.GetConditions(), domainCondition),
	}
	if failure := status.GetLastError(); failure != nil {
		e.Error = &shoot.CodedError{Codes: retyped[shoot.ErrorCode](failure.Codes), Message: failure.Description}
	}
	switch o := o.(type) {
	case *extensionsv1alpha1.Infrastructure:
		n := ptr.Deref(o.Status.Networking, extensionsv1alpha1.InfrastructureStatusNetworking{})
		if len(n.Nodes) == 0 && o.Status.NodesCIDR != nil {
			n.Nodes = []string{*o.Status.NodesCIDR}
		}
		e.Networks = shoot.Networks{Nodes: n.Nodes, Pods: n.Pods, Services: n.Services, Egress: o.Status.EgressCIDRs}
	case *extensionsv1alpha1.OperatingSystemConfig:
		e.UserData = ptr.Deref(o.Status.CloudConfig, extensionsv1alpha1.CloudConfig{}).SecretRef.Name
	case *extensionsv1alpha1.DNSRecord:
		e.Host, e.RecordType = o.Spec.Name, string(o.Spec.RecordType)
	}
	return e
}

// shoot returns the whole of a Shoot that a rule has seen.
func (s shootObjects) shoot(ctx context.Context, of shoot.Shoot) (*gardenv1beta1.Shoot, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := s.garden.cached.Get(ctx, client.ObjectKey(of.Key), stored); err != nil {
		return nil, asConflict(err)
	}
	if object.UID(stored.UID) != of.UID || stored.Generation != of.Generation {
		return nil, fmt.Errorf("%w: Shoot %s has changed", ports.ErrConflict, of.Key)
	}
	return stored, nil
}

func (s shootObjects) inputs(ctx context.Context, of shoot.Shoot, kind extension.Kind) (in orders.Inputs, err error) {
	in.DNSTTL = int64(s.dnsTTL.Seconds())
	if in.Shoot, err = s.shoot(ctx, of); err != nil {
		return in, err
	}
	if kind == extension.Infrastructure || kind == extension.Worker {
		if in.SSHPublicKey, err = s.sshPublicKey(ctx, in.Shoot); err != nil {
			return in, err
		}
	}
	if kind != extension.ControlPlane && kind != extension.Worker {
		return in, nil
	}
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	if err := s.seed.get(ctx, ports.Cached, client.ObjectKey{Namespace: string(of.Status.TechnicalID), Name: of.Key.Name}, infrastructure); err != nil {
		return in, err
	}
	systems, err := s.inNamespace(ctx, extension.OperatingSystemConfig, of.Status.TechnicalID)
	if err != nil {
		return in, err
	}
	in.InfrastructureStatus, in.UserData = infrastructure.Status.ProviderStatus, map[string]string{}
	for _, system := range systems {
		in.UserData[system.Key.Name] = system.UserData
	}
	profile, err := s.garden.cloudProfile(ctx, in.Shoot)
	in.Profile = profile.Spec
	return in, err
}

func (s shootObjects) objectFor(of shoot.Shoot, order shoot.Order) extensionsv1alpha1.Object {
	return identified(s.seed.blankExtension(order.Kind), object.Meta{Key: object.Key{Namespace: string(of.Status.TechnicalID), Name: order.Name}})
}

func (s shootObjects) Differs(ctx context.Context, of shoot.Shoot, order shoot.Order) (bool, error) {
	in, err := s.inputs(ctx, of, order.Kind)
	if err != nil {
		return false, err
	}
	o := s.objectFor(of, order)
	err = s.seed.get(ctx, ports.Cached, client.ObjectKeyFromObject(o), o)
	before := digest.Of(o.GetExtensionSpec())
	in.Fill(o, order)
	return digest.Of(o.GetExtensionSpec()) != before, err
}

func (s shootObjects) Trigger(ctx context.Context, c shoot.Trigger) error {
	in, err := s.inputs(ctx, c.Shoot, c.Order.Kind)
	if err != nil {
		return err
	}
	return putAsSeen(ctx, s.seed, s.objectFor(c.Shoot, c.Order), c.Seen, func(o extensionsv1alpha1.Object) {
		in.Fill(o, c.Order)
		stamp(o, c.Request, constants.GardenerOperation, constants.GardenerOperationReconcile)
	})
}

func (s shootObjects) Withdraw(ctx context.Context, c shoot.Withdraw) error {
	blank := identified(s.seed.blankExtension(c.Object.Kind), object.Meta{Key: c.Object.Key})
	o := identified(s.seed.blankExtension(c.Object.Kind), anyRevision(c.Object.Meta))
	stamp(o, c.Request, constants.ConfirmationDeletion, "true")
	err := s.seed.cached.Patch(ctx, o, client.MergeFrom(blank))
	if err == nil && o.GetDeletionTimestamp() == nil {
		err = s.seed.cached.Delete(ctx, o, client.Preconditions{UID: new(types.UID(c.Object.UID))})
	}
	return asConflict(err)
}

func stamp(o client.Object, request shoot.Request, annotation, value string) {
	addAnnotations(o, map[string]string{annotation: value, attemptAnnotation: request.Attempt, constants.GardenerTimestamp: request.At.UTC().Format(time.RFC3339Nano)})
}
