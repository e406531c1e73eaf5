package chart

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/test/internal/gobuild"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/kube"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// `espalier up` runs everything as the cluster's admin. These tests find the rights that the chart's roles lack.

func TestTheEndToEndTestsPassUnderTheChartsAccounts(t *testing.T) {
	onCluster(t, kube.Options{}, func(k *kube.Kube) {
		var config map[string]json.RawMessage
		require.NoError(t, yaml.Unmarshal([]byte(harness.QuotaConfig), &config))
		configJSON := harness.Must(json.Marshal(config))(t)
		values := fmt.Sprintf("garden: {replicas: 1, config: %s}\nseed: {replicas: 1, installExtensions: true}", configJSON)
		installRelease(t, k.Cluster, "espalier", values, longLease("garden"), longLease("seed")).Succeeds(t)
		k.AwaitSeed(t, "local", gardenv1beta1.ConditionTrue)
		applyFiles(t, k.Cluster, cloudProfile, harness.Quickstart)
		k.AwaitHealthy(t, harness.DemoShoot())

		t.Run("e2e", func(t *testing.T) { runPackage(t, k, "e2e", "TestTheExampleExtensionDeploysItsBundleToAShoot") })
		t.Run("a Shoot runs in pods", func(t *testing.T) { shootRunsInPods(t, k.Cluster) })
		k.AssertNothingRefused(t, "espalier")
	})
}

func TestTheContractsHoldOnTheChartsAPIServer(t *testing.T) {
	onCluster(t, kube.Options{}, func(k *kube.Kube) {
		installRelease(t, k.Cluster, "espalier", "{garden: {enabled: false}, seed: {enabled: false}}").Succeeds(t)
		k.ApplyAll(t, install.Seed()) // The contracts of the Seed's ports need its kinds.
		applyFiles(t, k.Cluster, cloudProfile)

		runPackage(t, k, "contract", "TestShootsPort/real")
		k.AssertNothingRefused(t, "espalier")
	})
}

// runPackage runs those tests of a package under test/ that take a shared garden, on the chart's.
func runPackage(t *testing.T, k *kube.Kube, name, mustPass string) {
	dir := filepath.Join(harness.Root, "test", name)
	binary := filepath.Join(t.TempDir(), name+".test")
	harness.Must(gobuild.Go(t.Context(), nil, "test", "-c", "-vet=off", gobuild.NoSymbols, "-o", binary, dir))(t)
	command := exec.CommandContext(t.Context(), binary, "-test.v", "-test.timeout=20m")
	command.Dir = dir
	// Some tests of the suite long take a shared garden too. The tests of the other suites do not.
	command.Env = append(os.Environ(), harness.ChartKubeconfig+"="+k.Kubeconfig, suite.Variable+"="+string(suite.Long))
	harness.RunTests(t, command, mustPass)
}
