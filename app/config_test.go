package app_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/app"
)

const (
	controllerManager = "apiVersion: controllermanager.config.gardener.cloud/v1alpha1\n" +
		"kind: ControllerManagerConfiguration\n"
	gardenlet = "apiVersion: gardenlet.config.gardener.cloud/v1alpha1\nkind: GardenletConfiguration\n"
)

func load(t *testing.T, text string) (app.Config, app.Loaded, error) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	config := app.DefaultConfig()
	loaded, err := config.Load(path)
	return config, loaded, err
}

func TestBothKindsLoadAndTheirUnusedKeysAreListed(t *testing.T) {
	config, loaded, err := load(t, controllerManager+`
leaderElection: {leaderElect: true}
controllers:
  project: {concurrentSyncs: 7}
  shootReference: {concurrentSyncs: 3}
  bastion: {concurrentSyncs: 1, maxLifetime: 1h}
server: {metrics: {port: 9000, bindAddress: 0.0.0.0}}
---
`+gardenlet+`
seedConfig: {metadata: {name: far}}
logLevel: debug
controllers:
  shoot: {syncPeriod: 2h, progressReportPeriod: 5s, respectSyncPeriodOverwrite: true}
  shootCare: {conditionThresholds: [{type: APIServerAvailable, duration: 1m}]}
resources: {capacity: {shoots: 3}}
`)

	require.NoError(t, err)
	assert.Equal(t, app.Loaded{
		ControllerManager: true,
		Gardenlet:         true,
		Ignored:           []string{"controllers.bastion", "controllers.shoot.progressReportPeriod"},
	}, loaded)
	assert.Equal(t, 7, config.Workers[app.ProjectController])
	assert.Equal(t, 3, config.Workers[app.ShootReferenceController])
	assert.Equal(t, 5, config.Workers[app.SecretBindingController])
	assert.Equal(t, 2*time.Hour, config.ShootSyncPeriod)
	assert.True(t, config.RespectOverrides)
	assert.Equal(t, time.Minute, config.Care.Thresholds["APIServerAvailable"])
	assert.Equal(t, 3, config.MaxControlPlanes)
	assert.True(t, config.LeaderElect)
	assert.Equal(t, "garden/gardenlet-leader-election", config.Election.Lease.String())
	assert.Equal(t, 15*time.Second, config.Election.LeaseDuration)
	assert.EqualValues(t, "far", config.Seed)
	assert.Equal(t, slog.LevelDebug, config.LogLevel)
	assert.Equal(t, []string{"127.0.0.1:2718", "0.0.0.0:9000", "127.0.0.1:2728", "127.0.0.1:2729"}, config.Addresses)
}

func TestAConfigurationAsPeopleSaveItGivesTheSameResult(t *testing.T) {
	const workers = "controllers:\n  project:\n    concurrentSyncs: 7\n"
	const seed = "seedConfig:\n  metadata:\n    name: far\n"
	const clean = controllerManager + workers + "---\n" + gardenlet + seed
	want, wantLoaded, err := load(t, clean)
	require.NoError(t, err)
	require.Equal(t, []any{7, "far"}, []any{want.Workers[app.ProjectController], string(want.Seed)})
	commented := strings.ReplaceAll(clean, "7\n", "7 # more\n\n---\n# none\n")
	asJSON := func(text string) string { return string(must(yaml.YAMLToJSON([]byte(text)))) }
	for form, text := range map[string]string{
		"CRLF with a byte-order mark":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments and empty documents": "# Ours\n---\n---\n" + commented + "---\n",
		"JSON":                         asJSON(controllerManager+workers) + "\n" + asJSON(gardenlet+seed),
	} {
		got, loaded, err := load(t, text)
		require.NoError(t, err, form)
		assert.Equal(t, []any{want, wantLoaded}, []any{got, loaded}, form)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAPeriodThatStandsForNeverDoesNotOverflow(t *testing.T) {
	const never = "controllers: {project: {minimumLifetimeDays: 2147483647, quotas: [{}]}}"
	config, _, err := load(t, controllerManager+never)

	require.NoError(t, err)
	assert.Equal(t, 100_000*24*time.Hour, config.Staleness.MinimumLifetime)
	assert.True(t, config.Quotas[0].Selects(nil), "no selector means all Projects")
}

func TestAMistakeInTheConfigurationNamesItsKey(t *testing.T) {
	for _, mistake := range []struct{ text, want string }{
		{controllerManager + "controllers: {projekt: {concurrentSyncs: 1}}", "controllers.projekt: unknown key"},
		{
			controllerManager + "controllers: {project: {concurrentSyncs: many}}",
			"controllers.project.concurrentSyncs: ",
		},
		{
			controllerManager + "controllers: {project: {concurrentSyncs: 0}}",
			"controllers.project.concurrentSyncs: must be at least 1",
		},
		{
			controllerManager + "controllers: {project: {quotas: [{}, {config: {spek: {}}}]}}",
			"controllers.project.quotas[1].config.spek: unknown key",
		},
		{
			controllerManager + "controllers: {project: {staleGracePeriodDays: -1}}",
			"controllers.project.staleGracePeriodDays: must not be negative",
		},
		{
			controllerManager + "controllers: {project: {quotas: [{projectSelector: {matchExpressions: [" +
				"{key: a, operator: Near}]}}]}}",
			"controllers.project.quotas[0].projectSelector: ",
		},
		{controllerManager + "logLevel: loud", `logLevel: "loud" is not`},
		{controllerManager + "server: {metrics: {port: 70000}}", "server.metrics.port: "},
		{
			gardenlet + "controllers: {shoot: {syncPeriod: hourly}}",
			`controllers.shoot.syncPeriod: time: invalid duration "hourly"`,
		},
		{
			gardenlet + "controllers: {shootCare: {syncPeriod: -1s}}",
			"controllers.shootCare.syncPeriod: must be more than zero",
		},
		{
			gardenlet + "leaderElection: {leaseDuration: 10500ms}",
			"leaderElection.leaseDuration: must, in whole seconds",
		},
		{gardenlet + "leaderElection: {retryPeriod: 9s}", "leaderElection.renewDeadline: must be more"},
		{gardenlet + "seedConfig: {spec: {}}", "seedConfig: metadata.name"},
		{gardenlet + "---\n" + gardenlet, "a second GardenletConfiguration"},
		{"{apiVersion: v1, kind: ConfigMap}", "kind ConfigMap of apiVersion v1 is not supported"},
		{controllerManager + strings.Repeat("#", 1<<20), "it has more than 1 MiB"},
		{"# nothing", "it is empty"},
	} {
		_, _, err := load(t, mistake.text)
		assert.ErrorContains(t, err, mistake.want)
	}
}

func TestControllersAreSelectedAsInKubeControllerManager(t *testing.T) {
	for selection, want := range map[string][]app.Controller{
		"*":                 {"project", "secretbinding"},
		"*,-project":        {"secretbinding"},
		"-project":          {},
		"project":           {"project"},
		"*,scheduler":       {"project", "secretbinding", "scheduler"},
		"-project,project,": {},
		"":                  {},
	} {
		config := app.Config{Controllers: []app.Controller{"project", "secretbinding"}}
		require.NoError(t, config.Select(strings.FieldsFunc(selection, func(r rune) bool { return r == ',' })))
		assert.Equal(t, want, config.Controllers, selection)
	}
}

func TestEachModuleNeedsOnlyCore(t *testing.T) {
	given := fx.Supply(app.DefaultConfig(), &rest.Config{}, slog.Default(), prometheus.NewRegistry())
	for _, module := range []fx.Option{
		app.Projects(), app.Bindings(), app.References(), app.Seeds(), app.Shoots(), app.Extensions(),
	} {
		assert.NoError(t, fx.ValidateApp(fx.NopLogger, given, app.Core(), module))
	}
}
