// Package protocol is what passes between package machines, in the espalier binary, and a cluster's supervisor, in
// espalier-node. Neither stores any of it.
//
// The supervisor starts in the cluster's data folder. It waits for one byte on its standard input, which says that its
// IDs are mapped, and exits when that input ends. It writes a byte to its standard output whenever its State changes.
package protocol

import (
	"net/netip"
	"strings"

	"github.com/espalier-project/espalier/domain/machine"
)

// Version changes whenever the two binaries must be replaced together.
const Version = "3"

// The names under which espalier-node runs Espalier's own parts.
const (
	Supervisor = "espalier-network"
	Machine    = "espalier-machine"
)

// The supervisor's further file descriptors. The first carries JSON-RPC to the service "Supervisor". Each packet on the
// second is a connection that a balancer has accepted, with its Backends as JSON.
const (
	ControlFD     = 3
	ConnectionsFD = 4
)

// IDs is the number of user and group IDs that a cluster's machines have.
const IDs = 65536

// The folders in a cluster's data folder.
const (
	DisksDir   = "disks"
	VolumesDir = "volumes"
)

// HostFiles are the paths on the host of what machines get from it. They are the supervisor's argument, as JSON.
type HostFiles struct {
	Runc, NFT string
	// CNI and Images are folders.
	CNI, Images string
}

// Config is the argument of Configure.
type Config struct {
	Network machine.Network
	// Services has the host's address behind each of the gateway's ports for name servers and registries.
	Services map[uint16]string
	// NameServers are ports among them, and Registries has the port for each registry's name.
	NameServers []uint16
	Registries  map[string]uint16
}

// Boot is the argument of Boot. The supervisor adds the rest, and passes it to the machine on its standard input.
type Boot struct {
	Machine machine.Machine
	Token   string

	Ranges              machine.Ranges
	ClusterCA, ClientCA string
	Registries          map[string]uint16
}

// Keys follow Boot on a machine's standard input, whenever a rotation changes one of them.
type Keys struct {
	ClusterCA, ClientCA string
	// TokenHeader names the key that signs ServiceAccount tokens.
	TokenHeader string
}

// KeysOf returns those of a network.
func KeysOf(n machine.Network) Keys {
	header, _, _ := strings.Cut(n.DNSToken, ".")
	return Keys{ClusterCA: n.ClusterCA, ClientCA: n.ClientCA, TokenHeader: header}
}

// Progress is what a machine writes to its standard output, as one line of JSON for each change.
type Progress struct {
	Up      bool
	Problem string
}

// State is the result of State.
type State struct {
	Processes map[machine.Name]machine.Process
	Problem   string
}

// Backends are the addresses to try, in order.
type Backends []netip.AddrPort

// None is the argument or the result of a call that has none.
type None struct{}
