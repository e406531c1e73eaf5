package supervisor

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/espalier-project/espalier/adapters/machines/internal/boot"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	hostsFile     = "/run/hosts"
	caFile        = "/run/ca.crt"
	agentCertFile = "/run/agent.crt"
	agentKeyFile  = "/run/agent.key"
	corefile      = "/run/Corefile"
	dnsKubeconfig = "/run/coredns.kubeconfig"
	dnsTokenFile  = "/run/coredns.token"
)

// dnsOverlap keeps the old DNS server answering while a new one starts. Both can listen on the one port.
const dnsOverlap = 10 * time.Second

// service is a program that runs in the router's namespace.
type service struct {
	// inputs is what it reads only when it starts.
	inputs string
	stop   context.CancelFunc
}

func (s *Supervisor) startServices(config protocol.Config) error {
	n := config.Network
	asDNS := boot.Kubeconfig(caFile, &clientcmdapi.AuthInfo{TokenFile: dnsTokenFile})
	kubeconfig, err := clientcmd.Write(asDNS)
	if err != nil {
		return err
	}
	for path, content := range map[string]string{
		// The agent checks the server's certificate against the name that it dials.
		hostsFile:     fmt.Sprintln(n.Gateway(), shoot.Tunnel, boot.APIServerName),
		caFile:        n.ClusterCA,
		agentCertFile: n.Tunnel.Cert,
		agentKeyFile:  n.Tunnel.Key,
		corefile:      dnsConfig(config),
		dnsKubeconfig: string(kubeconfig),
		dnsTokenFile:  n.DNSToken,
	} {
		if err := renameio.WriteFile(path, []byte(content), 0o600, renameio.WithTempDir("/run")); err != nil {
			return err
		}
	}
	s.keep(dnsConfig(config)+n.ClusterCA, dnsOverlap, "coredns", corefile)
	s.keep(n.Tunnel.Cert+n.ClusterCA, 0, "konnectivity-agent",
		"--proxy-server-host="+string(shoot.Tunnel),
		fmt.Sprintf("--proxy-server-port=%d", machine.TunnelPort),
		"--ca-cert="+caFile,
		"--agent-cert="+agentCertFile,
		"--agent-key="+agentKeyFile,
		"--health-server-host=127.0.0.1",
		"--sync-interval-cap=2s",
	)
	return nil
}

// keep starts a program, or replaces it if its inputs have changed. The old one stops after the overlap.
func (s *Supervisor) keep(inputs string, overlap time.Duration, name string, args ...string) {
	old, runs := s.services[name]
	if runs && old.inputs == inputs {
		return
	}
	if runs {
		time.AfterFunc(overlap, old.stop)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.services[name] = service{inputs: inputs, stop: stop}
	go func() {
		err := s.router.inside(func() error {
			s.programs.Keep(ctx, os.Stderr, name, args...)
			return nil
		})
		s.programs.Report(name, err)
	}()
}

// dnsConfig leads the name of the cluster's token issuer to its API server.
func dnsConfig(config protocol.Config) string {
	var upstreams []string
	for _, port := range config.NameServers {
		upstreams = append(upstreams, netip.AddrPortFrom(config.Network.Gateway(), port).String())
	}
	return fmt.Sprintf(`.:53 {
  bind %s
  errors
  rewrite name regex ^[^.]+\.%s\.$ kubernetes.default.svc.cluster.local. answer auto
  kubernetes cluster.local in-addr.arpa ip6.arpa {
    kubeconfig %s
    pods insecure
    fallthrough in-addr.arpa ip6.arpa
  }
  forward . %s
}
`, config.Network.Router(), regexp.QuoteMeta(shoot.InternalDomain), dnsKubeconfig, strings.Join(upstreams, " "))
}
