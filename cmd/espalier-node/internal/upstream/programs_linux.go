// Package upstream is the one place that links the kubelet, kube-proxy, containerd, CoreDNS and the tunnel's agent.
package upstream

import (
	"os"

	"github.com/coredns/caddy"
	"k8s.io/component-base/cli"
	agent "sigs.k8s.io/apiserver-network-proxy/cmd/agent/app"
	agentoptions "sigs.k8s.io/apiserver-network-proxy/cmd/agent/app/options"

	// These are the plugins that the DNS server's configuration names.
	_ "github.com/coredns/coredns/plugin/bind"
	_ "github.com/coredns/coredns/plugin/errors"
	_ "github.com/coredns/coredns/plugin/forward"
	_ "github.com/coredns/coredns/plugin/kubernetes"
	_ "github.com/coredns/coredns/plugin/rewrite"
)

// Programs returns each by its name. A program takes the arguments after that name.
func Programs() map[string]func(args []string) error {
	return map[string]func([]string) error{
		"containerd":              runContainerd,
		"containerd-shim-runc-v2": runShim,
		"pause":                   pause,
		"import-image":            importImage,
		"kubelet":                 runKubelet,
		"kube-proxy":              runKubeProxy,
		"coredns":                 runCoreDNS,
		"konnectivity-agent":      runAgent,
	}
}

// runCoreDNS takes the path of a Corefile.
func runCoreDNS(args []string) error {
	config, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	server, err := caddy.Start(caddy.CaddyfileInput{Filepath: args[0], Contents: config, ServerTypeName: "dns"})
	if err != nil {
		return err
	}
	server.Wait()
	return nil
}

func runAgent(flags []string) error {
	options := agentoptions.NewGrpcProxyAgentOptions()
	command := agent.NewAgentCommand(&agent.Agent{}, options)
	command.Flags().AddFlagSet(options.Flags())
	command.SetArgs(flags)
	return cli.RunNoErrOutput(command)
}
