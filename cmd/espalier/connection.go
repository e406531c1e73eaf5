package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "",
		"`FILE` with the garden's kubeconfig (default: $KUBECONFIG, then ~/.kube/config)")
	cmd.Flags().StringVar(&f.context, "context", "", "`NAME` of the kubeconfig's context to use")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context", f.completeContext))
}

// addLocalTo is addTo for a command that also finds the garden of `espalier up` by its directory.
func (f *connectionFlags) addLocalTo(cmd *cobra.Command) {
	f.orLocal = true
	f.addTo(cmd)
	cmd.Flags().Func("dir", "`DIR` of a garden that 'espalier up' runs, in place of --kubeconfig", func(dir string) error {
		if dir == "" {
			return errors.New("it is empty")
		}
		f.kubeconfig = filepath.Join(dir, "kubeconfig")
		_, err := os.Stat(f.kubeconfig)
		if errors.Is(err, os.ErrNotExist) {
			return errors.New("no garden has been started there")
		}
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("dir", "kubeconfig")
	cobra.CheckErr(cmd.MarkFlagDirname("dir"))
}

func (f *connectionFlags) completeContext(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	raw, _ := f.load().RawConfig() // Without a kubeconfig, there is nothing to offer.
	return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (f *connectionFlags) load() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing = f.kubeconfig, false
	if f.orLocal && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" && defaultDir() != "" {
		rules.Precedence = append(rules.Precedence, filepath.Join(defaultDir(), "kubeconfig"))
	}
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// namespace is empty if the context names none.
func (f *connectionFlags) namespace() string {
	raw, _ := f.load().RawConfig() // connect reports a bad one.
	return ptr.Deref(raw.Contexts[cmp.Or(f.context, raw.CurrentContext)], clientcmdapi.Context{}).Namespace
}

// kubectl returns the first words of a kubectl command that reaches the same cluster.
func (f *connectionFlags) kubectl() []string {
	command := []string{"kubectl"}
	if f.kubeconfig != "" {
		command = append(command, "--kubeconfig="+f.kubeconfig)
	}
	if f.context != "" {
		command = append(command, "--context="+f.context)
	}
	return command
}

func (f *connectionFlags) connect(ctx context.Context) (*rest.Config, error) {
	config, err := f.load().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names a cluster; " +
			"point KUBECONFIG or --kubeconfig at a garden's, or start one with `espalier up`")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig (%w); point KUBECONFIG or --kubeconfig at a garden's", err)
	}
	config.UserAgent = app.UserAgent()
	return config, k8s.CheckGarden(ctx, config)
}

// connectPatiently waits for a garden whose API server is starting. In a pod, an exit would make the kubelet delay
// every later restart. The wait ends before the chart's liveness probe gives up.
func (f *connectionFlags) connectPatiently(ctx context.Context, log *slog.Logger) (config *rest.Config, err error) {
	const patience, pause = 30 * time.Second, 500 * time.Millisecond
	var once sync.Once
	// If the wait runs out, err has the cause.
	_ = wait.PollUntilContextTimeout(ctx, pause, patience, true, func(context.Context) (done bool, _ error) {
		config, err = f.connect(ctx)
		if !apierrors.IsServiceUnavailable(err) {
			return true, nil
		}
		once.Do(func() { log.Info("Waiting for the garden's API server", "cause", err) })
		return false, nil
	})
	return config, err
}

func newGardenClient(garden *rest.Config) (client.Client, error) {
	return client.New(garden, client.Options{Scheme: k8s.NewScheme()})
}
