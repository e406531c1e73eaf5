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

// cleanAndGrantAccess prepares a cluster for its extensions' last work. Their kubeconfigs are renewed first,
// since the cleaning waits for them. Their rights come last, since a user's policy or webhook could refuse those.
func (s steps) cleanAndGrantAccess(ctx context.Context, access shoot.Access) (left string, err error) {
	// A namespace on the Seed that takes no kubeconfig any more must not hold the deletion up.
	err = s.site.ShootObjects.ShareAccess(ctx, s.facts.Shoot.Status.TechnicalID, access)
	if err != nil && !errors.Is(err, sharing.ErrGone) {
		return "", err
	}
	left, err = s.clusters.Clean(ctx, access)
	if err != nil {
		return "", err
	}
	err = s.clusters.GrantAccess(ctx, access)
	if left != "" { // A policy that has just been deleted may still refuse.
		return left, nil
	}
	return "", err
}
