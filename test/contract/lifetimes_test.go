package contract

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
)

// putShootUnderQuota creates Shoot demo, whose binding lists a Quota with a lifetime of a week. It returns the Quota.
func (w world) putShootUnderQuota(t *testing.T) object.Ref {
	trial := object.Ref{Kind: object.Quota, Key: w.key("trial")}
	secret := object.Ref{Kind: object.Secret, Key: w.key("keys")}
	w.PutTarget(binding.Target{Kind: trial.Kind, Meta: at(trial.Key)})
	w.PutTarget(binding.Target{Kind: secret.Kind, Meta: at(secret.Key)})
	b := binding.Binding{
		Kind:        object.SecretBinding,
		Meta:        at(secret.Key),
		Credentials: secret,
		Providers:   []string{"local"},
		Quotas:      []object.Key{trial.Key},
	}
	w.PutBinding(b)
	w.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: at(w.key("demo"))}, Binding: b.Ref()})
	switch user := w.user.(type) {
	case fakeUser:
		user.SetLifetime(trial.Key, 7)
	case realUser:
		stored := &gardenv1beta1.Quota{ObjectMeta: harness.In(w.namespace, trial.Key.Name)}
		require.NoError(t, user.api.MergePatch(t, stored, `{"spec":{"clusterLifetimeDays":7}}`))
	}
	return trial
}

func TestLifetimesPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		gather := func() quota.Facts {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (quota.Facts, error) {
				return w.lifetimes.Facts(t.Context(), w.key("demo"), fresh)
			})
		}
		apply := func(change quota.Change) error { return w.lifetimes.Apply(t.Context(), change) }
		assert.False(t, gather().Shoot.Exists())
		trial := w.putShootUnderQuota(t)
		first := gather()
		assert.Equal(t, []quota.Quota{{Key: trial.Key, LifetimeDays: 7}}, first.Quotas)
		assert.Empty(t, first.Missing)

		notice, _ := first.Constraint.Become(quota.UnlimitedLifetime.Is(object.False, "Soon", "It ends."), noon)
		require.NoError(t, apply(quota.Announce{Shoot: first.Shoot, Constraint: notice}))
		announced := gather()
		assert.Equal(t, "It ends.", announced.Constraint.Message)
		assert.ErrorIs(t, apply(quota.Delete{Shoot: announced.Shoot}), ports.ErrRefused, "it is not confirmed")

		all := quota.Annotations{Expiration: "2030-01-01T00:00:00Z", Confirmed: true, ConfirmedByExpiry: true}
		require.NoError(t, apply(quota.Annotate{Shoot: announced.Shoot, To: all}))
		assert.Equal(t, all, gather().Annotations)
		for _, outdated := range []quota.Change{
			quota.Announce{Shoot: first.Shoot},
			quota.Annotate{Shoot: first.Shoot, From: all},
			quota.Delete{Shoot: first.Shoot},
		} {
			assert.ErrorIs(t, apply(outdated), ports.ErrConflict, "%T", outdated)
		}

		require.NoError(t, apply(quota.Announce{Shoot: gather().Shoot}))
		assert.Zero(t, gather().Constraint)
		confirmed := quota.Annotations{Confirmed: true}
		require.NoError(t, apply(quota.Annotate{Shoot: gather().Shoot, From: all, To: confirmed}))
		assert.Equal(t, confirmed, gather().Annotations)

		w.Delete(trial)
		assert.Equal(t, []object.Ref{trial}, gather().Missing)
		require.NoError(t, apply(quota.Delete{Shoot: gather().Shoot}))
		assert.False(t, gather().Shoot.Exists())
	})
}
