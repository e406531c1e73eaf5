// Package servers is the one place that links the programs of a control plane.
// The binary runs them as children of itself.
package servers

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/server/v3/etcdmain"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/cli"
	basecompatibility "k8s.io/component-base/compatibility"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"
	konnectivity "sigs.k8s.io/apiserver-network-proxy/cmd/server/app"
	konnectivityoptions "sigs.k8s.io/apiserver-network-proxy/cmd/server/app/options"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/shoot"

	_ "time/tzdata" // CronJobs name time zones, also on hosts without a database of them.
)

// program runs a server with its flags, and returns its exit code.
type program func(flags []string) int

// programs has one for each of shoot.AllComponents.
var programs = map[shoot.Component]program{
	shoot.Etcd:              runEtcd,
	shoot.APIServer:         kubernetes(newAPIServerCommand),
	shoot.ControllerManager: kubernetes(newControllerManagerCommand),
	shoot.Scheduler:         kubernetes(func() *cobra.Command { return scheduler.NewSchedulerCommand() }),
	shoot.Tunnel:            runTunnel,
}

// Run runs one component with its flags, and returns its exit code. The process
// ends as soon as standard input does: the parent holds the other end.
func Run(component shoot.Component, flags []string) int {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error means the same as the end.
		os.Exit(1)
	}()
	if os.Getenv(process.Thrifty) != "" {
		go releaseUnusedMemory()
	}
	run, known := programs[component]
	if !known {
		fmt.Fprintf(os.Stderr, "there is no component %q\n", component)
		return 2
	}
	return run(flags)
}

func runEtcd(flags []string) int {
	etcdmain.Main(append([]string{string(shoot.Etcd)}, flags...))
	return 0
}

func runTunnel(flags []string) int {
	options := konnectivityoptions.NewProxyRunOptions()
	command := konnectivity.NewProxyCommand(&konnectivity.Proxy{}, options)
	command.Flags().AddFlagSet(options.Flags())
	command.SetArgs(flags)
	return cli.Run(command)
}

func kubernetes(newCommand func() *cobra.Command) program {
	return func(flags []string) int { return runKubernetes(newCommand, flags) }
}

func runKubernetes(newCommand func() *cobra.Command, flags []string) int {
	registry := compatibility.DefaultComponentGlobalsRegistry
	registry.Reset()
	release := &reportedVersion{MutableEffectiveVersion: compatibility.DefaultBuildEffectiveVersion()}
	err := registry.Register(basecompatibility.DefaultKubeComponent, release, feature.DefaultMutableFeatureGate)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	command := newCommand()
	command.Flags().Func("reported-version", "`VERSION` to report, such as 1.35.2", func(text string) (err error) {
		release.chosen, err = utilversion.ParseSemantic(text)
		return err
	})
	command.SetArgs(flags)
	return cli.Run(command)
}

// reportedVersion makes /version answer with the release that the server emulates, because Helm and kubectl ignore
// emulation. It also supplies the embedded release's own version, which Kubernetes takes from linker flags that
// `go install` cannot pass.
type reportedVersion struct {
	basecompatibility.MutableEffectiveVersion
	// chosen is nil unless the flag is given.
	chosen *utilversion.Version
}

func (r *reportedVersion) Info() *version.Info {
	release := utilversion.MustParseSemantic(controlplane.KubernetesVersion)
	if emulated := r.EmulationVersion(); emulated.Minor() != release.Minor() {
		release = emulated.WithPatch(0)
	}
	release = cmp.Or(r.chosen, release)
	info := r.MutableEffectiveVersion.Info()
	info.Major, info.Minor = fmt.Sprint(release.Major()), fmt.Sprint(release.Minor())
	info.GitVersion, info.GitCommit = "v"+release.String(), ""
	return info
}
