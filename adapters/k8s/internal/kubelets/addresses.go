package kubelets

import (
	"context"
	"fmt"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
)

// addresses gives pods their IP addresses from their Node's podCIDR. The pods' statuses say which are taken.
type addresses struct {
	mu sync.Mutex
	// unrecorded has, by Node, the addresses that the cache may not show yet.
	unrecorded map[string]map[types.UID]string
}

func addressOf(n *corev1.Node) string {
	isInternal := func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP }
	return object.First(n.Status.Addresses, isInternal).Address
}

func (a *addresses) assign(ctx context.Context, cached client.Reader, p *corev1.Pod, n *corev1.Node) (string, error) {
	if p.Spec.HostNetwork {
		return addressOf(n), nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	neighbours, err := kube.List[*corev1.Pod](ctx, cached, &corev1.PodList{},
		client.MatchingFields{kube.NodeNameField: n.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return "", err
	}
	taken, unrecorded := map[string]bool{}, map[types.UID]string{}
	for _, other := range neighbours {
		address := other.Status.PodIP
		if promised := a.unrecorded[n.Name][other.UID]; address == "" && promised != "" {
			address, unrecorded[other.UID] = promised, promised
		}
		if !kube.HasEnded(other) {
			taken[address] = true
		}
	}
	if a.unrecorded == nil {
		a.unrecorded = map[string]map[types.UID]string{}
	}
	a.unrecorded[n.Name] = unrecorded
	if unrecorded[p.UID] == "" {
		unrecorded[p.UID], err = firstFree(n.Spec.PodCIDR, taken)
	}
	return unrecorded[p.UID], err
}

// firstFree leaves out the range's first and last address.
func firstFree(cidr string, taken map[string]bool) (string, error) {
	within, err := netip.ParsePrefix(cidr)
	if err != nil {
		return "", err
	}
	for address := within.Addr().Next(); within.Contains(address.Next()); address = address.Next() {
		if !taken[address.String()] {
			return address.String(), nil
		}
	}
	return "", fmt.Errorf("no address is left in %s", cidr)
}

func (a *addresses) forget(node string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.unrecorded, node)
}
