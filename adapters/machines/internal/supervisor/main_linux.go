// Package supervisor is the first process of one cluster's machines. It has user, mount and PID namespaces of its own,
// so everything below it ends when it does. It stays in the host's network, to which it is the gateway.
//
//   - main_linux.go: how it leaves the host's user and files behind.
//   - calls_linux.go: what package machines can ask of it.
//   - router_linux.go: the network namespace that joins the machines.
//   - services_linux.go: the DNS server and the tunnel's agent, which run in that namespace.
//   - machines_linux.go: starting and ending machines.
package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/espalier-project/espalier/adapters/machines/internal/programs"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/adapters/machines/internal/rootfs"
	"github.com/espalier-project/espalier/domain/machine"
)

const dataDir = "/data"

// Main returns when standard input ends.
func Main(args []string) error {
	if len(args) != 2 || args[0] != protocol.Version {
		return errors.New("espalier and espalier-node are of different releases; install both with `go install ./cmd/...`")
	}
	var files protocol.HostFiles
	if err := json.Unmarshal([]byte(args[1]), &files); err != nil {
		return err
	}
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return err
	}
	if err := isolate(files); err != nil {
		return err
	}
	control, controlErr := inherited(protocol.ControlFD)
	connections, connectionsErr := inherited(protocol.ConnectionsFD)
	if err := errors.Join(controlErr, connectionsErr); err != nil {
		return err
	}
	s := &Supervisor{machines: map[machine.Name]*running{}, programs: programs.NewSet(announceChange)}
	server := rpc.NewServer()
	if err := server.Register(s); err != nil {
		return err
	}
	go server.ServeCodec(jsonrpc.NewServerCodec(control))
	go s.serveConnections(connections)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func announceChange() { fmt.Println() }

// inherited closes the descriptor itself, which every child would otherwise get.
func inherited(fd uintptr) (*net.UnixConn, error) {
	file := os.NewFile(fd, "socket")
	defer file.Close() //nolint:errcheck // The connection has a copy.
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// isolate opens what it needs while it still is the host's user, and then becomes the root of its namespace, who owns
// nothing on the host.
func isolate(files protocol.HostFiles) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	root, err := rootfs.Open(append(rootfs.System(),
		rootfs.Bind{Source: self, Target: rootfs.Self},
		rootfs.Bind{Source: self, Target: rootfs.BinDir + "/containerd-shim-runc-v2"},
		rootfs.Bind{Source: self, Target: rootfs.BinDir + "/pause"},
		rootfs.Bind{Source: files.Runc, Target: rootfs.BinDir + "/runc"},
		rootfs.Bind{Source: files.NFT, Target: rootfs.BinDir + "/nft"},
		rootfs.Bind{Source: files.CNI, Target: rootfs.CNIDir},
		rootfs.Bind{Source: files.Images, Target: rootfs.ImagesDir},
		rootfs.Bind{Source: ".", Target: dataDir, Writable: true},
		// Linux lets a machine mount a sysfs of its own only while another is in sight.
		rootfs.Bind{Source: "/sys", Target: "/sys", Writable: true},
		rootfs.Bind{Source: "/sys/fs/cgroup", Target: "/sys/fs/cgroup"},
	))
	if err != nil {
		return err
	}
	if err := becomeRoot(); err != nil {
		return fmt.Errorf("becoming the namespace's root: %w", err)
	}
	err = root.Enter([]rootfs.Mount{
		{Type: "proc", Target: "/proc"}, {Type: "tmpfs", Target: "/run"}, {Type: "tmpfs", Target: "/tmp"},
	})
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll("/etc", 0o755), os.Symlink(hostsFile, "/etc/hosts")); err != nil {
		return err
	}
	// Machines have a user namespace below this one, from where they cannot undo this.
	return unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func becomeRoot() error {
	syscall.Umask(0o022)
	return errors.Join(
		syscall.Setgroups(nil),
		syscall.Setresgid(0, 0, 0),
		syscall.Setresuid(0, 0, 0),
		// The change of user has taken this away, and with it the right to map the IDs of a child.
		unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0),
	)
}
