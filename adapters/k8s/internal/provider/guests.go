package provider

import (
	"context"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootca"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// seedPorts returns the ports of the garden's API server and of its guests' if a Shoot is a Seed, and otherwise none.
func (p provider) seedPorts(ctx context.Context, owner object.Meta) (machine.HostPorts, error) {
	hostedSeed := &gardenv1beta1.Seed{}
	if !owner.Exists() {
		return "", nil
	}
	err := p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: owner.Key.Name}, hostedSeed)
	if err != nil || seeds.FromAPI(hostedSeed).Owner != owner.UID {
		return "", err
	}
	all, err := kube.List[*gardenv1beta1.Shoot](ctx, p.garden.Cached, &gardenv1beta1.ShootList{})
	if err != nil {
		return "", err
	}
	numbers := []uint16{kubeconfig.LoopbackPort(p.garden.Runtime.GetConfig().Host)}
	for _, guest := range all {
		// A guest that is leaving needs its port until it has left.
		if ptr.Deref(guest.Spec.SeedName, "") != hostedSeed.Name && ptr.Deref(guest.Status.SeedName, "") != hostedSeed.Name {
			continue
		}
		// The address in its status may be a DNS name, without the port.
		published := &gardenv1beta1.InternalSecret{}
		key := client.ObjectKey{Namespace: guest.Namespace, Name: shootca.Name(guest.Name, shootca.Cluster)}
		if err := p.garden.Get(ctx, ports.Live, key, published); err != nil {
			return "", err
		}
		numbers = append(numbers, kubeconfig.LoopbackPort(string(published.Data[shootca.EndpointKey])))
	}
	return machine.NewHostPorts(numbers...), nil
}

// watchGuests queues the Worker of a Shoot that becomes a Seed, ends being one, or gains or loses a guest.
func (p provider) watchGuests() []kit.Watch[object.Key] {
	ofSeed := func(ctx context.Context, s *gardenv1beta1.Seed) ([]object.Key, error) {
		return p.workerOfSeed(ctx, s.Name)
	}
	ofGuest := func(ctx context.Context, s *gardenv1beta1.Shoot) ([]object.Key, error) {
		return p.workerOfSeed(ctx, ptr.Deref(s.Spec.SeedName, ""))
	}
	newAddress := func(before, after *gardenv1beta1.Shoot) bool {
		sameURL := func(a, b gardenv1beta1.ShootAdvertisedAddress) bool { return a.URL == b.URL }
		return !slices.EqualFunc(before.Status.AdvertisedAddresses, after.Status.AdvertisedAddresses, sameURL)
	}
	return []kit.Watch[object.Key]{
		kit.Map(p.garden.Cache(), &gardenv1beta1.Seed{}, ofSeed, filter.NoUpdates[*gardenv1beta1.Seed]()),
		kit.Map(p.garden.Cache(), &gardenv1beta1.Shoot{}, ofGuest, filter.Updates(newAddress)),
	}
}

// workerOfSeed returns the Worker of the Shoot from which a Seed of that name would be made.
func (p provider) workerOfSeed(ctx context.Context, seed string) ([]object.Key, error) {
	host := &gardenv1beta1.Shoot{}
	err := p.garden.Cache().Get(ctx, client.ObjectKey{Namespace: constants.GardenNamespace, Name: seed}, host)
	if err != nil || host.Status.TechnicalID == "" {
		return nil, client.IgnoreNotFound(err)
	}
	return []object.Key{{Namespace: host.Status.TechnicalID, Name: host.Name}}, nil
}
