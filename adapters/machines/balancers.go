package machines

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
)

// A connection is offered to this many backends at most.
const backendsToTry = 8

// balancers listen for one cluster. This process does so, and not the supervisor, because only it may be root and so
// be able to take a port such as 80.
type balancers struct {
	supervisor *net.UnixConn

	mu        sync.Mutex
	closed    bool
	wanted    []machine.Balancer
	listeners map[netip.AddrPort]*net.TCPListener
}

func (b *balancers) current() []machine.Balancer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.wanted
}

func (b *balancers) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replace(nil)
	b.closed = true
}

func (b *balancers) set(wanted []machine.Balancer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.replace(wanted)
	}
}

// replace keeps the listeners that it already has, so that a change of backends refuses no connection.
func (b *balancers) replace(wanted []machine.Balancer) {
	old := b.listeners
	b.wanted, b.listeners = slices.Clone(wanted), map[netip.AddrPort]*net.TCPListener{}
	for i, balancer := range b.wanted {
		listener := old[balancer.Address]
		delete(old, balancer.Address)
		if listener == nil {
			listener = b.listen(balancer)
		}
		if listener != nil {
			b.listeners[balancer.Address] = listener
			b.wanted[i].Listening = listener.Addr().(*net.TCPAddr).AddrPort().Port()
		}
	}
	for _, listener := range old {
		_ = listener.Close() // Its connections go on.
	}
}

// listen returns nil if the port cannot be had, which the Service's status then says.
func (b *balancers) listen(balancer machine.Balancer) *net.TCPListener {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(balancer.Address))
	if errors.Is(err, fs.ErrPermission) && balancer.Fallback != 0 {
		fallback := netip.AddrPortFrom(balancer.Address.Addr(), balancer.Fallback)
		listener, err = net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(fallback))
	}
	if err != nil {
		return nil
	}
	go b.accept(listener, balancer.Address)
	return listener
}

func (b *balancers) accept(listener *net.TCPListener, address netip.AddrPort) {
	for {
		conn, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // The process is out of file descriptors for now.
			time.Sleep(100 * time.Millisecond)
		default:
			// If this fails, the client sees its connection close.
			_, _ = b.handOver(conn, b.backendsOf(address)), conn.Close()
		}
	}
}

// backendsOf returns those to try for one connection. All clients are on this host, so sticky ones share one order.
func (b *balancers) backendsOf(address netip.AddrPort) protocol.Backends {
	for _, balancer := range b.current() {
		if balancer.Address != address {
			continue
		}
		backends := slices.Clone(balancer.Backends)
		if !balancer.Sticky {
			rand.Shuffle(len(backends), func(i, j int) { backends[i], backends[j] = backends[j], backends[i] })
		}
		return backends[:min(len(backends), backendsToTry)]
	}
	return nil
}

func (b *balancers) handOver(conn *net.TCPConn, backends protocol.Backends) error {
	text, err := json.Marshal(backends)
	if err != nil {
		return err
	}
	socket, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = socket.Control(func(fd uintptr) {
		_, _, sendErr = b.supervisor.WriteMsgUnix(text, syscall.UnixRights(int(fd)), nil)
	})
	return errors.Join(err, sendErr)
}
