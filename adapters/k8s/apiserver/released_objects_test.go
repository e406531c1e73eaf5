package apiserver

import (
	"slices"
	"strings"
	"testing"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// storedShoot has values that the first release accepted and that a new Shoot may no longer have.
func storedShoot() *core.Shoot {
	s := &core.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: "garden-dev", Name: "demo"}, Spec: core.ShootSpec{
		CloudProfile: &core.CloudProfileReference{Name: "local"}, Region: "local", Provider: core.Provider{Type: "local"},
		Kubernetes:  core.Kubernetes{Version: "1.34.0", KubeAPIServer: &core.KubeAPIServerConfig{}},
		Networking:  &core.Networking{Services: new("10.0.0.1/32")},
		Maintenance: &core.Maintenance{TimeWindow: &core.MaintenanceTimeWindow{Begin: "010000+0000", End: "020000+0000"}},
		Hibernation: &core.Hibernation{Schedules: slices.Repeat([]core.HibernationSchedule{{Start: new("@every 1s")}}, 60)},
	}}
	s.Spec.Purpose = new(core.ShootPurpose("prod"))
	s.Spec.Kubernetes.KubeProxy = &core.KubeProxyConfig{}
	s.Spec.Kubernetes.KubeProxy.FeatureGates = map[string]bool{"LoadBalancerIPMode": true} // It is gone in 1.35.
	s.Spec.Kubernetes.KubeAPIServer.FeatureGates = map[string]bool{"AllowServiceExternalIPs": true}
	return s
}

func refusedFields(errs field.ErrorList) string {
	return strings.Join(convert(errs, func(e *field.Error) string { return e.Field }), " ")
}

// validated returns the errors that the strategy finds in a write. On creation, old is nil.
func validated(t *testing.T, s, old *core.Shoot) field.ErrorList {
	rules := strategy{kind: define(shoots)}
	if old == nil {
		return rules.Validate(t.Context(), s)
	}
	return rules.ValidateUpdate(t.Context(), s, old)
}

func TestAStoredShootIsJudgedOnlyOnWhatChanges(t *testing.T) {
	const gate = "spec.kubernetes.kubeAPIServer.featureGates[AllowServiceExternalIPs]"
	whenNew := refusedFields(validated(t, storedShoot(), nil))
	const ratcheted = "spec.purpose spec.kubernetes.kubeProxy"
	assert.Equal(t, ratcheted+" spec.hibernation.schedules "+gate+" spec.networking.services", whenNew)

	for name, c := range map[string]struct {
		edit    func(*core.ShootSpec)
		refused string
	}{
		"hibernating":    {func(s *core.ShootSpec) { s.Hibernation.Enabled = new(true) }, ""},
		"an upgrade":     {func(s *core.ShootSpec) { s.Kubernetes.Version = "1.35.0" }, ""},
		"a usable range": {func(s *core.ShootSpec) { s.Networking.Services = new("10.0.0.0/16") }, ""},
		"another bad range": {func(s *core.ShootSpec) {
			s.Networking.Services = new("10.0.0.0/30")
		}, "spec.networking.services"},
		"another bad purpose": {func(s *core.ShootSpec) { s.Purpose = new(core.ShootPurpose("dev")) }, "spec.purpose"},
		"a schedule fewer":    {func(s *core.ShootSpec) { s.Hibernation.Schedules = s.Hibernation.Schedules[1:] }, ""},
		"a schedule more": {func(s *core.ShootSpec) {
			s.Hibernation.Schedules = append(s.Hibernation.Schedules, core.HibernationSchedule{Start: new("@daily")})
		}, "spec.hibernation.schedules"},
		"every minute": {func(s *core.ShootSpec) { s.Hibernation.Schedules[3].Start = new("@every 1m") }, ""},
		"every 59 seconds": {func(s *core.ShootSpec) {
			s.Hibernation.Schedules[3].Start = new("@every 59s")
		}, "spec.hibernation.schedules[3].start"},
	} {
		edited := storedShoot()
		c.edit(&edited.Spec)
		assert.Equal(t, c.refused, refusedFields(validated(t, edited, storedShoot())), name)
	}
}

func withConfigOf(bytes int, s *core.Shoot) *core.Shoot {
	s = s.DeepCopy()
	config := `{"blob":"` + strings.Repeat("x", bytes) + `"}`
	s.Spec.Provider.InfrastructureConfig = &runtime.RawExtension{Raw: []byte(config)}
	return s
}

func TestAShootThatIsTooLargeCanBeEditedAndCutDownButNotGrow(t *testing.T) {
	huge := withConfigOf(1_570_000, storedShoot())
	objectionsTo := func(s *core.Shoot) error {
		r := &review{}
		r.checkShootSize(t.Context(), s, huge)
		return r.objections.ToAggregate()
	}
	confirmed := huge.DeepCopy()
	confirmed.Annotations = map[string]string{"confirmation.gardener.cloud/deletion": "true"}

	assert.NoError(t, objectionsTo(confirmed))
	assert.NoError(t, objectionsTo(withConfigOf(1_000_000, huge)))
	assert.ErrorContains(t, objectionsTo(withConfigOf(1_572_000, huge)), "at most 512 KiB")

	huge.DeletionTimestamp = new(metav1.Now())
	assert.Empty(t, validated(t, withConfigOf(10, huge), huge), "also while it is being deleted")
	small := withConfigOf(20, huge)
	assert.Equal(t, "spec", refusedFields(validated(t, withConfigOf(10, small), small)), "which no other Shoot may")
}

func TestAProjectWithADotInItsNameStaysWritableButTakesNoShoot(t *testing.T) {
	dotted := &core.Project{ObjectMeta: metav1.ObjectMeta{Name: "v1.2"}}
	edited := dotted.DeepCopy()
	edited.Spec.Description = new("To be deleted")

	assert.Equal(t, "metadata.name", refusedFields(validateProject(dotted, nil)))
	assert.Empty(t, validateProject(edited, dotted))

	r := &review{}
	r.checkProjectTakesShoot(dotted, storedShoot())
	assert.ErrorContains(t, r.objections.ToAggregate(), `its Project "v1.2" cannot be part of a technical ID`)
}

func TestSmallEditsDoNotAddUpToAShootOfAnySize(t *testing.T) {
	size := maxShootBytes
	for size < 2*maxShootBytes && isSmallEdit(size, size+smallEditBytes) {
		size += smallEditBytes
	}

	assert.Equal(t, 528<<10, size)
	assert.True(t, isSmallEdit(1_570_000, 1_570_100), "one that an earlier release accepted can be confirmed for deletion")
}

func TestAStoredRequestForHighAvailabilityWarnsUntilItIsConfirmed(t *testing.T) {
	stored := storedShoot()
	node := core.HighAvailability{FailureTolerance: core.FailureTolerance{Type: core.FailureToleranceTypeNode}}
	stored.Spec.ControlPlane = &core.ControlPlane{HighAvailability: &node}
	write := func(s, old *core.Shoot) (generation int64, warnings []string) {
		prepareShoot(s, old)
		setShootGeneration(s, old)
		return s.Generation, shootWarnings(s)
	}

	generation, warnings := write(stored.DeepCopy(), stored)
	assert.Zero(t, generation)
	assert.Contains(t, strings.Join(warnings, ""), "stays off until")

	confirming := stored.DeepCopy()
	confirming.Annotations = map[string]string{"confirmation.espalier.dev/high-availability": "true"}
	generation, warnings = write(confirming, stored)
	assert.EqualValues(t, 1, generation)
	assert.Empty(t, warnings)

	_, warnings = write(stored.DeepCopy(), storedShoot())
	assert.Empty(t, warnings, "a new request confirms itself")
}
