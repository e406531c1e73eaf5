package servers

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/flagz"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/shoot"
)

// newAPIServerCommand assembles kube-apiserver from Kubernetes' parts. Its own command has no place to give it a
// socket, or to see who calls it.
func newAPIServerCommand() *cobra.Command {
	settings := options.NewServerRunOptions()
	command := &cobra.Command{Use: string(shoot.APIServer), Args: cobra.NoArgs, SilenceUsage: true}
	groups := settings.Flags()
	globalflag.AddGlobalFlags(groups.FlagSet("global"), command.Name(), logs.SkipLoggingConfigurationFlags())
	settings.Flagz = flagz.NamedFlagSetsReader{FlagSets: groups}
	for _, group := range groups.FlagSets {
		command.Flags().AddFlagSet(group)
	}
	startEgress := addEgressFlags(command.Flags())
	registry := settings.GenericServerRunOptions.ComponentGlobalsRegistry
	command.PersistentPreRunE = func(*cobra.Command, []string) error { return registry.Set() }
	command.RunE = func(*cobra.Command, []string) error {
		rest.SetDefaultWarningHandler(rest.NoWarnings{}) // It would log the warnings that it gives itself.
		if err := cmp.Or(logsapi.ValidateAndApply(settings.Logs, feature.DefaultFeatureGate), startEgress()); err != nil {
			return err
		}
		feature.DefaultMutableFeatureGate.AddMetrics()
		registry.AddMetrics()
		return runAPIServer(genericapiserver.SetupSignalContext(), settings)
	}
	return command
}

func runAPIServer(ctx context.Context, settings *options.ServerRunOptions) (err error) {
	if settings.SecureServing.Listener, err = inheritedSocket(); err != nil {
		return err
	}
	isWoken := settings.SecureServing.Listener != nil
	completed, err := settings.Complete(ctx)
	if err != nil {
		return err
	}
	if err := utilerrors.NewAggregate(completed.Validate()); err != nil {
		return err
	}
	if completed.InformerName, err = cache.NewInformerName(string(shoot.APIServer)); err != nil {
		return err
	}
	config, err := apiserver.NewConfig(completed)
	if err != nil {
		return err
	}
	// Every request enters through the aggregator.
	entrance := &config.Aggregator.GenericConfig.Config
	if path := os.Getenv(process.LastUseEnv); path != "" {
		use := startUseRecorder(ctx, path)
		entrance.Authentication.Authenticator = use.watching(entrance.Authentication.Authenticator)
	}
	if isWoken {
		entrance.Authentication.Authenticator = holdingUntil(readiness(ctx, entrance), entrance.Authentication.Authenticator)
	}
	return serveAPI(ctx, config)
}

func serveAPI(ctx context.Context, config *apiserver.Config) error {
	completed, err := config.Complete()
	if err != nil {
		return err
	}
	chain, err := apiserver.CreateServerChain(completed)
	if err != nil {
		return err
	}
	prepared, err := chain.PrepareRun()
	if err != nil {
		return err
	}
	return prepared.Run(ctx)
}
