// Package installations is the Kubernetes side of ControllerInstallations: which a Seed needs (demand.go), their
// charts (chart.go), and what they put into the Seed's cluster (release*.go). Each file named *_controller.go has the
// watches of a controller, such as that of the condition Required.
package installations

import (
	"context"
	"errors"
	"fmt"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// New returns the Installations port of a garden.
func New(garden *kube.Cluster) ports.Installations { return port{garden} }

type port struct{ garden *kube.Cluster }

// stored is an installation with the objects that it refers to. One that does not exist has no UID.
type stored struct {
	installation gardenv1beta1.ControllerInstallation
	registration gardenv1beta1.ControllerRegistration
	deployment   gardenv1.ControllerDeployment
	seed         gardenv1beta1.Seed
}

func (p port) read(ctx context.Context, name string, fresh ports.Freshness) (*stored, error) {
	s := &stored{}
	get := func(fresh ports.Freshness, name string, into client.Object) error {
		return p.garden.Get(ctx, fresh, client.ObjectKey{Name: name}, into)
	}
	if err := get(fresh, name, &s.installation); err != nil {
		return s, err
	}
	spec := s.installation.Spec
	return s, errors.Join(
		get(fresh, spec.RegistrationRef.Name, &s.registration),
		get(ports.Cached, convert.ReferredName(spec.DeploymentRef), &s.deployment),
		get(ports.Cached, convert.ReferredName(spec.SeedRef), &s.seed),
	)
}

func (p port) Facts(ctx context.Context, name string, fresh ports.Freshness) (installation.Facts, error) {
	s, err := p.read(ctx, name, fresh)
	return installation.Facts{
		Installation: catalogs.Installation(&s.installation),
		Registration: catalogs.Registration(&s.registration),
		Seed:         seeds.FromAPI(&s.seed),
		HasChart:     s.deployment.Helm != nil,
	}, err
}

// blankOf returns an empty object of one of the kinds whose finalizers this package keeps.
func blankOf(kind object.Kind) client.Object {
	return map[object.Kind]client.Object{
		object.Seed:                   &gardenv1beta1.Seed{},
		object.ControllerRegistration: &gardenv1beta1.ControllerRegistration{},
		object.ControllerDeployment:   &gardenv1.ControllerDeployment{},
		object.ControllerInstallation: &gardenv1beta1.ControllerInstallation{},
	}[kind]
}

// Hold returns what keeps a Seed, a ControllerRegistration or a ControllerDeployment from being deleted.
func (p port) Hold(ctx context.Context, ref object.Ref, fresh ports.Freshness) (installation.Hold, error) {
	held := blankOf(ref.Kind)
	if err := p.garden.Get(ctx, fresh, client.ObjectKey(ref.Key), held); err != nil {
		return installation.Hold{}, err
	}
	hold := installation.Hold{Kind: ref.Kind, Of: convert.Meta(held)}
	if ref.Kind == object.ControllerDeployment {
		found, err := registrationsByDeployment.Find(ctx, p.garden, fresh, ref.Key.Name)
		hold.Holders = object.Refs(object.ControllerRegistration, convert.Keys(found))
		return hold, err
	}
	index := byRegistration
	if ref.Kind == object.Seed {
		index = catalogs.InstallationsBySeed
	}
	found, err := index.Find(ctx, p.garden, fresh, ref.Key.Name)
	hold.Holders = object.Refs(object.ControllerInstallation, convert.Keys(found))
	return hold, err
}

func (p port) Apply(ctx context.Context, change installation.Change) error {
	blank := &gardenv1beta1.ControllerInstallation{}
	switch c := change.(type) {
	case installation.Protect:
		return p.garden.AddFinalizer(ctx, blankOf(c.Kind), c.Of)
	case installation.Free:
		return p.garden.RemoveFinalizer(ctx, blankOf(c.Kind), c.Of)
	case installation.Put:
		return p.put(ctx, c.Installation)
	case installation.Delete:
		return kube.DeleteAsSeen(ctx, p.garden.Cached, blank, c.Installation)
	case installation.SetConditions:
		to := &gardenv1beta1.ControllerInstallation{}
		to.Status.Conditions = convert.APIConditions(c.Conditions...)
		return p.garden.WriteStatus(ctx, kube.Edit{Of: c.Installation, From: blank, To: to})
	case installation.RevokeAccess:
		return client.IgnoreNotFound(p.garden.Live.Delete(ctx, gardenAccount(c.Installation)))
	}
	return fmt.Errorf("unknown change %T", change)
}
