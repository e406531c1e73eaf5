package service

import (
	"context"
	"errors"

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

// cleanAndGrantAccess prepares a cluster for its extensions' last work. It cleans first,
// because a user's admission policy or webhook could refuse the access.
func (s steps) cleanAndGrantAccess(ctx context.Context, access shoot.Access) (left string, err error) {
	if left, err := s.clusters.Clean(ctx, access); left != "" || err != nil {
		return left, err
	}
	// A namespace on the Seed that takes no kubeconfig any more must not hold the deletion up.
	if err := s.grantAccess(ctx, access); !errors.Is(err, sharing.ErrGone) {
		return "", err
	}
	return "", nil
}
