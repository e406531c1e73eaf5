package servers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/espalier-project/espalier/domain/tenant"
)

const egressDialTimeout = 10 * time.Second

// addEgressFlags adds --egress-socket, which serves a proxy that refuses private addresses. An
// EgressSelectorConfiguration then sends kube-apiserver's calls to webhooks, APIServices and kubelets through it.
func addEgressFlags(flags *pflag.FlagSet) (start func() error) {
	networks := tenant.Networks{Limited: true}
	socket := flags.String("egress-socket", "", "`PATH` at which to serve a proxy for this server's own calls")
	flags.StringVar(&networks.Exceptions, "egress-exceptions", "", "private `NETWORKS` that the proxy allows")
	return func() error {
		if *socket == "" {
			return nil
		}
		return startEgressProxy(*socket, networks)
	}
}

// startEgressProxy serves until the process ends.
func startEgressProxy(socket string, networks tenant.Networks) error {
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	go http.Serve(listener, egressProxy{networks}) //nolint:errcheck // The listener is never closed.
	return nil
}

// egressProxy answers HTTP CONNECT.
type egressProxy struct{ networks tenant.Networks }

// check sees each address that a name resolves to, just before it is dialled.
func (p egressProxy) check(_, address string, _ syscall.RawConn) error {
	return p.networks.CheckDial(address)
}

func (p egressProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), egressDialTimeout)
	defer cancel()
	target, dialErr := (&net.Dialer{Control: p.check}).DialContext(ctx, "tcp", r.URL.Host)
	if dialErr == nil {
		defer target.Close() //nolint:errcheck // Nothing is buffered.
	}
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close() //nolint:errcheck // Nothing is buffered.
	if dialErr != nil {
		// kube-apiserver shows its user the status line, and nothing else of the answer.
		_, _ = fmt.Fprintf(caller, "HTTP/1.1 502 %q\r\nContent-Length: 0\r\n\r\n", dialErr)
		return
	}
	if _, err := io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(target, buffered) // An error means the same as the end.
		_ = target.Close()
	}()
	_, _ = io.Copy(caller, target)
}
