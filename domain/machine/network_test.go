package machine_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/machine"
)

func defaultRanges(t *testing.T) machine.Ranges {
	ranges, err := machine.ChooseRanges(machine.Request{})
	require.NoError(t, err)
	return ranges
}

func TestEachSlotHasItsAddressAndItsPods(t *testing.T) {
	ranges, m := defaultRanges(t), machine.Machine{Slot: 255}

	assert.Equal(t, "10.250.1.2", ranges.AddressOf(m).String())
	assert.Equal(t, "10.244.255.0/24", ranges.PodsOf(m).String())
}

func TestRangesThatCannotWorkAreRefusedByName(t *testing.T) {
	for request, want := range map[machine.Request]string{
		{Nodes: "169.254.0.0/16"}:   "spec.networking.nodes",
		{Nodes: "10.0.0.0/30"}:      "spec.networking.nodes",
		{Pods: "fd00::/16"}:         "spec.networking.pods",
		{Pods: "10.1.0.0/25"}:       "spec.networking.pods",
		{Services: "10.250.3.0/24"}: "services, 10.250.3.0/24, overlaps that of nodes",
	} {
		_, err := machine.ChooseRanges(request)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatANodeMayReach(t *testing.T) {
	network := machine.Network{Ranges: defaultRanges(t)}
	network.APIServer, network.Tunnel.Address = "127.0.0.1:20001", "127.0.0.1:20002"
	network.SeedPorts = machine.NewHostPorts(20004, 0)
	services := map[uint16]string{15000: "127.0.0.1:5000"}
	const refused = ""
	for to, want := range map[string]string{
		"10.250.0.2:443":      "127.0.0.1:20001",
		"10.250.0.2:8132":     "127.0.0.1:20002",
		"10.250.0.2:15000":    "127.0.0.1:5000",
		"198.51.100.7:80":     "198.51.100.7:80",
		"10.250.0.2:20004":    "127.0.0.1:20004",
		"10.250.0.2:2000":     refused,
		"10.250.0.2:0":        refused,
		"10.250.0.2:20003":    refused,
		"127.0.0.1:20001":     refused,
		"127.8.9.10:80":       refused,
		"0.0.0.0:80":          refused,
		"0.1.2.3:80":          refused,
		"169.254.7.7:80":      refused,
		"224.0.0.251:5353":    refused,
		"255.255.255.255:67":  refused,
		"10.96.0.77:80":       refused,
		"10.244.9.9:80":       refused,
		"10.250.0.9:10250":    refused,
		"[::ffff:7f00:1]:443": refused,
	} {
		target, allowed := network.Route(netip.MustParseAddrPort(to), services)
		assert.Equal(t, want, target, to)
		assert.Equal(t, want != refused, allowed, to)
	}
}
