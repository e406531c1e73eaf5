package supervisor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/espalier-project/espalier/adapters/machines/internal/gateway"
	"github.com/espalier-project/espalier/adapters/machines/internal/links"
	"github.com/espalier-project/espalier/domain/machine"
)

// router is a network namespace with a link to each machine, and one to the gateway.
type router struct {
	ranges    machine.Ranges
	namespace *os.File
}

// onOwnThread calls a function on a thread that ends with it, because no thread can return to the host's network.
func onOwnThread(call func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- call()
	}()
	return <-result
}

// inside calls a function in the router's namespace. The processes that it starts are born there.
func (r *router) inside(call func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(r.namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("entering the router's namespace: %w", err)
		}
		return call()
	})
}

// newRouter also returns the socket through which the gateway sends and receives.
func newRouter(ranges machine.Ranges) (r *router, packetSocket int, err error) {
	r = &router{ranges: ranges}
	err = onOwnThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		r.namespace, err = os.Open("/proc/thread-self/ns/net")
		if err != nil {
			return err
		}
		if err := links.BecomeRouter(); err != nil {
			return err
		}
		packetSocket, err = r.linkGateway()
		return err
	})
	return r, packetSocket, err
}

func (r *router) linkGateway() (packetSocket int, err error) {
	const near, far = "uplink", "gateway"
	if err := netlink.LinkAdd(&netlink.Veth{LinkAttrs: named(near), PeerName: far}); err != nil {
		return 0, err
	}
	farEnd, err := netlink.LinkByName(far)
	if err != nil {
		return 0, err
	}
	// Linux must not answer at that end, where the gateway does with a hardware address of its own.
	if err := errors.Join(netlink.LinkSetARPOff(farEnd), netlink.LinkSetUp(farEnd)); err != nil {
		return 0, err
	}
	everywhere := netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	if err := links.Connect(near, r.ranges.Router(), r.ranges.Gateway(), everywhere); err != nil {
		return 0, err
	}
	if err := links.Pin(near, r.ranges.Gateway(), gateway.MAC); err != nil {
		return 0, err
	}
	packetSocket, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	const bufferSize = 4 << 20 // Linux grants as much of it as the host allows.
	allProtocols := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	return packetSocket, errors.Join(
		unix.SetsockoptInt(packetSocket, unix.SOL_SOCKET, unix.SO_RCVBUF, bufferSize),
		unix.SetsockoptInt(packetSocket, unix.SOL_SOCKET, unix.SO_SNDBUF, bufferSize),
		unix.Bind(packetSocket, &unix.SockaddrLinklayer{Protocol: allProtocols, Ifindex: farEnd.Attrs().Index}),
	)
}

func named(name string) netlink.LinkAttrs {
	attributes := netlink.NewLinkAttrs()
	attributes.Name = name
	return attributes
}

func linkOf(m machine.Machine) string { return fmt.Sprintf("machine%d", m.Slot) }

// attach gives a machine's first process its interface.
func (r *router) attach(m machine.Machine, pid int) error {
	return r.inside(func() error {
		// Linux takes its time to remove the link of the slot's last machine.
		if old, err := netlink.LinkByName(linkOf(m)); err == nil {
			_ = netlink.LinkDel(old) // It may just have gone.
		}
		pair := &netlink.Veth{LinkAttrs: named(linkOf(m)), PeerName: links.OfMachine, PeerNamespace: netlink.NsPid(pid)}
		if err := netlink.LinkAdd(pair); err != nil {
			return err
		}
		return links.Connect(linkOf(m), r.ranges.Router(), r.ranges.AddressOf(m), r.ranges.PodsOf(m))
	})
}
