package upstream

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/cli"
	"k8s.io/component-base/featuregate"
	proxy "k8s.io/kubernetes/cmd/kube-proxy/app"
	kubelet "k8s.io/kubernetes/cmd/kubelet/app"
	"k8s.io/kubernetes/cmd/kubelet/app/options"
	"k8s.io/kubernetes/pkg/kubelet/certificate/bootstrap"

	_ "unsafe" // For go:linkname.
)

// reportedVersion is what Kubernetes' programs say that they are. Upstream sets it with linker flags, which
// `go install` cannot pass, and its setter refuses any other version than the linked one.
//
//go:linkname reportedVersion k8s.io/component-base/version.dynamicGitVersion
var reportedVersion atomic.Value

// withoutResize switches off the resizing of running pods, whose feature gate is locked. A kubelet without cgroups
// crashes on a resize. If it does not offer one, the API server refuses the request and says why.
type withoutResize struct{ featuregate.FeatureGate }

func (g withoutResize) Enabled(name featuregate.Feature) bool {
	return !strings.HasPrefix(string(name), "InPlacePod") && g.FeatureGate.Enabled(name)
}

func runKubelet(args []string) error {
	feature.DefaultFeatureGate = withoutResize{feature.DefaultFeatureGate}
	if err := getCertificate(args[1:]); err != nil {
		return fmt.Errorf("getting the node's certificate: %w", err)
	}
	return runAs(args, func() *cobra.Command { return kubelet.NewKubeletCommand(context.Background()) })
}

// getCertificate does the TLS bootstrap before the kubelet starts. A kubelet that does it by itself drops its watches
// once it has the certificate. For some seconds it then sees its Node without capacity, and fails the pods that arrive.
func getCertificate(args []string) error {
	files, flags := options.NewKubeletFlags(), pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	files.AddFlags(flags)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	if err := flags.Parse(args); err != nil {
		return err
	}
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	return bootstrap.LoadClientCert(context.Background(),
		files.KubeConfig, files.BootstrapKubeconfig, files.CertDirectory, types.NodeName(name))
}

func runKubeProxy(args []string) error { return runAs(args, proxy.NewProxyCommand) }

// runAs takes a version and then the flags. The program reports that version, and has the feature gates of its minor.
// Neither program has a flag for this, as the API server does.
func runAs(args []string, newCommand func() *cobra.Command) error {
	wanted, err := version.ParseSemantic(args[0])
	if err != nil {
		return err
	}
	minor := version.MajorMinor(wanted.Major(), wanted.Minor())
	if err := feature.DefaultMutableFeatureGate.SetEmulationVersion(minor); err != nil {
		return fmt.Errorf("running as Kubernetes %s: %w", minor, err)
	}
	reportedVersion.Store("v" + wanted.String())
	command := newCommand()
	command.SetArgs(args[1:])
	return cli.RunNoErrOutput(command)
}
