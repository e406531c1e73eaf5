package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports are kept across restarts, so they come from below the range that Linux
// and macOS hand to outgoing connections.
const (
	firstPort = 12000
	lastPort  = 32000
)

// Listen opens a port on loopback.
func Listen(port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
}

func checkFree(port int) error {
	listener, err := Listen(port)
	if err != nil {
		return err
	}
	return listener.Close()
}

// freePort returns a port that nothing listens on and that is not reserved.
func freePort(reserved map[int]bool) (int, error) {
	const ports = lastPort - firstPort
	start := rand.IntN(ports)
	for i := range ports {
		if port := firstPort + (start+i)%ports; !reserved[port] && checkFree(port) == nil {
			return port, nil
		}
	}
	return 0, errors.New("no port is free on 127.0.0.1")
}
