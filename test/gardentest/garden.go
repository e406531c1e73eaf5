// Package gardentest gives a Go test a real garden, and Shoots with real control planes.
// It needs no Docker, no cloud and no set-up.
//
// A garden is `espalier up` in a temporary directory, so this package links none of the servers.
// It runs the espalier in PATH. Without one, it builds the version that your module requires,
// and keeps it in the user's cache directory. That takes minutes, once; mind `go test -timeout`.
//
// Gardens share nothing, so tests may be parallel.
// A garden stops, and its data goes, even if the test process is killed.
package gardentest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Garden is a running garden, with Seed and CloudProfile "local".
type Garden struct {
	// Config, Client and the file Kubeconfig are its admin's. Client knows the kinds of Kubernetes and Gardener.
	Config     *rest.Config
	Client     client.Client
	Kubeconfig string
	MetricsURL string
	// Unready has a line for each thing that was not ready when the start ended, such as a stuck or hibernated Shoot.
	Unready []string

	binary, dir string
	stop        func() error
}

// Option changes how a garden is started.
type Option struct{ flags []string }

// Simulate answers extension objects of these types, such as "aws" or "all", in place of a provider.
func Simulate(types ...string) Option { return Flags("--simulate=" + strings.Join(types, ",")) }

// Apply applies a file. The start waits until its Projects and Shoots are ready, or stuck: see Garden.Unready.
func Apply(file string) Option { return Flags("--apply=" + file) }

// Flags passes flags to `espalier up`, such as "--controllers=*,-project".
func Flags(flags ...string) Option { return Option{flags} }

// Start returns a garden for one test. If the test fails, its output has the garden's status and log.
func Start(t testing.TB, options ...Option) *Garden {
	t.Helper()
	g, err := Launch(t.Context(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := g.Stop(); err != nil {
			t.Error(err)
		}
	})
	return g.Use(t)
}

// Launch returns a garden for a suite, which calls Stop at its end. The context bounds only the start.
func Launch(ctx context.Context, options ...Option) (*Garden, error) {
	binary, err := find(ctx)
	if err != nil {
		return nil, fmt.Errorf("gardentest: there is no espalier in PATH, and building it failed: %w", err)
	}
	command := exec.Command(binary, "up", "--port=0", "--until-stdin-closes")
	for _, option := range options {
		command.Args = append(command.Args, option.flags...)
	}
	g := &Garden{binary: binary}
	if err := g.start(ctx, command); err != nil {
		return nil, fmt.Errorf("gardentest: %s: %w", binary, err)
	}
	return g, nil
}

func (g *Garden) start(ctx context.Context, command *exec.Cmd) error {
	var progress bytes.Buffer
	command.Stderr = &progress
	lifeline, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if err := cmp.Or(inErr, outErr, command.Start()); err != nil {
		return err
	}
	g.stop = sync.OnceValue(func() error {
		_ = lifeline.Close() // A cancelled start has closed it already.
		if err := command.Wait(); err != nil {
			return fmt.Errorf("%w:\n%s", err, &progress)
		}
		return nil
	})
	defer context.AfterFunc(ctx, func() { _ = lifeline.Close() })()
	var ready struct {
		Kubeconfig, Metrics, Dir string
		Unready                  []string
	}
	if err := json.NewDecoder(out).Decode(&ready); err != nil {
		return cmp.Or(g.stop(), context.Cause(ctx), err)
	}
	g.Kubeconfig, g.MetricsURL, g.dir = ready.Kubeconfig, ready.Metrics, ready.Dir
	g.Unready = ready.Unready
	text, err := os.ReadFile(g.Kubeconfig)
	if err == nil {
		g.Config, g.Client, err = connect(text)
	}
	if err != nil {
		return errors.Join(err, g.stop())
	}
	return nil
}

func connect(kubeconfig []byte) (*rest.Config, client.Client, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, nil, err
	}
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, gardenv1beta1.AddToScheme, gardenv1.AddToScheme,
		securityv1alpha1.AddToScheme, authenticationv1alpha1.AddToScheme, extensionsv1alpha1.AddToScheme,
		resourcesv1alpha1.AddToScheme,
	)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	return config, c, err
}

// Stop returns once the garden, its Shoots and its data are gone.
func (g *Garden) Stop() error { return g.stop() }

// Use returns the garden, and adds its status and the end of its log to the test's output if the test fails.
func (g *Garden) Use(t testing.TB) *Garden {
	t.Cleanup(func() {
		if t.Failed() {
			const lines = 40
			log, _ := os.ReadFile(filepath.Join(g.dir, "logs", "espalier.log")) // The status says if the garden is gone.
			all := slices.Collect(bytes.Lines(log))
			t.Logf("The garden's status:\n%s\nThe end of its log:\n%s", g.ask("status"),
				bytes.Join(all[max(0, len(all)-lines):], nil))
		}
	})
	return g
}

// ask returns what a command of espalier prints, even if the command fails.
func (g *Garden) ask(args ...string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, _ := exec.CommandContext(ctx, g.binary, append(args, "--kubeconfig="+g.Kubeconfig)...).CombinedOutput()
	return out
}
