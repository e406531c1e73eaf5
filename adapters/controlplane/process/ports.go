package process

import (
	"errors"
	"maps"
	"math/rand/v2"
	"net"
	"strconv"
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

// withPorts gives each component a port. One that only the control plane itself
// uses is replaced if it has been taken; the API server's is in kubeconfigs.
func (d *Directory) withPorts(r record) (record, error) {
	reserved := d.reservedPorts()
	ports := map[shoot.Component]int{}
	maps.Copy(ports, r.Ports)
	for _, port := range ports {
		reserved[port] = true
	}
	for _, component := range shoot.Components() {
		if port := ports[component]; port != 0 && (component == shoot.APIServer || checkFree(port) == nil) {
			continue
		}
		port, err := freePort(reserved)
		if err != nil {
			return r, err
		}
		ports[component], reserved[port] = port, true
	}
	r.Ports = ports
	return r, nil
}

// reservedPorts are those of the directory's control planes, running or not.
func (d *Directory) reservedPorts() map[int]bool {
	reserved := map[int]bool{}
	for _, s := range append(d.shootStores(), store(d.join(gardenDir))) {
		r, _ := s.read() // A damaged record is reported when its control plane is restored.
		for _, port := range r.Ports {
			reserved[port] = true
		}
	}
	return reserved
}
