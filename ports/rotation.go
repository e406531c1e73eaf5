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

// ShootSecrets is optional for a ShootClusters. Without it, no rotation can be completed.
type ShootSecrets interface {
	// RewriteSecrets stores a part of the cluster's Secrets again, which the key with the ID then encrypts. It returns
	// true once none is left.
	RewriteSecrets(context.Context, shoot.Access, rotation.ID) (done bool, err error)
	// DropOldCredentials removes what the cluster stores of the credentials that the rotations have retired: old CAs
	// that its other API servers trust, bootstrap tokens, and tokens in ServiceAccounts' Secrets, which are renewed.
	DropOldCredentials(context.Context, shoot.Access, rotation.Change) error
}
