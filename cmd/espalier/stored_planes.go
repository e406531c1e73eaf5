package main

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// startStoredControlPlanes starts those of the garden's Shoots. It warns of each that has no Shoot.
func startStoredControlPlanes(ctx context.Context, host *process.Host, garden *rest.Config, warn func(string)) {
	shoots, err := controlPlanesOf(ctx, garden)
	if err != nil { // Users' clusters must not stay down only because this list has failed.
		warn(fmt.Sprintf("starting every stored control plane, because the garden's Shoots cannot be listed: %v", err))
		host.Restore()
		return
	}
	for _, path := range host.RestoreFor(shoots) {
		warn(path + " belongs to no Shoot of this garden, and is not started; " +
			"restore the garden from a backup that has the Shoot, or remove the folder")
	}
}

func controlPlanesOf(ctx context.Context, garden *rest.Config) ([]shoot.ControlPlaneSpec, error) {
	c, err := newGardenClient(garden)
	if err != nil {
		return nil, err
	}
	shoots := &gardenv1beta1.ShootList{}
	if err := c.List(ctx, shoots); err != nil {
		return nil, err
	}
	var specs []shoot.ControlPlaneSpec
	for _, s := range shoots.Items {
		id := shoot.ControlPlaneID{
			Name:  shoot.TechnicalID(s.Status.TechnicalID),
			Shoot: object.Key(client.ObjectKeyFromObject(&s)),
			UID:   object.UID(s.UID),
		}
		inSpec, inStatus := seed.Name(ptr.Deref(s.Spec.SeedName, "")), seed.Name(ptr.Deref(s.Status.SeedName, ""))
		id.Seed, _ = shoot.Whereabouts(inSpec, inStatus, seed.Name(s.Annotations[shoot.ConfirmSeedIsOff]))
		specs = append(specs, shoot.ControlPlaneSpec{ID: id, Established: len(s.Status.AdvertisedAddresses) > 0})
	}
	return specs, nil
}
