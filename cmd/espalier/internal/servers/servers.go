// Package servers is the one place that links etcd, kube-apiserver and
// kube-controller-manager. The binary runs them as children of itself.
package servers

import (
	"fmt"
	"io"
	"os"

	"github.com/espalier-project/espalier/adapters/controlplane/process"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/cli"
	basecompatibility "k8s.io/component-base/compatibility"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"

	_ "time/tzdata" // CronJobs name time zones, also on hosts without a database of them.
)

// Run runs one component with its flags, and returns its exit code. The process
// ends as soon as standard input does: the parent holds the other end.
func Run(component shoot.Component, flags []string) int {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // An error means the same as the end.
		os.Exit(1)
	}()
	if os.Getenv(process.Thrifty) != "" {
		go giveMemoryBack()
	}
	switch component {
	case shoot.Etcd:
		etcdmain.Main(append([]string{string(component)}, flags...))
		return 0
	case shoot.APIServer:
		return runKubernetes(apiserver.NewAPIServerCommand, flags)
	case shoot.ControllerManager:
		return runKubernetes(controllermanager.NewControllerManagerCommand, flags)
	}
	fmt.Fprintf(os.Stderr, "there is no component %q\n", component)
	return 2
}

func runKubernetes(newCommand func() *cobra.Command, flags []string) int {
	registry := compatibility.DefaultComponentGlobalsRegistry
	registry.Reset()
	release := released{compatibility.DefaultBuildEffectiveVersion()}
	if err := registry.Register(basecompatibility.DefaultKubeComponent, release, feature.DefaultMutableFeatureGate); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	command := newCommand()
	command.SetArgs(flags)
	return cli.Run(command)
}

// released reports the embedded release. Kubernetes learns its own from linker
// flags, which `go install` cannot pass, and `kubectl version` fails on the placeholder.
type released struct {
	basecompatibility.MutableEffectiveVersion
}

func (r released) Info() *version.Info {
	info := r.MutableEffectiveVersion.Info()
	info.GitVersion, info.GitCommit = "v"+controlplane.KubernetesVersion, ""
	return info
}
