package service

import (
	"context"

	"github.com/espalier-project/espalier/domain/shoot"
)

// shareSecrets copies to the Seed what the Shoot's extensions need from the garden.
func (s steps) shareSecrets(ctx context.Context) shoot.Outcome {
	stored := s.facts.Shoot
	return shoot.Outcome{Err: s.site.ShootObjects.ShareSecrets(ctx, stored, stored.Orders(s.facts.Catalog))}
}
