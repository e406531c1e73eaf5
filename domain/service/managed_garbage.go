package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// CollectGarbage deletes the Secrets and ConfigMaps on a Seed that extensions have superseded.
func (s *Managed) CollectGarbage(ctx context.Context, on seed.Name) (time.Duration, error) {
	site, served := s.Sites.Site(on)
	garbage, able := site.Managed.(ports.Garbage)
	if !served || !able {
		return 0, nil
	}
	all, err := garbage.Collectables(ctx)
	candidates := managed.Candidates(all, s.Clock.Now())
	if err != nil || len(candidates) == 0 {
		return managed.CollectionPeriod, err
	}
	referenced, err := garbage.References(ctx)
	if err != nil {
		return 0, err
	}
	var failures []error
	for _, unused := range managed.Garbage(candidates, referenced) {
		if err := garbage.Collect(ctx, unused); isFailure(err) {
			failures = append(failures, err)
		}
	}
	return managed.CollectionPeriod, errors.Join(failures...)
}
