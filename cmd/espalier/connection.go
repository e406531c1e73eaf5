package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/app"
)

// connectionFlags choose a garden as kubectl chooses a cluster.
type connectionFlags struct {
	kubeconfig, context string
	// orLocal lets a user without any kubeconfig reach the garden of a plain `espalier up`.
	orLocal bool
}

func (f *connectionFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "`FILE` with the garden's kubeconfig (default: $KUBECONFIG, then ~/.kube/config)")
	cmd.Flags().StringVar(&f.context, "context", "", "`NAME` of the kubeconfig's context to use")
}

func (f *connectionFlags) connect(ctx context.Context) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = f.kubeconfig, false
	if f.orLocal && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" && defaultDir() != "" {
		rules.Precedence = append(rules.Precedence, filepath.Join(defaultDir(), "kubeconfig"))
	}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names a cluster; point KUBECONFIG or --kubeconfig at a garden's, or start one with `espalier up`")
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig (%w); point KUBECONFIG or --kubeconfig at a garden's", err)
	}
	config.UserAgent = app.UserAgent()
	return config, k8s.CheckGarden(ctx, config)
}
