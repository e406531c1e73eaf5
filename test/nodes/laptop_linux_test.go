package nodes

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	"k8s.io/client-go/util/cert"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// The two ends of the cable between the tests' network and the laptop's.
const serverAddress, laptopAddress = "192.168.77.1", "192.168.77.2"

// laptop is a network namespace that reaches only serverAddress.
type laptop struct{ namespace string }

func newLaptop(t *testing.T) laptop {
	holder := exec.Command("sleep", "inf")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	require.NoError(t, holder.Start())
	t.Cleanup(func() { _, _ = holder.Process.Kill(), holder.Wait() })
	l := laptop{fmt.Sprintf("/proc/%d/ns/net", holder.Process.Pid)}
	cable := netlink.NewVeth(netlink.NewLinkAttrs())
	cable.Name, cable.PeerName, cable.PeerNamespace = "to-laptop", "to-server", netlink.NsPid(holder.Process.Pid)
	require.NoError(t, netlink.LinkAdd(cable))
	plugIn := func(name, address string) error {
		link, err := netlink.LinkByName(name)
		if err != nil {
			return err
		}
		own := &netlink.Addr{IPNet: &net.IPNet{IP: net.ParseIP(address), Mask: net.CIDRMask(24, 32)}}
		return errors.Join(netlink.AddrAdd(link, own), netlink.LinkSetUp(link))
	}
	require.NoError(t, plugIn(cable.Name, serverAddress))
	require.NoError(t, l.inside(func() error { return plugIn(cable.PeerName, laptopAddress) }))
	return l
}

// inside runs a function on a thread that ends with it.
func (l laptop) inside(do func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		namespace, err := os.Open(l.namespace)
		if err == nil {
			err = errors.Join(unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET), namespace.Close())
		}
		if err == nil {
			err = do()
		}
		result <- err
	}()
	return <-result
}

// dial takes an IP address.
func (l laptop) dial(_ context.Context, network, address string) (conn net.Conn, err error) {
	err = l.inside(func() error {
		conn, err = net.Dial(network, address)
		return err
	})
	return conn, err
}

// session is someone at the laptop, with a kubeconfig.
type session struct {
	laptop
	t          *testing.T
	kubeconfig string
}

// logIn gets an ID token, and puts it into a kubeconfig that has only the garden's address.
func (l laptop) logIn(t *testing.T, provider *harness.OIDC, blank, user string) session {
	roots := harness.Must(cert.NewPoolFromBytes(provider.CA))(t)
	transport := &http.Transport{DialContext: l.dial, TLSClientConfig: &tls.Config{RootCAs: roots}}
	form := url.Values{"grant_type": {"password"}, "username": {user}}
	response, err := (&http.Client{Transport: transport}).PostForm(provider.URL+"/token", form)
	require.NoError(t, err)
	var answer struct {
		Token string `json:"id_token"`
	}
	require.NoError(t, errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close()))
	s := session{laptop: l, t: t, kubeconfig: harness.WriteFile(t, blank)}
	name := strings.TrimSpace(s.kubectl("config", "current-context").Succeeds(t))
	s.kubectl("config", "set-credentials", name, "--token", answer.Token).Succeeds(t)
	return s
}

func (s session) run(program string, args ...string) *harness.Program {
	command := append([]string{"--net=" + s.namespace, program}, args...)
	p := harness.Start(s.t, []string{"KUBECONFIG=" + s.kubeconfig}, "/usr/bin/nsenter", command...)
	s.t.Cleanup(p.Kill)
	return p
}

func (s session) kubectl(args ...string) *harness.Program {
	return s.run(harness.KubectlBinary(s.t), args...)
}

func (s session) espalier(args ...string) *harness.Program {
	return s.run(harness.Binary(s.t), args...)
}

// inShoot takes the arguments of `espalier kubeconfig`.
func (s session) inShoot(args ...string) session {
	s.kubeconfig = harness.WriteFile(s.t, s.espalier(append([]string{"kubeconfig"}, args...)...).Succeeds(s.t))
	return s
}
