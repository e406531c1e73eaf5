package service

import (
	"context"

	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// shareSecrets copies to the Seed what the Shoot's extensions need from the garden.
func (s steps) shareSecrets(ctx context.Context) shoot.Outcome {
	stored := s.facts.Shoot
	orders := stored.Orders(s.facts.Catalog)
	port, offered := s.site.ShootObjects.(ports.Sharing)
	if !offered {
		return shoot.Outcome{Err: s.site.ShootObjects.ShareSecrets(ctx, stored, orders)}
	}
	facts, err := port.SharingFacts(ctx, stored)
	if err != nil {
		return shoot.Outcome{Err: err}
	}
	return shoot.Outcome{Err: sharing.Decide(stored, orders, facts).CarryOut(ctx, port.Share)}
}
