package app

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/fx"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

func TestAControllerGetsTheServiceThatADecoratorReturns(t *testing.T) {
	replacement := &service.Staleness{}
	var got k8s.Reconciler
	add := withReconciler[*service.Staleness](func(_ *k8s.Controllers, _ k8s.Settings, r k8s.Reconciler) error {
		got = r
		return nil
	})
	replace := func(Provided[*service.Staleness]) Provided[*service.Staleness] { return provide(replacement) }

	build(t, DefaultConfig(), Core(), Projects(), fx.Decorate(replace), add(StaleController))

	assert.Same(t, replacement, got)
}

func TestDecoratingOneServiceLeavesTheOthersAlone(t *testing.T) {
	clock := fake.NewGarden()
	var staleness Provided[*service.Staleness]
	var activity Provided[*service.Activity]
	decorate := func(p Provided[*service.Staleness]) Provided[*service.Staleness] {
		p.Service.Clock = clock
		return p
	}

	build(t, DefaultConfig(), Core(), Projects(), fx.Decorate(decorate), fx.Populate(&staleness, &activity))

	assert.Equal(t, clock.Now(), staleness.Service.Clock.Now())
	assert.WithinDuration(t, time.Now(), activity.Service.Clock.Now(), time.Minute)
}

func TestAnApplicationMayProvideServicesOfTheSameTypesForItself(t *testing.T) {
	ownShoots, ownTroubles := &service.Shoots{}, &service.Troubles{}
	var supplied *service.Shoots
	var shoots Provided[*service.Shoots]

	built := build(t, DefaultConfig(), All(), fx.Supply(ownShoots, ownTroubles), fx.Populate(&supplied, &shoots))

	assert.Same(t, ownShoots, supplied)
	assert.NotSame(t, ownShoots, shoots.Service)
	assert.NotSame(t, ownTroubles, built.Controllers.Troubles)
}

func TestAPortThatIsDecoratedAroundOneModuleReachesOnlyItsServices(t *testing.T) {
	events := fake.NewGarden()
	var projects Provided[*service.Projects]
	var quotas Provided[*service.Quotas]
	around := fx.Module("own", Projects(), fx.Decorate(func() ports.Events { return events }))

	build(t, DefaultConfig(), Core(), around, Bindings(), fx.Populate(&projects, &quotas))

	assert.Same(t, events, projects.Service.Events)
	assert.IsNotType(t, events, quotas.Service.Events)
}

func TestControlPlanesThatAreReplacedOutrightAreNeverHostedAsPods(t *testing.T) {
	replace := func() ports.ControlPlanes { return fake.NewControlPlanes() }

	assert.NotNil(t, build(t, DefaultConfig(), All()).Common.Setup.pods)
	assert.Nil(t, build(t, DefaultConfig(), All(), fx.Decorate(replace)).Common.Setup.pods)
}
