package app

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"log/slog"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/domain/object"
)

// declaredControllers returns the values of the constants of type Controller, which reflection cannot list.
func declaredControllers(t *testing.T) []Controller {
	file, err := parser.ParseFile(token.NewFileSet(), "controllers.go", nil, 0)
	require.NoError(t, err)
	var names []Controller
	for node := range ast.Preorder(file) {
		spec, isValue := node.(*ast.ValueSpec)
		if !isValue {
			continue
		}
		if typ, ok := spec.Type.(*ast.Ident); ok && typ.Name == "Controller" {
			name, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			names = append(names, Controller(name))
		}
	}
	return names
}

// build returns what fx has made of the modules. Nothing is started, so no request is sent.
func build(t *testing.T, config Config, modules ...fx.Option) startup {
	var built startup
	given := fx.Supply(config, &rest.Config{Host: "https://garden.invalid"}, slog.New(slog.DiscardHandler))
	application := fx.New(fx.NopLogger, given, fx.Options(modules...), fx.Invoke(func(s startup) { built = s }))
	require.NoError(t, application.Err())
	return built
}

func TestEveryControllerHasOneCompleteRow(t *testing.T) {
	assert.ElementsMatch(t, declaredControllers(t), append(AllControllers(), ShootQuotaController))
	for _, c := range controllerTable {
		assert.NotEmpty(t, c.program, c.name)
		assert.Positive(t, c.workers, c.name)
		assert.NotNil(t, c.add, c.name)
		planned := c.program != gardenletProgram && c.name != MonitorController
		assert.Equal(t, planned, len(c.name.PlannedKinds()) > 0, "whether a plan covers %s", c.name)
	}
}

func TestTheModulesTogetherAddEveryControllerOnce(t *testing.T) {
	added := build(t, DefaultConfig(), All()).Common.Setup.added

	assert.ElementsMatch(t, AllControllers(), added)
}

func TestAModuleAddsOnlyItsOwnControllersThatAreToRun(t *testing.T) {
	config := DefaultConfig()
	require.NoError(t, config.Select([]string{"*", "-quota"}))

	built := build(t, config, Core(), Bindings())

	assert.Equal(t, []Controller{SecretBindingController, CredentialsBindingController}, built.Common.Setup.added)
	surveyor := built.surveyor(built.Common.Setup.addedControllers())
	assert.Equal(t, []object.Kind{object.SecretBinding, object.Secret, object.CredentialsBinding}, surveyor.Kinds)
	assert.False(t, surveyor.Scheduler)
}

func TestNoKindIsCountedTwice(t *testing.T) {
	kinds := startup{}.surveyor(controllerTable).Kinds

	assert.ElementsMatch(t, slices.Compact(slices.Sorted(slices.Values(kinds))), kinds)
}

func TestTheControllersKeepTheirOrder(t *testing.T) {
	garden := []Controller{
		"project", "project-activity", "project-stale", "project-resourcequota", "secretbinding", "credentialsbinding",
		"quota", "cloudprofile", "namespacedcloudprofile", "exposureclass", "shoot-reference",
		"controllerregistration", "controllerdeployment", "seed-lifecycle", "seed-extensions-check",
	}
	seed := []Controller{
		"seed", "shoot", "shoot-care", "shoot-backup", "shoot-hibernation", "shoot-maintenance",
		"shooted-seed-registration", "controllerinstallation", "controllerinstallation-care",
		"controllerinstallation-required", "managedresource", "simulator",
	}

	assert.Equal(t, garden, GardenControllers())
	assert.Equal(t, seed, SeedControllers())
	assert.Equal(t, slices.Concat(garden, []Controller{"scheduler", "rollout"}, seed), AllControllers())
}

func TestTheControllersKeepTheirDefaultWorkers(t *testing.T) {
	unusual := map[Controller]int{
		SeedController:             20,
		BackupController:           10,
		HostingController:          11,
		RequiredController:         1,
		SchedulerController:        1,
		ShootController:            20,
		CareController:             20,
		InstallationController:     20,
		InstallationCareController: 20,
		ManagedController:          20,
	}
	for name, workers := range DefaultConfig().Workers {
		assert.Equal(t, cmp.Or(unusual[name], 5), workers, name)
	}
}
