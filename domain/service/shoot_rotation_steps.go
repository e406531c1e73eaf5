package service

import (
	"context"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

func cannotRotate() shoot.Outcome {
	return shoot.Outcome{Err: shoot.Misconfigured("the Seed cannot rotate these credentials")}
}

// rotateKeys takes the keys to the current step's stage. The garden issues kubeconfigs from the new CAs only once
// every API server has them.
func (s steps) rotateKeys(ctx context.Context) shoot.Outcome {
	rotator, able := s.site.ControlPlanes.(ports.KeyRotator)
	if !able {
		return cannotRotate()
	}
	waitingFor, err := rotator.RotateKeys(ctx, s.facts.Shoot.ControlPlaneID(), s.current.Rotates)
	switch {
	case err != nil:
		return shoot.Outcome{Err: err}
	case waitingFor != "":
		return shoot.AwaitRotation(waitingFor)
	}
	return withControlPlane(steps.publishCAs)(s, ctx)
}

func (s steps) rewriteSecrets(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	secrets, able := s.clusters.(ports.ShootSecrets)
	if !able {
		return cannotRotate()
	}
	done, err := secrets.RewriteSecrets(ctx, plane.Access, s.current.Rotates.EncryptionKey)
	if done || err != nil {
		return shoot.Outcome{Err: err}
	}
	waiting := shoot.AwaitRotation("some are left")
	waiting.Poll = object.AtOnce
	return waiting
}

func (s steps) dropOldCredentials(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	secrets, able := s.clusters.(ports.ShootSecrets)
	if !able && s.facts.Shoot.Status.Rotation.Change(rotation.Retire).IsEmpty() {
		return shoot.Outcome{} // Another program has completed the rotation.
	}
	if !able {
		return cannotRotate()
	}
	return shoot.Outcome{Err: secrets.DropOldCredentials(ctx, plane.Access, s.current.Rotates)}
}
