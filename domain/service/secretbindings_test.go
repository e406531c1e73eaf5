package service_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

const (
	sbFinalizer = "gardener.cloud/secretbinding"
	cbFinalizer = "gardener.cloud/credentialsbinding"
	sbLabel     = "reference.gardener.cloud/secretbinding"
	cbLabel     = "reference.gardener.cloud/credentialsbinding"
	provider    = "provider.shoot.gardener.cloud/"
)

var (
	secret = ref(object.Secret, inDev("cloud"))
	quota  = ref(object.Quota, inDev("trial"))
	sb     = ref(object.SecretBinding, inDev("first"))
	sb2    = ref(object.SecretBinding, object.Key{Namespace: "garden-ops", Name: "second"})
	cb     = ref(object.CredentialsBinding, inDev("first"))
)

type bindingStory struct {
	*fake.Garden
	t       *testing.T
	service *service.Bindings
}

func newBindingStory(t *testing.T, targets ...object.Ref) bindingStory {
	g := fake.NewGarden()
	s := bindingStory{g, t, &service.Bindings{Bindings: g.Bindings(), Events: g}}
	for _, target := range targets {
		s.create(target)
	}
	return s
}

func (s bindingStory) create(target object.Ref, finalizers ...string) {
	s.PutTarget(binding.Target{Kind: target.Kind, Meta: meta(target.Key), Finalizers: finalizers})
}

// bind creates a binding to the Secret and the Quota.
func (s bindingStory) bind(b object.Ref, providers ...string) {
	s.PutBinding(binding.Binding{
		Kind:        b.Kind,
		Meta:        meta(b.Key),
		Credentials: secret,
		Quotas:      []object.Key{quota.Key},
		Providers:   providers,
	})
}

func (s bindingStory) use(b object.Ref) object.Ref {
	user := newShoot(object.Key{Namespace: b.Key.Namespace, Name: "demo"})
	user.Binding = b
	s.PutShoot(user)
	return ref(object.Shoot, user.Key)
}

func (s bindingStory) settle() {
	s.t.Helper()
	settle(s.t, s.Garden, s.service.Reconcile, sb, sb2, cb)
}

// marks returns a target's labels, all of which are "true", and its finalizers.
func (s bindingStory) marks(target object.Ref) []string {
	t := s.Target(target)
	return append(slices.Collect(maps.Keys(t.Labels)), t.Finalizers...)
}

func TestABindingMarksItsSecretAndQuota(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb, "a", "b")

	s.settle()

	assert.True(t, s.Binding(sb).Protected)
	labels := map[string]string{sbLabel: "true", provider + "a": "true", provider + "b": "true"}
	assert.Equal(t, labels, s.Target(secret).Labels)
	assert.Equal(t, []string{sbFinalizer}, s.Target(secret).Finalizers)
	assert.Equal(t, []string{sbLabel}, s.marks(quota))
}

func TestASecretThatComesLaterIsMarked(t *testing.T) {
	s := newBindingStory(t, quota)
	s.bind(sb, "a")
	s.settle()

	s.create(secret)
	s.settle()

	assert.ElementsMatch(t, []string{sbLabel, provider + "a", sbFinalizer}, s.marks(secret))
}

func TestABindingStaysWhileAShootUsesIt(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb, "a")
	user := s.use(sb)
	s.settle()

	s.Delete(sb)
	s.Delete(secret)
	s.settle()

	assert.True(t, s.Binding(sb).Exists())
	assert.True(t, s.Target(secret).Exists())
	assert.Contains(t, events(s.Garden), "Warning ResourceReferenced")
	message := "Cannot delete SecretBinding, because the following Shoots are still referencing it: [garden-dev/demo]"
	assert.Equal(t, message, s.Events()[0].Message)

	s.Delete(user)
	s.settle()

	assert.False(t, s.Binding(sb).Exists())
	assert.False(t, s.Target(secret).Exists())
}

func TestSharedTargetsAreReleasedWithTheLastBinding(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb, "a")
	s.bind(sb2, "b")
	s.settle()

	s.Delete(sb)
	s.settle()
	assert.ElementsMatch(t, []string{sbLabel, provider + "b", sbFinalizer}, s.marks(secret))
	assert.Equal(t, []string{sbLabel}, s.marks(quota))

	s.Delete(sb2)
	s.settle()
	assert.Empty(t, s.marks(secret))
	assert.Empty(t, s.marks(quota))
}

func TestMissingTargetsDoNotHoldUpDeletion(t *testing.T) {
	s := newBindingStory(t)
	s.bind(sb, "a")
	s.settle()
	require.True(t, s.Binding(sb).Protected)

	s.Delete(sb)
	s.settle()

	assert.False(t, s.Binding(sb).Exists())
}

func TestTheLegacyFinalizerIsReplaced(t *testing.T) {
	s := newBindingStory(t)
	s.create(secret, "other.example/hold", "gardener.cloud/gardener")
	s.bind(sb)

	s.settle()

	assert.Equal(t, []string{"other.example/hold", sbFinalizer}, s.Target(secret).Finalizers)
}

func TestATerminatingSecretKeepsItsLegacyFinalizerUntilReleased(t *testing.T) {
	s := newBindingStory(t)
	s.create(secret, "gardener.cloud/gardener")
	s.Delete(secret)
	s.bind(sb)
	s.settle()
	assert.True(t, s.Target(secret).Exists())

	s.Delete(sb)
	s.settle()
	assert.False(t, s.Target(secret).Exists())
}

func TestTheOtherKindKeepsItsMarks(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb, "a")
	s.bind(cb, "a")
	s.settle()

	s.Delete(sb)
	_, err := s.service.Reconcile(t.Context(), sb)

	require.NoError(t, err)
	assert.ElementsMatch(t, []string{cbLabel, provider + "a", cbFinalizer}, s.marks(secret))
	assert.Equal(t, []string{cbLabel}, s.marks(quota))
}

func TestATerminatingBindingInUseStillHolds(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb, "a")
	s.bind(sb2, "a")
	s.use(sb2)
	s.settle()

	s.Delete(sb)
	s.Delete(sb2)
	_, err := s.service.Reconcile(t.Context(), sb)

	require.NoError(t, err)
	assert.False(t, s.Binding(sb).Exists())
	assert.ElementsMatch(t, []string{sbLabel, provider + "a", sbFinalizer}, s.marks(secret))
}

func TestAWorkloadIdentityHasNoProviderLabel(t *testing.T) {
	identity := ref(object.WorkloadIdentity, inDev("identity"))
	s := newBindingStory(t)
	labels := map[string]string{provider + "a": "true"}
	s.PutTarget(binding.Target{Kind: identity.Kind, Meta: meta(identity.Key), Labels: labels})
	s.PutBinding(binding.Binding{Kind: cb.Kind, Meta: meta(cb.Key), Credentials: identity, Providers: []string{"a"}})

	s.settle()

	assert.ElementsMatch(t, []string{cbLabel, cbFinalizer}, s.marks(identity))
}

func TestAListedQuotaStaysUntilItsBindingsGo(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	quotas := &service.Quotas{Bindings: s.Bindings(), Events: s}
	settle(t, s.Garden, quotas.Reconcile, quota.Key)
	s.Delete(quota)
	catchUp := s.Lag()
	s.bind(sb)
	s.bind(cb)

	for _, b := range []object.Ref{sb, cb} {
		settle(t, s.Garden, quotas.Reconcile, quota.Key)
		assert.True(t, s.Target(quota).Exists())
		catchUp()
		s.Delete(b)
		s.settle()
	}
	settle(t, s.Garden, quotas.Reconcile, quota.Key)

	assert.False(t, s.Target(quota).Exists())
	message := "Cannot delete Quota, because these bindings list it: " +
		"[SecretBinding garden-dev/first CredentialsBinding garden-dev/first]"
	assert.Equal(t, message, s.Events()[0].Message)
	assert.Contains(t, events(s.Garden), "Normal ResourceReferenced")
}

func TestCredentialsAreNotReleasedBecauseOfAStaleCache(t *testing.T) {
	for name, meanwhile := range map[string]func(bindingStory){
		"a Shoot starts to use the binding": func(s bindingStory) { s.use(sb) },
		"another binding appears":           func(s bindingStory) { s.bind(sb2) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newBindingStory(t, secret, quota)
			s.bind(sb)
			s.settle()
			s.Delete(sb)
			s.Lag()
			meanwhile(s)

			_, err := s.service.Reconcile(t.Context(), sb)

			require.NoError(t, err)
			assert.Contains(t, s.marks(secret), sbFinalizer)
		})
	}
}

func TestMarksPassOnlyToABindingThatCanTakeThemOff(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb)
	s.settle()
	s.bind(sb2)
	s.Delete(sb)
	_, err := s.service.Reconcile(t.Context(), sb)
	require.NoError(t, err)

	s.Delete(sb2) // before any pass of its own
	s.settle()

	assert.Empty(t, s.marks(secret))
}

func TestAFailedReleaseIsReportedAndKeepsTheBinding(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(cb, "a")
	s.settle()
	s.Delete(cb)
	s.FailWrites(errBroken)

	_, err := s.service.Reconcile(t.Context(), cb)

	require.ErrorIs(t, err, errBroken)
	assert.True(t, s.Binding(cb).Exists())
	assert.Equal(t, []string{"Warning DeleteError"}, events(s.Garden))
}

// Every order of the three deletions and the Shoot's, for both pairs of kinds,
// with the cache frozen before each of the steps in turn.
func TestTwoBindingsAndTheirSecretGoInAnyOrder(t *testing.T) {
	for _, second := range []object.Ref{sb2, cb} {
		user := ref(object.Shoot, object.Key{Namespace: second.Key.Namespace, Name: "demo"})
		for _, order := range permutations([]object.Ref{sb, second, secret, user}) {
			for frozenAt := range len(order) + 1 {
				t.Run(fmt.Sprint(order, frozenAt), func(t *testing.T) { deleteInOrder(t, second, user, order, frozenAt) })
			}
		}
	}
}

func deleteInOrder(t *testing.T, second, user object.Ref, order []object.Ref, frozenAt int) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb, "a")
	s.bind(second, "b")
	s.use(second)
	s.settle()
	catchUp := func() {}
	for i, deleted := range order {
		if i == frozenAt {
			catchUp = s.Lag()
		}
		s.Delete(deleted)
		for _, b := range []object.Ref{sb, second, sb} {
			if _, err := s.service.Reconcile(t.Context(), b); err != nil {
				require.ErrorIs(t, err, ports.ErrConflict)
			}
			if s.Shoot(user.Key).Exists() {
				require.True(t, s.Target(secret).Exists() && s.Binding(second).Exists(), "the Shoot lost its credentials")
			}
		}
	}
	catchUp()
	s.settle()
	assert.False(t, s.Binding(sb).Exists() || s.Binding(second).Exists() || s.Target(secret).Exists())
	assert.Empty(t, s.marks(quota))
}

func permutations[T any](items []T) [][]T {
	if len(items) <= 1 {
		return [][]T{items}
	}
	var all [][]T
	for i, first := range items {
		for _, rest := range permutations(slices.Concat(items[:i], items[i+1:])) {
			all = append(all, append([]T{first}, rest...))
		}
	}
	return all
}

func TestABindingThatCameTooLateForItsOwnFinalizerInheritsOne(t *testing.T) {
	s := newBindingStory(t, secret, quota)
	s.bind(sb)
	s.settle()
	s.bind(cb)
	s.Delete(secret)
	s.Delete(sb)

	settle(t, s.Garden, s.service.Reconcile, sb)
	assert.Equal(t, []string{sbFinalizer}, s.Target(secret).Finalizers)

	s.Delete(cb)
	s.settle()
	assert.False(t, s.Target(secret).Exists())
}
