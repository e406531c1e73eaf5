package machines

import (
	"context"
	"maps"
	"net"
	"slices"

	"github.com/miekg/dns"

	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
)

// The gateway's ports for the host's services count up from these. They lie below those of API servers.
const (
	firstNameServerPort = 5300
	firstRegistryPort   = 5400
)

func (h *Host) configOf(network machine.Network) protocol.Config {
	config := protocol.Config{Network: network, Services: map[uint16]string{}, Registries: map[string]uint16{}}
	for i, server := range nameServers() {
		port := uint16(firstNameServerPort + i)
		config.Services[port] = net.JoinHostPort(server, "53")
		config.NameServers = append(config.NameServers, port)
	}
	for i, name := range slices.Sorted(maps.Keys(h.options.Registries)) {
		port := uint16(firstRegistryPort + i)
		config.Services[port] = h.options.Registries[name]
		config.Registries[name] = port
	}
	return config
}

// nameServers returns the host's. Without any, it is the host itself, as for the C library.
func nameServers() []string {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil || len(config.Servers) == 0 {
		return []string{"127.0.0.1"}
	}
	return config.Servers
}

// followNameServers keeps DNS working on a host that moves between networks.
func (h *Host) followNameServers(ctx context.Context, c *cluster) error {
	config := h.configOf(c.network)
	if c.network == (machine.Network{}) || maps.Equal(config.Services, c.services) {
		return nil
	}
	return c.configure(ctx, config)
}
