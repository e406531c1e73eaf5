package node

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Isolate has a command start as root of new user, mount and network namespaces. It can reach nothing outside them.
func Isolate(command *exec.Cmd) {
	command.SysProcAttr = asUser(0)
	command.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNS | syscall.CLONE_NEWNET
}

func asUser(id int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}},
	}
}

// Prepare is the first thing that an isolated process calls. It makes all of 10.0.0.0/8
// local, sends DNS queries to the node, and puts a file system in memory over a directory.
func Prepare(dir string) error {
	privateErr := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	if err := errors.Join(privateErr, unix.Mount("tmpfs", dir, "tmpfs", 0, "")); err != nil {
		return err
	}
	resolver := filepath.Join(dir, "resolv.conf")
	if err := os.WriteFile(resolver, []byte("nameserver 127.0.0.1\n"), 0o644); err != nil {
		return err
	}
	return errors.Join(bind(resolver, "/etc/resolv.conf"), raiseLoopback())
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket) //nolint:errcheck // Nothing was sent.
	device, err := unix.NewIfreq("lo")
	alias, aliasErr := unix.NewIfreq("lo:1")
	if err := errors.Join(err, aliasErr); err != nil {
		return err
	}
	device.SetUint16(unix.IFF_UP)
	// The address brings the mask of its class, and on loopback its whole network is local.
	return errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, device),
		alias.SetInet4Addr([]byte{10, 0, 0, 1}),
		unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias),
	)
}

func bind(source, target string) error {
	return os.NewSyscallError("mounting "+source, unix.Mount(source, target, "", unix.MS_BIND, ""))
}

// startAs gives a command a host name of its own.
func startAs(hostname string, command *exec.Cmd) error {
	// The thread is the process's parent, which must outlive it, and is not used for anything else.
	runtime.LockOSThread()
	if err := errors.Join(unix.Unshare(unix.CLONE_NEWUTS), unix.Sethostname([]byte(hostname))); err != nil {
		return err
	}
	return command.Start()
}
