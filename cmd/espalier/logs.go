package main

import (
	"fmt"
	"strconv"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/shoot"
)

type logsFlags struct {
	reportFlags
	component string
	follow    bool
}

func newLogsCommand() *cobra.Command {
	var f logsFlags
	cmd := &cobra.Command{
		Use:     "logs NAMESPACE/SHOOT",
		Short:   "Print a log of a Shoot's control plane",
		Long:    "Print a log of a Shoot's control plane, or its audit log.\n" + shootHelp,
		Example: "  espalier logs shoot/demo -n garden-dev -c kube-controller-manager -f",
		Args:    needsTarget,
		RunE:    f.run,

		ValidArgsFunction: f.completeShoot,
	}
	names := []string{"audit"}
	for _, component := range shoot.AllComponents() {
		names = append(names, string(component))
	}
	cmd.Flags().StringVarP(&f.component, "component", "c", string(shoot.APIServer),
		fmt.Sprintf("`NAME` of the log: one of %v", names))
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on with new lines")
	complete := cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("component", complete))
	f.addConnectionTo(cmd, namespaceOfShoot)
	return cmd
}

func (f *logsFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	target, err := f.connectAndLocate(ctx, args, parseShoot)
	if err != nil {
		return err
	}
	garden, err := corev1client.NewForConfig(f.garden)
	if err != nil {
		return err
	}
	log, err := garden.RESTClient().Get().AbsPath("apis", gardenv1beta1.SchemeGroupVersion.String()).
		Namespace(target.Key.Namespace).Resource("shoots").Name(target.Key.Name).SubResource("log").
		Param("component", f.component).Param("follow", strconv.FormatBool(f.follow)).Stream(ctx)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no %s, or the garden's API is not Espalier's", target)
	}
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // It was only read.
	err = screen.CopyLog(cmd.OutOrStdout(), log)
	if f.follow && ctx.Err() != nil { // Ctrl-C is how following ends.
		return nil
	}
	return err
}
