// Command espalier runs a garden, or its controllers alone.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CAs of its own, and pulling charts needs them.
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/cmd/espalier/internal/servers"
	"github.com/espalier-project/espalier/domain/shoot"
)

// childCommand is how the binary starts its own children. Embedders of the process adapter rely on it too.
const childCommand = "child"

func main() {
	// A child brings its own flags and signal handling.
	if len(os.Args) > 2 && os.Args[1] == childCommand {
		os.Exit(servers.Run(shoot.Component(os.Args[2]), os.Args[3:]))
	}
	// Protobuf costs both ends less than JSON. The list is global, so it is the program's to set, and not a library's.
	kinds := runtime.NewSchemeBuilder(gardenv1beta1.AddToScheme, gardenv1.AddToScheme, securityv1alpha1.AddToScheme)
	utilruntime.Must(apiutil.AddToProtobufScheme(kinds.AddToScheme))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(exitCode(newRootCommand().ExecuteContextC(ctx)))
}

// errFindings gives exit code 1 without a message. As with `kubectl diff`, a command that can return it exits with 2
// after a failure.
var errFindings = errors.New("there are changes, or there is trouble")

func exitCode(cmd *cobra.Command, err error) int {
	interrupted := cmd.Context() != nil && cmd.Context().Err() != nil
	runsUntilSignal := slices.Contains([]string{"up", "run", "apiserver"}, cmd.Name())
	switch {
	case err == nil, interrupted && runsUntilSignal:
		return 0
	case errors.Is(err, errFindings):
		return 1
	}
	fmt.Fprintln(os.Stderr, "espalier:", screen.OneLine(err.Error()))
	if tellsFindings, _ := cmd.Flags().GetBool(exitCodeFlag); tellsFindings || cmd.Name() == planCommand {
		return 2
	}
	return 1
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "espalier",
		Short:         "Gardener's API and control loops in one binary",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newUpCommand(),
		newRunCommand(),
		newAPIServerCommand(),
		newEtcdJoinCommand(),
		newEtcdBackupCommand(),
		newEtcdRestoreCommand(),
		newEtcdReceiveCommand(),
		newKubeconfigCommand(),
		newCredentialCommand(),
		newLogsCommand(),
		newRotateGardenCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newRolloutCommand(),
		newWaitCommand(),
		newStatusCommand(),
		newExplainCommand(),
		newPlanCommand(),
		newVersionCommand(),
	)
	return root
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of Espalier and of the Kubernetes that it embeds",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			say := printer(cmd.OutOrStdout())
			say(fmt.Sprintf("espalier %s (Kubernetes v%s)", app.Version(), controlplane.KubernetesVersion))
		},
	}
}
