package service_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

var (
	audit        = object.Key{Name: "audit"}
	auditOnLocal = object.Key{Name: installation.Name("audit", "local")}
	auditRelease = object.Key{Namespace: "garden", Name: auditOnLocal.Name}
)

// installStory has the extension audit, with a chart, and Shoot demo, which enables it.
type installStory struct{ *shootStory }

func newInstallStory(t *testing.T) installStory {
	s := installStory{newShootStory(t)}
	s.PutDeployment(fake.Deployment{Meta: meta(audit), Chart: "one two"})
	s.PutRegistration(extension.Registration{
		Meta:       meta(audit),
		Resources:  []extension.Resource{addon("audit")},
		Deployment: "audit",
	})
	wanting := newShoot(demo)
	wanting.Extensions = map[string]bool{"audit": true}
	s.PutShoot(wanting)
	s.settle()
	return s
}

// install settles every controller about installations. The services keep nothing, so each call is also a restart.
func (s installStory) install() []string {
	s.t.Helper()
	planner := service.Planner{Installations: s.Installations(), Sites: s, Events: s}
	installer := service.Installations{Installations: s.Installations(), Charts: s, Sites: s, Events: s, Clock: s}
	applier := service.Managed{Shoots: s.Shoots(), Sites: s, Clusters: s.site, Events: s, Clock: s}
	settle(s.t, s.Garden, func(ctx context.Context, _ object.Key) (time.Duration, error) {
		for _, err := range []error{
			errorOf(planner.Reconcile(ctx, local)),
			errorOf(installer.Require(ctx, auditOnLocal)),
			errorOf(installer.Install(ctx, auditOnLocal)),
			errorOf(applier.Reconcile(ctx, "local", auditRelease)),
			errorOf(installer.Check(ctx, auditOnLocal)),
			errorOf(planner.Hold(ctx, ref(object.ControllerRegistration, audit))),
			errorOf(planner.Hold(ctx, ref(object.ControllerDeployment, audit))),
		} {
			_, invalid := errors.AsType[*installation.InvalidError](err)
			if err != nil && !invalid && !errors.Is(err, ports.ErrConflict) {
				return 0, err
			}
		}
		return 0, nil
	}, local)
	var conditions []string
	for _, c := range s.Installation(auditOnLocal.Name).Conditions {
		conditions = append(conditions, fmt.Sprint(c.Type, "=", c.Status))
	}
	return conditions
}

func errorOf(_ time.Duration, err error) error { return err }

func (s installStory) disable() {
	s.edit(func(stored *fake.Shoot) { stored.Extensions = nil })
}

func TestAShootWaitsForTheInstallationThatItCauses(t *testing.T) {
	s := newInstallStory(t)
	reason := `extension "audit", which serves Extension/audit, is not ready on Seed "local": it is not installed`
	assert.Contains(t, s.status().Operation.Description, reason)

	conditions := []string{"Valid=True", "Installed=True", "Healthy=True", "Progressing=False", "Required=False"}
	assert.ElementsMatch(t, conditions, s.install())
	assert.Equal(t, []string{"one", "two"}, s.site.Cluster.Names())

	assert.Equal(t, []string{"Extension audit"}, s.runExtensions(fake.Succeed))
	assert.Equal(t, "Create Succeeded", s.state())
	assert.Contains(t, s.install(), "Required=True")
}

func TestAnInstallationIsKeptWhileRequiredAndThenRemoved(t *testing.T) {
	s := newInstallStory(t)
	s.install()
	s.runExtensions(fake.Succeed)

	s.disable()
	s.settle()
	s.Delete(ref(object.ControllerRegistration, audit))
	s.Delete(ref(object.ControllerDeployment, audit))
	assert.Subset(t, s.install(), []string{"Required=True", "Installed=True"})

	s.runExtensions(fake.Succeed)
	assert.Empty(t, s.install())
	assert.Empty(t, s.site.Cluster.Names())
	for _, kind := range []object.Kind{object.ControllerRegistration, object.ControllerDeployment} {
		hold, err := s.Installations().Hold(t.Context(), ref(kind, audit), ports.Live)
		require.NoError(t, err)
		assert.False(t, hold.Of.Exists(), kind)
	}
}

func TestAnExtensionIsNeverUninstalledWhileAnObjectOfItsTypeExists(t *testing.T) {
	for name, happen := range map[string]func(s installStory, appear func()){
		"every cache is late": func(s installStory, appear func()) {
			s.disable()
			s.Lag()
			appear()
		},
		"the Seed's cache is new": func(s installStory, appear func()) {
			s.disable()
			s.site.SetUnsynced("Extension")
			appear()
		},
		"it is deleted by hand": func(s installStory, appear func()) {
			appear()
			s.Delete(ref(object.ControllerInstallation, auditOnLocal))
		},
		"it is deleted, and every cache is late": func(s installStory, appear func()) {
			s.disable()
			s.Delete(ref(object.ControllerInstallation, auditOnLocal))
			s.Lag()
			appear()
		},
	} {
		s := newInstallStory(t)
		require.Contains(t, s.install(), "Required=False")

		happen(s, func() { s.site.PutExtensionObject(objectOf(addon("audit"))) })

		assert.Contains(t, s.install(), "Installed=True", name)
		assert.False(t, s.site.Managed(auditRelease).Terminating, name)
		assert.Equal(t, []string{"one", "two"}, s.site.Cluster.Names(), name)
	}
}

func TestABrokenChartLeavesTheRunningVersionAlone(t *testing.T) {
	s := newInstallStory(t)
	s.install()

	s.PutDeployment(fake.Deployment{Meta: meta(audit)})
	assert.Subset(t, s.install(), []string{"Valid=False", "Installed=True", "Healthy=True"})
	assert.Equal(t, []string{"one", "two"}, s.site.Cluster.Names())
	s.runExtensions(fake.Succeed)
	assert.Equal(t, "Create Succeeded", s.state())

	s.PutDeployment(fake.Deployment{Meta: meta(audit), Chart: "one three"})
	assert.Contains(t, s.install(), "Valid=True")
	assert.Equal(t, []string{"one", "three"}, s.site.Cluster.Names())
}

func TestAShootDoesNotWaitForAnExtensionThatIsRunByHand(t *testing.T) {
	s := newInstallStory(t)
	s.install()
	key := object.Key{Namespace: "extension-" + auditOnLocal.Name, Name: "one"}
	id := managed.ID{Version: "v1", Kind: "ConfigMap", Key: key}
	s.site.Cluster.Edit(id, func(o *managed.Object) { o.Unhealthy = "it has no pod" })
	require.Contains(t, s.install(), "Healthy=False")
	assert.Empty(t, s.runExtensions(fake.Succeed))
	assert.Contains(t, s.status().Operation.Description, "it has no pod")

	s.PutSeed(seed.Seed{Meta: meta(local), Provider: "local", External: []string{"audit"}})
	s.heartbeat()

	s.runExtensions(fake.Succeed)
	assert.Equal(t, shoot.Succeeded, s.status().Operation.State)
}

func TestAPolicyInstallsWhatNoShootNeeds(t *testing.T) {
	for policy, want := range map[extension.Policy][]bool{
		"OnDemand":             {false, false},
		"AlwaysExceptNoShoots": {true, false},
		"Always":               {true, true},
	} {
		s := newInstallStory(t)
		s.disable()
		s.PutRegistration(extension.Registration{Meta: meta(audit), Deployment: "audit", Policy: policy})
		withShoot := len(s.install()) > 0

		s.Delete(ref(object.Shoot, demo))
		require.Equal(t, "gone", s.settle())

		assert.Equal(t, want, []bool{withShoot, len(s.install()) > 0}, policy)
	}
}

func TestAnInstallationThatCameTooLateForItsSeedIsDeleted(t *testing.T) {
	s, late := newInstallStory(t), object.Key{Name: "late"}
	orphan := extension.Installation{Meta: meta(late), Seed: "gone", Registration: "audit"}
	require.NoError(t, s.Installations().Apply(t.Context(), installation.Put{Installation: orphan}))
	require.True(t, s.Installation("late").Exists())

	planner := service.Planner{Installations: s.Installations(), Sites: s, Events: s}
	settle(t, s.Garden, planner.Reconcile, object.Key{Name: "gone"})

	assert.False(t, s.Installation("late").Exists())
}
