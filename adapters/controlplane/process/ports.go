package process

import (
	"errors"
	"maps"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
)

// Ports are kept across restarts, so they come from below the range that Linux
// and macOS hand to outgoing connections.
const (
	firstPort = 12000
	lastPort  = 32000
)

func address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// claim keeps other Espaliers on this machine from picking a port before its component
// listens. The UDP port of the same number serves as the lock, and is never read.
func claim(port int) bool {
	lock, err := net.ListenPacket("udp", address(port))
	if err == nil {
		time.AfterFunc(2*time.Minute, func() { _ = lock.Close() })
	}
	return err == nil
}

func checkFree(port int) error {
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

// awaitFree allows for a dying child, which gives up the directory's lock a
// moment before its port.
func awaitFree(port int) error {
	const tries = 40
	return retry.OnError(wait.Backoff{Steps: tries, Duration: lockTimeout / tries},
		func(err error) bool { return errors.Is(err, syscall.EADDRINUSE) },
		func() error { return checkFree(port) })
}

// freePort returns a port that nothing listens on and that is not reserved.
func freePort(reserved map[int]bool) (int, error) {
	const ports = lastPort - firstPort
	start := rand.IntN(ports)
	for i := range ports {
		port := firstPort + (start+i)%ports
		if !reserved[port] && checkFree(port) == nil && claim(port) {
			return port, nil
		}
	}
	return 0, errors.New("no port is free on 127.0.0.1")
}

// portAllocator has the ports of a directory's control planes, running or not.
type portAllocator struct {
	mu sync.Mutex
	// reserved is nil until a port is first needed.
	reserved map[int]bool
}

type portsByName = map[components.PortName]int

// isFixed is true for a port that users or nodes have been told.
func isFixed(component components.Component, name components.PortName) bool {
	return component.ServesAPI || name == component.Pod.PortForNodes
}

// withPorts returns the ports that the spec's components need, and those named in more. A control plane that runs
// nothing needs only its fixed ones. For one that is stopped, any other is replaced if another program has taken it.
func (d *Directory) withPorts(
	spec desired.Spec, have portsByName, stopped bool, more ...components.PortName,
) (portsByName, error) {
	allocator := &d.ports
	allocator.mu.Lock()
	defer allocator.mu.Unlock()
	ports := portsByName{}
	maps.Copy(ports, have)
	var missing []components.PortName
	for _, component := range spec.Plane("").Components() {
		for _, name := range component.PortNames() {
			switch fixed := isFixed(component, name); {
			case !fixed && !spec.RunsEtcd():
				delete(ports, name)
			case ports[name] == 0, !fixed && stopped && checkFree(ports[name]) != nil:
				missing = append(missing, name)
			}
		}
	}
	for _, name := range more {
		if ports[name] == 0 || checkFree(ports[name]) != nil {
			missing = append(missing, name)
		}
	}
	for _, name := range missing {
		if err := allocator.load(d); err != nil {
			return nil, err
		}
		allocator.reserve(have)
		port, err := freePort(allocator.reserved)
		if err != nil {
			return nil, err
		}
		ports[name] = port
		allocator.reserved[port] = true
	}
	return ports, nil
}

// load reads each record once, however many control planes need ports.
func (a *portAllocator) load(d *Directory) error {
	if a.reserved != nil {
		return nil
	}
	dirs, err := d.shootDirs()
	if err != nil {
		return err
	}
	a.reserved = map[int]bool{}
	for _, dir := range append(dirs, d.join(gardenDir)) {
		r, _ := readRecord(dir) // A damaged record is reported when its control plane is restored.
		a.reserve(r.Ports)
	}
	return nil
}

func (a *portAllocator) reserve(ports portsByName) {
	for _, port := range ports {
		a.reserved[port] = true
	}
}

// keep reserves the ports of a control plane that has appeared since the records were read.
func (a *portAllocator) keep(ports portsByName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reserved != nil {
		a.reserve(ports)
	}
}

// releaseDropped frees the ports that a control plane no longer has.
func (a *portAllocator) releaseDropped(before, after portsByName) {
	dropped := maps.Clone(before)
	maps.DeleteFunc(dropped, func(name components.PortName, port int) bool { return after[name] == port })
	a.release(dropped)
}

// release frees the ports of a control plane that is gone, or was never made.
func (a *portAllocator) release(ports portsByName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, port := range ports {
		delete(a.reserved, port)
	}
}

// takePort reserves a port, unless another control plane or program has it.
func (d *Directory) takePort(port int) bool {
	allocator := &d.ports
	allocator.mu.Lock()
	defer allocator.mu.Unlock()
	if allocator.load(d) != nil || allocator.reserved[port] || checkFree(port) != nil {
		return false
	}
	allocator.reserved[port] = true
	return true
}
