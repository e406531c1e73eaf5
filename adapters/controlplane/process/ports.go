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

	"github.com/espalier-project/espalier/domain/shoot"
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
	return retry.OnError(wait.Backoff{Steps: tries, Duration: lockPatience / tries},
		func(err error) bool { return errors.Is(err, syscall.EADDRINUSE) },
		func() error { return checkFree(port) })
}

// freePort returns a port that nothing listens on and that is not reserved.
func freePort(reserved map[int]bool) (int, error) {
	const ports = lastPort - firstPort
	start := rand.IntN(ports)
	for i := range ports {
		if port := firstPort + (start+i)%ports; !reserved[port] && checkFree(port) == nil && claim(port) {
			return port, nil
		}
	}
	return 0, errors.New("no port is free on 127.0.0.1")
}

// portBook has the ports of a directory's control planes, running or not.
type portBook struct {
	mu sync.Mutex
	// reserved is nil until a port is first needed.
	reserved map[int]bool
}

// withPorts returns a port for each component. One that only the control plane itself
// uses is replaced if it has been taken; the API server's is in kubeconfigs.
func (d *Directory) withPorts(have map[shoot.Component]int) (map[shoot.Component]int, error) {
	book := &d.ports
	book.mu.Lock()
	defer book.mu.Unlock()
	ports := map[shoot.Component]int{}
	maps.Copy(ports, have)
	for _, component := range shoot.Components() {
		if port := ports[component]; port != 0 && (component == shoot.APIServer || checkFree(port) == nil) {
			continue
		}
		if err := book.load(d); err != nil {
			return nil, err
		}
		book.reserve(have)
		port, err := freePort(book.reserved)
		if err != nil {
			return nil, err
		}
		ports[component], book.reserved[port] = port, true
	}
	return ports, nil
}

// load reads each record once, however many control planes need ports.
func (b *portBook) load(d *Directory) error {
	if b.reserved != nil {
		return nil
	}
	dirs, err := d.shootDirs()
	if err != nil {
		return err
	}
	b.reserved = map[int]bool{}
	for _, dir := range append(dirs, d.join(gardenDir)) {
		r, _ := readRecord(dir) // A damaged record is reported when its control plane is restored.
		b.reserve(r.Ports)
	}
	return nil
}

func (b *portBook) reserve(ports map[shoot.Component]int) {
	for _, port := range ports {
		b.reserved[port] = true
	}
}

// keep reserves the ports of a control plane that has appeared since the records were read.
func (b *portBook) keep(ports map[shoot.Component]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reserved != nil {
		b.reserve(ports)
	}
}

// release is for the ports of a control plane that is gone, or was never made.
func (b *portBook) release(ports map[shoot.Component]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, port := range ports {
		delete(b.reserved, port)
	}
}
