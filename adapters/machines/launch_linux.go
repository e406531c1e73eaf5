package machines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
)

// connectTo gives a supervisor that is yet to start its two sockets, and returns their other ends.
func connectTo(command *exec.Cmd) (control, connections *net.UnixConn, err error) {
	control, err = addSocket(command, unix.SOCK_STREAM)
	if err != nil {
		return nil, nil, err
	}
	connections, err = addSocket(command, unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, nil, errors.Join(err, control.Close())
	}
	return control, connections, nil
}

func addSocket(command *exec.Cmd, kind int) (*net.UnixConn, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	command.ExtraFiles = append(command.ExtraFiles, os.NewFile(uintptr(fds[1]), "socket"))
	own := os.NewFile(uintptr(fds[0]), "socket")
	defer own.Close() //nolint:errcheck // The connection has a copy.
	conn, err := net.FileConn(own)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// launch starts a supervisor in new namespaces, and maps their IDs to subordinate ones. This process's own user is
// not among them.
func launch(command *exec.Cmd, needs requirements) (stdin io.Closer, err error) {
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		// It is not yet its namespace's root when it is executed, and would otherwise lose its capabilities there.
		AmbientCaps: []uintptr{
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_KILL, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW,
			unix.CAP_SETFCAP, unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SYS_ADMIN,
		},
		// It must have neither the terminal nor its Ctrl-C.
		Setsid: true,
	}
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	for _, file := range command.ExtraFiles {
		_ = file.Close() // The child has its own copy.
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s in a user namespace: %w%s", needs.node, err, namespacesHint)
	}
	pid := command.Process.Pid
	err = errors.Join(mapIDs(pid, "uid", needs.firstUID), mapIDs(pid, "gid", needs.firstGID))
	if err == nil {
		_, err = input.Write([]byte{0})
	}
	if err != nil {
		_, _ = command.Process.Kill(), command.Wait() // It has done nothing yet.
		return nil, err
	}
	return input, nil
}

// mapIDs takes the kind "uid" or "gid".
func mapIDs(pid int, kind string, first int64) error {
	if os.Geteuid() == 0 {
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s_map", pid, kind), fmt.Appendln(nil, 0, first, protocol.IDs), 0)
	}
	helper := "new" + kind + "map"
	args := []string{strconv.Itoa(pid), "0", strconv.FormatInt(first, 10), strconv.Itoa(protocol.IDs)}
	if output, err := exec.Command(helper, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", helper, err, bytes.TrimSpace(output))
	}
	return nil
}

const namespacesHint = "; nodes need Linux 5.12 or later with user namespaces. Allow them with " +
	"`sudo sysctl user.max_user_namespaces=15000`, " +
	"and on Ubuntu `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"

// hintFor returns the likely cure for the last line of a supervisor's output, to be appended to that line.
func hintFor(output string) string {
	for _, refusal := range []syscall.Errno{syscall.EPERM, syscall.EACCES, syscall.ENOSYS} {
		if strings.Contains(output, refusal.Error()) {
			return namespacesHint
		}
	}
	return ""
}
