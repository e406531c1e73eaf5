package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/adapters/machines/internal/gateway"
	"github.com/espalier-project/espalier/adapters/machines/internal/programs"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
)

// Supervisor has the methods that are called over RPC. Only State may overlap with another.
type Supervisor struct {
	programs *programs.Set
	// config and gateway are nil until Configure.
	config  atomic.Pointer[protocol.Config]
	gateway atomic.Pointer[gateway.Gateway]
	router  *router
	// services has what each program in the router's namespace was last started with.
	services map[string]service

	mu       sync.Mutex
	machines map[machine.Name]*running
}

// Configure starts the network, or gives it new credentials. The ranges cannot change.
func (s *Supervisor) Configure(config protocol.Config, _ *protocol.None) error {
	keys, before := protocol.KeysOf(config.Network), s.config.Swap(&config)
	if before != nil && keys != protocol.KeysOf(before.Network) {
		s.announceKeys(keys)
	}
	if s.router == nil {
		if err := s.startNetwork(config.Network.Ranges); err != nil {
			return err
		}
	}
	return s.startServices(config)
}

func (s *Supervisor) startNetwork(ranges machine.Ranges) error {
	r, packetSocket, err := newRouter(ranges)
	if err != nil {
		return fmt.Errorf("making the router: %w", err)
	}
	route := func(to netip.AddrPort) (string, bool) {
		config := s.config.Load()
		return config.Network.Route(to, config.Services)
	}
	g, err := gateway.New(packetSocket, ranges.Gateway(), ranges.Router(), route)
	if err != nil {
		return fmt.Errorf("making the gateway: %w", err)
	}
	s.gateway.Store(g)
	s.router, s.services = r, map[string]service{}
	return os.MkdirAll(path.Join(dataDir, protocol.VolumesDir), 0o755)
}

// State returns how the machines and the network's programs are doing.
func (s *Supervisor) State(_ protocol.None, state *protocol.State) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	state.Problem = s.programs.Problem()
	state.Processes = map[machine.Name]machine.Process{}
	for name, m := range s.machines {
		state.Processes[name] = m.Process
	}
	return nil
}

// folder keeps a name from the API from acting as a path.
func folder[Name ~string](parent string, name Name) (string, error) {
	if problems := validation.IsDNS1123Subdomain(string(name)); len(problems) > 0 {
		return "", fmt.Errorf("%q cannot name a folder: %s", name, problems[0])
	}
	return path.Join(dataDir, parent, string(name)), nil
}

// CreateFolder makes a volume's folder, in which any user may write.
func (s *Supervisor) CreateFolder(name machine.VolumeName, _ *protocol.None) error {
	dir, err := folder(protocol.VolumesDir, name)
	if err != nil {
		return err
	}
	defer unix.Umask(unix.Umask(0))
	if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// DeleteFolder deletes a volume's data.
func (s *Supervisor) DeleteFolder(name machine.VolumeName, _ *protocol.None) error {
	dir, err := folder(protocol.VolumesDir, name)
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// Wipe deletes every disk and volume, which the host's own user may not. No machine must run.
func (s *Supervisor) Wipe(protocol.None, *protocol.None) error {
	return errors.Join(
		os.RemoveAll(path.Join(dataDir, protocol.DisksDir)),
		os.RemoveAll(path.Join(dataDir, protocol.VolumesDir)),
	)
}

// serveConnections passes on each connection that a balancer has accepted.
func (s *Supervisor) serveConnections(from *net.UnixConn) {
	text, rights := make([]byte, 4096), make([]byte, unix.CmsgSpace(4))
	for {
		n, rightsLength, _, _, err := from.ReadMsgUnix(text, rights)
		if err != nil || n == 0 {
			return
		}
		if err := s.deliver(text[:n], rights[:rightsLength]); err != nil {
			fmt.Fprintln(os.Stderr, "Dropping a connection to a load balancer:", err)
		}
	}
}

func (s *Supervisor) deliver(text, rights []byte) error {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil || len(messages) != 1 {
		return errors.Join(errors.New("its socket has not arrived"), err)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 1 {
		return errors.Join(errors.New("its socket has not arrived"), err)
	}
	file := os.NewFile(uintptr(fds[0]), "connection")
	defer file.Close() //nolint:errcheck // The connection has a copy.
	var backends protocol.Backends
	if err := json.Unmarshal(text, &backends); err != nil {
		return err
	}
	conn, err := net.FileConn(file)
	if err != nil {
		return err
	}
	go s.gateway.Load().Deliver(conn.(*net.TCPConn), backends)
	return nil
}
