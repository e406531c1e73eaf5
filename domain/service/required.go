package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Required tells each installation on our Seeds whether objects still need it.
type Required struct {
	Installations ports.Installations
	Sites         ports.Sites
	Events        ports.Events
	Clock         ports.Clock
}

// Reconcile makes one pass over a ControllerInstallation.
func (s *Required) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := decide(
		func(fresh ports.Freshness) (extension.Facts, error) { return s.gather(ctx, key.Name, fresh) },
		func(f extension.Facts) extension.Decision {
			if _, served := s.Sites.Site(f.Installation.Seed); !served {
				return object.Because[extension.SetRequired](object.NotOurs, "The installation is not on a Seed of ours.")
			}
			return extension.DecideRequired(f, s.Clock.Now())
		})
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}

func (s *Required) gather(ctx context.Context, name string, fresh ports.Freshness) (extension.Facts, error) {
	facts, err := s.Installations.Facts(ctx, name, fresh)
	site, served := s.Sites.Site(facts.Installation.Seed)
	if err != nil || !served {
		return facts, err
	}
	facts.Usage = map[extension.Resource]extension.Usage{}
	for _, resource := range facts.Registration.Resources {
		if facts.Usage[resource], err = site.ExtensionObjects.Usage(ctx, resource, fresh); err != nil {
			return facts, err
		}
	}
	return facts, nil
}
