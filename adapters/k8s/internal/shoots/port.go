// Package shoots is the Kubernetes side of the Shoot objects in the garden. port.go gathers the facts of domain/shoot,
// changes.go applies its changes, maintenance.go does both for its versions, and each file named *controller.go has
// a controller's watches. A Shoot's objects on its Seed are in package shootobjects, and its own cluster in package
// shootclusters.
package shoots

import (
	"context"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/projects"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// BySeed finds Shoots by the name of their Seed. Those that are not scheduled are under "", and one that moves is under
// both its Seeds.
var BySeed = kube.Index[*gardenv1beta1.Shoot]{
	Name:  "shoots-by-seed",
	Blank: &gardenv1beta1.Shoot{},
	List:  &gardenv1beta1.ShootList{},
	Values: func(s *gardenv1beta1.Shoot) []string {
		on, destination := convert.Whereabouts(s)
		if destination != "" {
			return []string{string(on), string(destination)}
		}
		return []string{string(on)}
	},
}

// New returns the Shoots port of a garden.
func New(garden *kube.Cluster) ports.Shoots { return port{garden} }

type port struct{ garden *kube.Cluster }

func (p port) Shoot(ctx context.Context, key object.Key) (shoot.Shoot, error) {
	stored := &gardenv1beta1.Shoot{}
	err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(key), stored)
	return FromAPI(stored), err
}

func (p port) OnSeed(ctx context.Context, name seed.Name) ([]shoot.Shoot, error) {
	found, err := BySeed.Find(ctx, p.garden, ports.Cached, string(name))
	isElsewhere := func(s shoot.Shoot) bool { return s.Seed != name }
	return slices.DeleteFunc(convert.Each(found, FromAPI), isElsewhere), err
}

// Facts heeds the freshness for the Shoot, the Seed that was made of it, and the Shoots on that Seed. The Project, the
// profile and the catalog always come from the cache: they decide whether an operation starts, which can be undone.
func (p port) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (shoot.Facts, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := p.garden.Get(ctx, fresh, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return shoot.Facts{}, err
	}
	facts := shoot.Facts{Shoot: FromAPI(stored)}
	owner, err := projects.OfNamespace(ctx, p.garden, key.Namespace)
	if err != nil {
		return facts, err
	}
	facts.Project = owner.Key.Name
	if facts.MissingProfile, err = p.missingProfile(ctx, stored); err != nil {
		return facts, err
	}
	if facts.Catalog, err = catalogs.New(p.garden).Catalog(ctx, facts.Shoot.Seed); err != nil {
		return facts, err
	}
	if facts.Hosting, err = p.hosting(ctx, facts.Shoot, fresh); err != nil {
		return facts, err
	}
	if err := p.readSettingsFiles(ctx, stored, &facts); err != nil {
		return facts, err
	}
	if stored.Status.ClusterIdentity == nil {
		facts.GardenIdentity, err = p.garden.Identity(ctx)
	}
	return facts, err
}

// hosting returns the Seed that has been made of a Shoot, if any, and the Shoots on that Seed.
func (p port) hosting(ctx context.Context, s shoot.Shoot, fresh ports.Freshness) (shoot.Hosting, error) {
	if s.Key.Namespace != constants.GardenNamespace {
		return shoot.Hosting{}, nil
	}
	own := &gardenv1beta1.Seed{}
	err := p.garden.Get(ctx, fresh, client.ObjectKey{Name: s.Key.Name}, own)
	if err != nil || seeds.FromAPI(own).Owner != s.UID {
		return shoot.Hosting{}, err
	}
	hosted, err := BySeed.Find(ctx, p.garden, fresh, s.Key.Name)
	return shoot.Hosting{Seed: convert.Meta(own), Guests: convert.Keys(hosted)}, err
}
