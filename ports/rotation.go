package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/shoot"
)

// KeyRotator is optional for a ControlPlanes. Without it, no Shoot's credentials can be rotated.
type KeyRotator interface {
	// RotateKeys takes a running control plane's keys to a stage, unless they have reached it. It returns what it waits
	// for, or "" once every component is ready with those keys.
	RotateKeys(context.Context, shoot.ControlPlaneID, rotation.Change) (waitingFor string, err error)
}

// ShootSecrets is optional for a ShootClusters. Without it, only the CAs of a Shoot can be rotated.
type ShootSecrets interface {
	// RewriteSecrets stores a part of the cluster's Secrets again, which the key with the ID then encrypts. It returns
	// true once none is left.
	RewriteSecrets(context.Context, shoot.Access, rotation.ID) (done bool, err error)
	// RenewTokenSecrets has the cluster replace each token in a ServiceAccount's Secret that it no longer accepts.
	RenewTokenSecrets(context.Context, shoot.Access) error
}
