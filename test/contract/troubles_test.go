package contract

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
)

// troubleOn returns a report about an object, once that can be read.
func (w world) troubleOn(t *testing.T, about object.Ref, source string) object.Trouble {
	t.Helper()
	var subject ports.TroubleSubject
	harness.Eventually(t, func(c *assert.CollectT) {
		subject = harness.Must(w.troubles.Subject(t.Context(), about))(c)
		assert.True(c, subject.Exists())
	})
	key := object.TroubleKey{About: about, Source: source}
	return object.Trouble{
		TroubleKey: key,
		UID:        subject.UID,
		Message:    "It fails.",
		Since:      noon,
		Updated:    noon.Add(time.Minute),
	}
}

func (w world) troublesInEvents(t *testing.T, about object.Ref) []object.Trouble {
	found := harness.Must(w.troubles.InEvents(t.Context(), w.namespace))(t)
	return slices.DeleteFunc(found, func(report object.Trouble) bool { return report.About != about })
}

func TestTroublesPort_InAStatus(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		own := object.Key{Name: w.name}
		w.PutSeed(seed.Seed{Meta: at(own), Provider: "local"})
		w.newShoot(t, "demo", seed.Name(w.name))
		for _, about := range []object.Ref{
			{Kind: object.Project, Key: own}, {Kind: object.Seed, Key: own}, {Kind: object.Shoot, Key: w.key("demo")},
		} {
			standing := func() []object.Trouble { return harness.Must(w.troubles.Subject(t.Context(), about))(t).InStatus }
			first, second := w.troubleOn(t, about, "first"), w.troubleOn(t, about, "second")
			require.NoError(t, w.troubles.Remove(t.Context(), first))
			assert.Empty(t, standing())

			require.NoError(t, w.troubles.Put(t.Context(), first))
			require.NoError(t, w.troubles.Put(t.Context(), second))
			first.Message = "It still fails."
			require.NoError(t, w.troubles.Put(t.Context(), first))
			assert.ElementsMatch(t, []object.Trouble{first, second}, standing())
			assert.Subset(t, harness.Must(w.troubles.InStatus(t.Context(), about.Kind, about.Key.Namespace))(t), standing())

			predecessors := second
			predecessors.UID = "earlier"
			assert.Error(t, w.troubles.Put(t.Context(), predecessors))
			require.NoError(t, w.troubles.Remove(t.Context(), first))
			assert.Equal(t, []object.Trouble{second}, standing())
		}

		s := w.shoot(t, "demo")
		health := shoot.Health{
			Conditions: object.With(s.Health.Conditions, shoot.APIServerAvailable.Is(object.True, "Up", ""), noon),
		}
		require.NoError(t, w.shoots.Apply(t.Context(), shoot.SetHealth{Shoot: s, Health: health}))
		subject := harness.Must(w.troubles.Subject(t.Context(), object.Ref{Kind: object.Shoot, Key: s.Key}))(t)
		assert.Equal(t, s.Seed, subject.Seed)
		require.Len(t, subject.InStatus, 1, "the health check keeps the report")
		require.NoError(t, w.troubles.Remove(t.Context(), subject.InStatus[0]))
		assert.Len(t, w.shoot(t, "demo").Health.Conditions, 1, "removing the report keeps the health check's condition")
	})
}

func TestTroublesPort_InAnEvent(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		b := binding.Binding{Kind: object.SecretBinding, Meta: at(w.key("b")), Providers: []string{"local"}}
		b.Credentials = object.Ref{Kind: object.Secret, Key: w.key("cloud")}
		w.PutTarget(binding.Target{Kind: object.Secret, Meta: at(b.Credentials.Key)})
		w.PutBinding(b)
		for _, about := range []object.Ref{b.Ref(), {Kind: object.Project, Key: object.Key{Name: w.name}}} {
			report := w.troubleOn(t, about, "tested")
			report.InEvent = true
			require.NoError(t, w.troubles.Remove(t.Context(), report))
			for _, report.Message = range []string{"It fails.", "It fails again."} {
				require.NoError(t, w.troubles.Put(t.Context(), report))
				require.NoError(t, w.troubles.Put(t.Context(), report))
				assert.Equal(t, []object.Trouble{report}, w.troublesInEvents(t, about))
				require.NoError(t, w.troubles.Remove(t.Context(), report))
				assert.Empty(t, w.troublesInEvents(t, about))
			}
		}
	})
}

func TestTroubleInANamespaceThatIsGoingIsReported(t *testing.T) {
	w, g := realWorld(t), harness.BareGarden(t)
	w.namespace = harness.UniqueName()
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(w.namespace)}
	stuck := &corev1.Secret{ObjectMeta: harness.In(w.namespace, "stuck")}
	stuck.Finalizers = []string{"example.com/held"}
	g.MustCreate(t, namespace)
	g.MustCreate(t, stuck)
	require.NoError(t, g.Delete(t.Context(), namespace))
	harness.Eventually(t, func(c *assert.CollectT) {
		late := &corev1.ConfigMap{ObjectMeta: harness.In(w.namespace, harness.UniqueName())}
		assert.ErrorContains(c, g.Create(t.Context(), late), "being terminated")
	})
	report := w.troubleOn(t, object.Ref{Kind: object.Secret, Key: w.key("stuck")}, "tested")
	report.InEvent = true

	require.NoError(t, w.troubles.Put(t.Context(), report))
	assert.Equal(t, []object.Trouble{report}, w.troublesInEvents(t, report.About))
	require.NoError(t, w.troubles.Remove(t.Context(), report))
	assert.Empty(t, w.troublesInEvents(t, report.About))
}

func TestShootsPort_AFailedMaintenance(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		s := w.newShoot(t, "demo", "")
		for _, note := range []shoot.NoteMaintenance{
			{Shoot: s.Meta, Result: shoot.Operation{State: shoot.Failed, Updated: noon}, FailureReason: "It is refused."},
			{Shoot: s.Meta, Result: shoot.Operation{State: shoot.Succeeded, Updated: noon}},
		} {
			require.NoError(t, w.shoots.Apply(t.Context(), note))
			assert.Equal(t, note.FailureReason, w.shoot(t, "demo").Maintenance.Failure)
		}
	})
}
