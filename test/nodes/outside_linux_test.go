package nodes

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"k8s.io/client-go/util/cert"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// The tests give these addresses to the loopback interface of their own network, and serve them there.
const (
	outsideAddress   = "198.51.100.7"
	linkLocalAddress = "169.254.7.7"

	localRegistry = "127.0.0.1:5000"
	// Every address of the host answers on this port.
	greetingPort = "8080"
)

// serveOutside plays the internet: a name server, a web server, and a Docker Hub that has nginx. The same registry
// answers without TLS on the loopback address.
func serveOutside(t *testing.T, nginx imagev1.Image) {
	loopback := harness.Must(netlink.LinkByName("lo"))(t)
	for _, address := range []string{outsideAddress, linkLocalAddress} {
		require.NoError(t, netlink.AddrReplace(loopback, harness.Must(netlink.ParseAddr(address+"/32"))(t)))
	}
	serveNames(t)
	greet := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "hello from outside") }
	serve(t, harness.Must(net.Listen("tcp", ":"+greetingPort))(t), http.HandlerFunc(greet))

	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	serve(t, harness.Must(net.Listen("tcp", localRegistry))(t), images)
	require.NoError(t, remote.Write(name.MustParseReference(localRegistry+"/library/nginx"), nginx))

	chain, key, err := cert.GenerateSelfSignedCertKey("registry-1.docker.io", nil, nil)
	require.NoError(t, err)
	trusted := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(trusted, "ca-certificates.crt"), chain, 0o644))
	mountOver(t, "/etc/ssl/certs", trusted)
	config := &tls.Config{Certificates: []tls.Certificate{harness.Must(tls.X509KeyPair(chain, key))(t)}}
	serve(t, harness.Must(tls.Listen("tcp", outsideAddress+":443", config))(t), images)
}

func serve(t *testing.T, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler}
	go server.Serve(listener) //nolint:errcheck // It returns only when closed.
	t.Cleanup(func() { require.NoError(t, server.Close()) })
}

// serveNames answers with the outside's address for every name.
func serveNames(t *testing.T) {
	answer := func(w dns.ResponseWriter, request *dns.Msg) {
		reply := new(dns.Msg).SetReply(request)
		if question := request.Question[0]; question.Qtype == dns.TypeA {
			header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
			reply.Answer = []dns.RR{&dns.A{Hdr: header, A: net.ParseIP(outsideAddress)}}
		}
		_ = w.WriteMsg(reply) // The client asks again.
	}
	conn := harness.Must(net.ListenPacket("udp", "127.0.0.1:53"))(t)
	go dns.ActivateAndServe(nil, conn, dns.HandlerFunc(answer)) //nolint:errcheck // It returns only when closed.
	t.Cleanup(func() { require.NoError(t, conn.Close()) })
	mountOver(t, "/etc/resolv.conf", harness.WriteFile(t, "nameserver 127.0.0.1\n"))
}

// mountOver hides a file or folder from the tests, and from what they start. No other process sees that.
func mountOver(t *testing.T, target, source string) {
	require.NoError(t, os.Chmod(source, 0o755))
	require.NoError(t, syscall.Mount(source, target, "", syscall.MS_BIND, ""), target)
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(target, syscall.MNT_DETACH)) })
}
