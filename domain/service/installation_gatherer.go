package service

import (
	"context"
	"errors"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// GatherDemand returns what installation.Plan reads about one Seed, for the controller and for reports alike.
// Live facts of a Seed that sites serves also say which installations are busy, because their condition
// Required may lag behind the Seed. Cached facts, or those without sites, come from the garden alone.
func GatherDemand(
	ctx context.Context,
	installations ports.Installations,
	sites ports.Sites,
	name seed.Name,
	fresh ports.Freshness,
) (installation.Demand, error) {
	demand, err := installations.Demand(ctx, name, fresh)
	if err != nil || fresh != ports.Live || sites == nil {
		return demand, err
	}
	site, served := sites.Site(name)
	if !served {
		return demand, nil
	}
	busy, err := busyInstallations(ctx, site, demand)
	demand.Busy = append(demand.Busy, busy...)
	return demand, err
}

// busyInstallations names those that are not marked as required, although the Seed may hold objects for them.
func busyInstallations(ctx context.Context, site ports.Site, demand installation.Demand) ([]string, error) {
	var busy []string
	for _, i := range demand.Installations {
		if i.Condition(extension.Required).Status == object.True {
			continue
		}
		isItsRegistration := func(r extension.Registration) bool { return r.Key.Name == i.Registration }
		facts := installation.Facts{Registration: object.First(demand.Registrations, isItsRegistration)}
		facts, err := GatherUsage(ctx, site, facts, ports.Live)
		if err != nil {
			return nil, err
		}
		if !facts.Unused() {
			busy = append(busy, i.Key.Name)
		}
	}
	return busy, nil
}

// GatherUsage returns an installation's facts with their Usage: whether the site holds objects of each kind and type
// that the registration serves. The controllers and reports alike call it before they ask installation.DecideRequired.
func GatherUsage(
	ctx context.Context,
	site ports.Site,
	facts installation.Facts,
	fresh ports.Freshness,
) (installation.Facts, error) {
	facts.Usage = map[extension.Resource]extension.Usage{}
	for _, resource := range facts.Registration.Resources {
		usage, err := site.ExtensionObjects.Usage(ctx, resource, fresh)
		if err != nil {
			return facts, err
		}
		facts.Usage[resource] = usage
	}
	return facts, nil
}

// seedGatherer adds to an installation's facts some that only its Seed has.
type seedGatherer func(context.Context, ports.Site, installation.Facts, ports.Freshness) (installation.Facts, error)

// gatherRelease adds what is installed on the Seed. A failure to read that is itself a fact, which the rules report.
func gatherRelease(
	ctx context.Context,
	site ports.Site,
	facts installation.Facts,
	fresh ports.Freshness,
) (installation.Facts, error) {
	facts.Release, facts.ReleaseErr = site.Releases.Release(ctx, facts.Installation, fresh)
	return facts, ctx.Err()
}

// gatherForRemoval adds the release and the usage of an installation that is being deleted. It always
// reads them live, because no watch would wake the installer when a cache has caught up.
func gatherForRemoval(
	ctx context.Context,
	site ports.Site,
	facts installation.Facts,
	_ ports.Freshness,
) (installation.Facts, error) {
	if !facts.Installation.Terminating {
		return facts, nil
	}
	facts, releaseErr := gatherRelease(ctx, site, facts, ports.Live)
	facts, usageErr := GatherUsage(ctx, site, facts, ports.Live)
	return facts, errors.Join(releaseErr, usageErr)
}
