//go:build !linux

package machines

import (
	"errors"
	"io"
	"net"
	"os/exec"
)

// findRequirements fails on any system but Linux, so these are never called.

func connectTo(*exec.Cmd) (control, connections *net.UnixConn, err error) {
	return nil, nil, errors.ErrUnsupported
}

func launch(*exec.Cmd, requirements) (io.Closer, error) { return nil, errors.ErrUnsupported }

func hintFor(string) string { return "" }
