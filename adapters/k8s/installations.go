package k8s

import (
	"context"
	"errors"
	"fmt"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// NewInstallations returns the Installations port of a garden.
func NewInstallations(garden *Cluster) ports.Installations { return installations{garden} }

type installations struct{ *Cluster }

// storedInstallation is one with what it refers to. What does not exist has no UID.
type storedInstallation struct {
	installation gardenv1beta1.ControllerInstallation
	registration gardenv1beta1.ControllerRegistration
	deployment   gardenv1.ControllerDeployment
	seed         gardenv1beta1.Seed
}

func (c *Cluster) storedInstallation(ctx context.Context, name string, fresh ports.Freshness) (*storedInstallation, error) {
	s := &storedInstallation{}
	if err := c.get(ctx, fresh, client.ObjectKey{Name: name}, &s.installation); err != nil {
		return s, err
	}
	spec := s.installation.Spec
	return s, errors.Join(
		c.get(ctx, fresh, client.ObjectKey{Name: spec.RegistrationRef.Name}, &s.registration),
		c.get(ctx, ports.Cached, client.ObjectKey{Name: referredName(spec.DeploymentRef)}, &s.deployment),
		c.get(ctx, ports.Cached, client.ObjectKey{Name: referredName(spec.SeedRef)}, &s.seed),
	)
}

func (g installations) Facts(ctx context.Context, name string, fresh ports.Freshness) (installation.Facts, error) {
	s, err := g.storedInstallation(ctx, name, fresh)
	return installation.Facts{
		Installation: installationOf(&s.installation), Registration: registrationOf(&s.registration), Seed: seedOf(&s.seed), HasChart: s.deployment.Helm != nil,
	}, err
}

func blankHeld(kind object.Kind) client.Object {
	return map[object.Kind]client.Object{
		object.Seed: &gardenv1beta1.Seed{}, object.ControllerRegistration: &gardenv1beta1.ControllerRegistration{},
		object.ControllerDeployment: &gardenv1.ControllerDeployment{}, object.ControllerInstallation: &gardenv1beta1.ControllerInstallation{},
	}[kind]
}

func (g installations) Hold(ctx context.Context, ref object.Ref, fresh ports.Freshness) (installation.Hold, error) {
	held := blankHeld(ref.Kind)
	if err := g.get(ctx, fresh, client.ObjectKey(ref.Key), held); err != nil {
		return installation.Hold{}, err
	}
	hold, holders := installation.Hold{Kind: ref.Kind, Of: metaOf(held)}, installationsByRegistration
	switch ref.Kind {
	case object.ControllerDeployment:
		found, err := registrationsByDeployment.find(ctx, g.Cluster, fresh, "", ref.Key.Name)
		hold.Holders = object.Refs(object.ControllerRegistration, keysOf(found))
		return hold, err
	case object.Seed:
		holders = installationsBySeed
	}
	found, err := holders.find(ctx, g.Cluster, fresh, "", ref.Key.Name)
	hold.Holders = object.Refs(object.ControllerInstallation, keysOf(found))
	return hold, err
}

func (g installations) Apply(ctx context.Context, change installation.Change) error {
	blank := &gardenv1beta1.ControllerInstallation{}
	switch c := change.(type) {
	case installation.Protect:
		return g.protect(ctx, blankHeld(c.Kind), c.Of)
	case installation.Free:
		return g.release(ctx, blankHeld(c.Kind), c.Of)
	case installation.Put:
		return g.put(ctx, c.Installation)
	case installation.Delete:
		return asConflict(g.cached.Delete(ctx, identified(blank, c.Installation), exactly(c.Installation)))
	case installation.SetConditions:
		to := &gardenv1beta1.ControllerInstallation{Status: gardenv1beta1.ControllerInstallationStatus{Conditions: apiConditions(c.Conditions...)}}
		return g.write(ctx, edit{of: c.Installation, subresource: "status", from: blank, to: to})
	case installation.RevokeAccess:
		return client.IgnoreNotFound(g.live.Delete(ctx, gardenAccount(c.Installation)))
	}
	return fmt.Errorf("unknown change %T", change)
}
