package contract

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func at(key object.Key) object.Meta { return object.Meta{Key: key} }

// cachedCatchesUp returns the live facts, once the cached ones are the same.
func cachedCatchesUp[F any](t *testing.T, gather func(ports.Freshness) (F, error)) (live F) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		live = harness.Must(gather(ports.Live))(c)
		assert.Equal(c, live, harness.Must(gather(ports.Cached))(c))
	})
	return live
}

func (w world) project(t *testing.T, name string) project.Facts {
	t.Helper()
	return cachedCatchesUp(t, func(fresh ports.Freshness) (project.Facts, error) {
		return w.projects.Facts(t.Context(), name, fresh)
	})
}

func (w world) newShoot(t *testing.T, name string, on seed.Name) shoot.Shoot {
	t.Helper()
	w.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: at(w.key(name)), Seed: on, Provider: "local"}})
	return w.shoot(t, name)
}

func (w world) shoot(t *testing.T, name string) shoot.Shoot {
	t.Helper()
	return cachedCatchesUp(t, func(fresh ports.Freshness) (shoot.Facts, error) {
		return w.shoots.Facts(t.Context(), w.key(name), fresh)
	}).Shoot
}

func TestBindingsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		secret := object.Ref{Kind: object.Secret, Key: w.key("cloud")}
		quota := object.Ref{Kind: object.Quota, Key: w.key("trial")}
		sb := binding.Binding{
			Kind:        object.SecretBinding,
			Meta:        at(w.key("b")),
			Credentials: secret,
			Quotas:      []object.Key{quota.Key},
			Providers:   []string{"local", "other"},
		}
		cb := binding.Binding{
			Kind:        object.CredentialsBinding,
			Meta:        at(w.key("b")),
			Credentials: secret,
			Providers:   []string{"local"},
		}
		gather := func() binding.Facts {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (binding.Facts, error) {
				return w.bindings.Facts(t.Context(), sb.Ref(), fresh)
			})
		}
		assert.Zero(t, gather())
		w.PutTarget(binding.Target{
			Kind:       secret.Kind,
			Meta:       at(secret.Key),
			Labels:     map[string]string{"old": "true"},
			Finalizers: []string{"example.com/old"},
		})
		w.PutTarget(binding.Target{Kind: quota.Kind, Meta: at(quota.Key)})
		w.PutBinding(sb)
		w.PutBinding(cb)
		w.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: at(w.key("demo"))}, Binding: sb.Ref()})
		require.NoError(t, w.bindings.Apply(t.Context(), binding.Protect{Kind: sb.Kind, Object: gather().Binding.Meta}))
		w.Delete(quota)
		first := gather()
		sb.Meta = first.Binding.Meta
		assert.Equal(t, sb, first.Binding)
		want := binding.Target{Kind: quota.Kind, Meta: at(quota.Key)}
		assert.Equal(t, want, first.Targets[1], "an absent target has its key")

		marked := first.Targets[0]
		marked.Labels, marked.Finalizers = map[string]string{"new": "true"}, []string{"example.com/new"}
		mark := binding.Mark{From: first.Targets[0], To: marked}
		require.NoError(t, w.bindings.Apply(t.Context(), mark))
		assert.ErrorIs(t, w.bindings.Apply(t.Context(), mark), ports.ErrConflict)
		w.Delete(sb.Ref())
		second := gather()
		marked.Meta = second.Targets[0].Meta
		assert.Equal(t, marked, second.Targets[0])
		assert.Equal(t, []object.Key{w.key("demo")}, second.Binding.Shoots)

		w.Delete(object.Ref{Kind: object.Shoot, Key: w.key("demo")})
		others := gather().Others
		require.Len(t, others, 1)
		cb.Meta = others[0].Meta
		assert.Equal(t, cb, others[0])
		assert.ErrorIs(t, w.bindings.Apply(t.Context(), binding.Release{Kind: sb.Kind, Object: sb.Meta}), ports.ErrConflict)
		require.NoError(t, w.bindings.Apply(t.Context(), binding.Release{Kind: sb.Kind, Object: second.Binding.Meta}))
		assert.Zero(t, gather())
	})
}

func TestBindingsPort_AQuota(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		secret := object.Ref{Kind: object.Secret, Key: w.key("cloud")}
		quota := object.Ref{Kind: object.Quota, Key: w.key("trial")}
		b := binding.Binding{
			Kind:        object.CredentialsBinding,
			Meta:        at(w.key("b")),
			Credentials: secret,
			Quotas:      []object.Key{quota.Key},
			Providers:   []string{"local"},
		}
		gather := func() binding.QuotaFacts {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (binding.QuotaFacts, error) {
				return w.bindings.Quota(t.Context(), quota.Key, fresh)
			})
		}
		w.PutTarget(binding.Target{Kind: secret.Kind, Meta: at(secret.Key)})
		w.PutTarget(binding.Target{Kind: quota.Kind, Meta: at(quota.Key)})
		w.PutBinding(b)
		first := gather().Quota

		require.NoError(t, w.bindings.Apply(t.Context(), binding.Protect{Kind: quota.Kind, Object: first}))
		w.Delete(quota)

		assert.Equal(t, []object.Ref{b.Ref()}, gather().Listers)
		assert.ErrorIs(t, w.bindings.Apply(t.Context(), binding.Release{Kind: quota.Kind, Object: first}), ports.ErrConflict)
		require.NoError(t, w.bindings.Apply(t.Context(), binding.Release{Kind: quota.Kind, Object: gather().Quota}))
		assert.Zero(t, gather())
	})
}

func TestShootsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		on := seed.Name(w.name)
		w.PutSeed(seed.Seed{Meta: at(object.Key{Name: w.name}), Provider: "local"})
		s := w.newShoot(t, "demo", "")
		w.newShoot(t, "placed", on)
		harness.Eventually(t, func(c *assert.CollectT) {
			candidate := harness.Must(w.seeds.Seed(t.Context(), on))(c)
			assert.Contains(c, harness.Must(w.shoots.Placement(t.Context(), s.Key))(c).Candidates,
				shoot.Candidate{Seed: candidate, Shoots: 1})
		})

		require.NoError(t, w.shoots.Apply(t.Context(), shoot.Bind{Shoot: s.Meta, Seed: on}))
		setStatus := shoot.SetStatus{Shoot: s, Status: shoot.Status{ObservedGeneration: 1}}
		assert.ErrorIs(t, w.shoots.Apply(t.Context(), setStatus), ports.ErrConflict)
		assert.Len(t, harness.Must(w.shoots.OnSeed(t.Context(), on))(t), 2)
		facts := harness.Must(w.shoots.Facts(t.Context(), s.Key, ports.Cached))(t)
		assert.Equal(t, []any{w.name, on, ""}, []any{facts.Project, facts.Seed.Name(), facts.MissingProfile})
		assert.NotEmpty(t, facts.GardenIdentity)

		healthy := object.Condition{
			Type:         shoot.APIServerAvailable,
			Status:       object.True,
			Reason:       "Fine",
			Message:      "It is.",
			Transitioned: noon,
			Updated:      noon,
		}
		broken := object.Condition{
			Type:         shoot.HibernationPossible,
			Status:       object.False,
			Reason:       "No",
			Message:      "It is not.",
			Code:         "ERR_PROBLEMATIC_WEBHOOK",
			Transitioned: noon,
			Updated:      noon,
		}
		mended := broken
		mended.Status, mended.Code = object.True, ""
		health := shoot.Health{Conditions: []object.Condition{healthy}}
		for _, constraint := range []object.Condition{broken, mended} {
			health.Constraints = []object.Condition{constraint}
			require.NoError(t, w.shoots.Apply(t.Context(), shoot.SetHealth{Shoot: w.shoot(t, "demo"), Health: health}))
			assert.Equal(t, health, w.shoot(t, "demo").Health)
		}
		require.NoError(t, w.shoots.Apply(t.Context(), shoot.Protect{Shoot: s.Meta}))
		failed := shoot.Status{
			Operation: shoot.Operation{
				Type:        shoot.Create,
				State:       shoot.Error,
				Progress:    40,
				Description: "It broke.",
				Updated:     noon,
			},
			Errors: []shoot.StepError{{
				Step:        "a step",
				Description: "It broke.",
				Codes:       []shoot.ErrorCode{shoot.ConfigurationProblem},
				Updated:     noon,
			}},
			ObservedGeneration: 2,
			Operator:           object.Operator{ID: "a", Name: "b", Version: "c"},
			Seed:               on,
			TechnicalID:        "shoot--a--b",
			UID:                s.UID,
			ClusterIdentity:    "identity",
			RetryCycleStart:    noon,
			URL:                "https://a.invalid",
			Issuer:             "https://b.invalid",
			Hibernated:         true,
		}
		cleared := failed
		cleared.Errors, cleared.RetryCycleStart, cleared.Operation.Progress, cleared.Hibernated = nil, time.Time{}, 0, false
		for _, status := range []shoot.Status{failed, cleared} {
			require.NoError(t, w.shoots.Apply(t.Context(), shoot.SetStatus{Shoot: w.shoot(t, "demo"), Status: status}))
			s = harness.Must(w.shoots.Shoot(t.Context(), s.Key))(t)
			assert.Equal(t, status, s.Status)
			assert.Equal(t, health, s.Health, "the lifecycle leaves conditions alone")
		}

		w.Delete(object.Ref{Kind: object.Shoot, Key: s.Key})
		assert.Greater(t, w.shoot(t, "demo").Generation, s.Generation)
		assert.ErrorIs(t, w.shoots.Apply(t.Context(), shoot.Release{Shoot: s.Meta}), ports.ErrConflict)
		require.NoError(t, w.shoots.Apply(t.Context(), shoot.Release{Shoot: w.shoot(t, "demo").Meta}))
		assert.False(t, w.shoot(t, "demo").Exists())
	})
}

func TestShootsPort_TheCalendar(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		older := controlplane.KubernetesVersions()[1]
		w.PutShoot(fake.Shoot{
			Shoot:  shoot.Shoot{Meta: at(w.key("demo")), KubernetesVersion: older},
			Offers: shoot.Offers{{Version: older}},
		})
		first := w.shoot(t, "demo")
		assert.Equal(t, shoot.Supported, harness.Must(w.shoots.Offers(t.Context(), first.Key))(t).ClassOf(older, noon))
		setStatus := shoot.SetStatus{
			Shoot:  first,
			Status: shoot.Status{Operation: shoot.Operation{Type: shoot.Create, State: shoot.Succeeded, Updated: noon}},
		}
		require.NoError(t, w.shoots.Apply(t.Context(), setStatus))

		for _, change := range []func(object.Meta) shoot.Change{
			func(m object.Meta) shoot.Change { return shoot.SetHibernation{Shoot: m, Enabled: true} },
			func(m object.Meta) shoot.Change {
				return shoot.Update{Shoot: m, KubernetesVersion: controlplane.KubernetesVersion}
			},
		} {
			assert.ErrorIs(t, w.shoots.Apply(t.Context(), change(first.Meta)), ports.ErrConflict,
				"a person's edit in between wins")
			require.NoError(t, w.shoots.Apply(t.Context(), change(w.shoot(t, "demo").Meta)))
		}
		assert.NotZero(t, w.shoot(t, "demo").Hibernation.Settled)
		far := noon.AddDate(100, 0, 0)
		for _, change := range []shoot.Change{
			shoot.NoteAlarm{Shoot: first.Meta, At: far}, shoot.SetLabel{Shoot: first.Meta, Label: shoot.LabelUnknown},
			shoot.NoteMaintenance{Shoot: first.Meta, Result: shoot.Operation{State: shoot.Succeeded, Updated: noon}},
		} {
			require.NoError(t, w.shoots.Apply(t.Context(), change))
		}

		s := w.shoot(t, "demo")
		assert.Equal(t, shoot.Hibernation{Enabled: true, Settled: far}, s.Hibernation)
		want := []any{controlplane.KubernetesVersion, noon, shoot.LabelUnknown, first.Generation + 2}
		assert.Equal(t, want, []any{s.KubernetesVersion, s.Maintenance.Last, s.Label, s.Generation})
	})
}

func TestShootCAsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		s := w.newShoot(t, "demo", "")
		for _, access := range []shoot.Access{
			{ClusterCA: "a", ClientCA: "b", ClientCAKey: "c"},
			{ClusterCA: "d", ClientCA: "e", ClientCAKey: "f"},
		} {
			require.NoError(t, w.cas.Publish(t.Context(), s.Meta, access))
			assert.Equal(t, access, w.PublishedCAs(s.Key))
		}
		for range 2 {
			require.NoError(t, w.cas.Withdraw(t.Context(), s.Meta))
			assert.Zero(t, w.PublishedCAs(s.Key))
		}
	})
}

func TestSeedsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		name := seed.Name(w.name)
		var s seed.Seed
		assert.False(t, harness.Must(w.seeds.Seed(t.Context(), name))(t).Exists())
		w.PutSeed(seed.Seed{Meta: at(object.Key{Name: w.name}), Provider: "aws"})
		harness.Eventually(t, func(c *assert.CollectT) {
			s = harness.Must(w.seeds.Seed(t.Context(), name))(c)
			assert.Equal(c, "aws", s.Provider)
		})

		for _, now := range []time.Time{noon, noon.Add(time.Second)} {
			require.NoError(t, w.seeds.Apply(t.Context(), seed.RenewLease{Seed: s.Meta, At: now}))
			assert.Equal(t, now, harness.Must(w.seeds.Heartbeat(t.Context(), name))(t))
		}
		set := seed.SetStatus{Seed: s.Meta, Status: seed.Status{
			Operator:           object.Operator{ID: "a", Name: "b", Version: "c"},
			ObservedGeneration: 1,
			Cluster:            seed.Cluster{KubernetesVersion: "d", Identity: "e", UID: "f"},
			Room:               seed.Room{Limited: true, Capacity: 5, Allocatable: 3},
			Ready: object.Condition{
				Type:         seed.GardenletReady,
				Status:       object.True,
				Reason:       "Fine",
				Message:      "It is.",
				Transitioned: noon,
				Updated:      noon,
			},
		}}
		require.NoError(t, w.seeds.Apply(t.Context(), set))
		assert.Equal(t, set.Status, harness.Must(w.seeds.Seed(t.Context(), name))(t).Status)
		assert.ErrorIs(t, w.seeds.Apply(t.Context(), set), ports.ErrConflict)

		set.Status.Ready.Status = object.Unknown
		assert.ErrorIs(t, w.seeds.Apply(t.Context(), seed.SetReady{Seed: s.Meta, Ready: set.Status.Ready}), ports.ErrConflict)
		setReady := seed.SetReady{Seed: harness.Must(w.seeds.Seed(t.Context(), name))(t).Meta, Ready: set.Status.Ready}
		require.NoError(t, w.seeds.Apply(t.Context(), setReady))
		read := func() seed.Seed { return harness.Must(w.seeds.Seed(t.Context(), name))(t) }
		assert.Equal(t, set.Status, read().Status)

		t.Log("The heartbeat and the check of extensions leave each other's conditions alone.")
		extensions := set.Status.Ready
		extensions.Type = seed.ExtensionsReady
		require.NoError(t, w.seeds.Apply(t.Context(), seed.SetExtensionsReady{Seed: read().Meta, Ready: extensions}))
		assert.Equal(t, set.Status, read().Status)
		set.Seed, set.Status.Ready.Status = read().Meta, object.True
		require.NoError(t, w.seeds.Apply(t.Context(), set))
		assert.Equal(t, extensions, read().ExtensionsReady)
	})
}

func TestHostingPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		gather := func() hosting.Facts {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (hosting.Facts, error) {
				return w.hosting.Facts(t.Context(), object.Key{Namespace: "garden", Name: w.name}, fresh)
			})
		}
		assert.Zero(t, gather())
		wanted := seed.Seed{
			Meta:              at(object.Key{Name: w.name}),
			Owner:             "a-shoot",
			Provider:          "aws",
			Region:            "north",
			Hidden:            true,
			MinimumVolumeSize: "20Gi",
			Simulated:         []string{"all"},
			Labels:            map[string]string{"name.seed.gardener.cloud/" + w.name: "true", "a": "b"},
			Inherited:         []string{"a"},
			Taints:            []seed.Taint{{Key: "a", Value: "b"}, {Key: "c"}},
			Networks: seed.Networks{
				Nodes:     "10.1.0.0/16",
				Pods:      "10.2.0.0/16",
				Services:  "10.3.0.0/16",
				ShootPods: "10.4.0.0/16",
				Blocked:   []string{"10.5.0.0/16"},
			},
		}
		plain := seed.Seed{
			Owner:    wanted.Owner,
			Provider: "aws",
			Region:   "north",
			Labels:   map[string]string{"name.seed.gardener.cloud/" + w.name: "true"},
		}
		for _, next := range []seed.Seed{wanted, plain} {
			next.Meta = wanted.Meta
			require.NoError(t, w.hosting.Apply(t.Context(), hosting.PutSeed{Seed: next}))
			assert.ErrorIs(t, w.hosting.Apply(t.Context(), hosting.PutSeed{Seed: next}), ports.ErrConflict)
			wanted.Meta = gather().Seed.Meta
			next.Meta = wanted.Meta
			stored := gather().Seed
			assert.Subset(t, stored.Labels, next.Labels, "the API derives further labels")
			assert.Equal(t, next.Labels["a"], stored.Labels["a"])
			stored.Labels = next.Labels
			assert.Equal(t, next, stored)
		}
		require.NoError(t, w.hosting.Apply(t.Context(), hosting.DeleteSeed{Seed: wanted.Meta}))
		assert.Zero(t, gather())
	})
}

func TestInstallationsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		gather := func() installation.Facts {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (installation.Facts, error) {
				return w.installations.Facts(t.Context(), w.name, fresh)
			})
		}
		m, resources := at(object.Key{Name: w.name}), []extension.Resource{{Kind: "Worker", Type: w.name}}
		assert.Zero(t, gather())
		w.PutInstallation(extension.Installation{Meta: m, Seed: "local", Registration: w.name})
		assert.False(t, gather().Registration.Exists())
		w.PutRegistration(extension.Registration{Meta: m, Resources: resources})
		facts := gather()
		assert.Equal(t, resources, facts.Registration.Resources)
		assert.EqualValues(t, "local", facts.Installation.Seed)

		set := installation.SetConditions{Installation: facts.Installation.Meta, Conditions: []object.Condition{{
			Type:         extension.Required,
			Status:       object.False,
			Reason:       "Unused",
			Message:      "It is.",
			Transitioned: noon,
			Updated:      noon,
		}}}
		require.NoError(t, w.installations.Apply(t.Context(), set))
		assert.Equal(t, set.Conditions[0].Message, gather().Installation.Condition(extension.Required).Message)
		assert.ErrorIs(t, w.installations.Apply(t.Context(), set), ports.ErrConflict)
	})
}

func TestEventsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		events := []object.Event{
			object.Warning(object.Shoot, w.newShoot(t, "demo", "").Meta, "Broken", "100%s broken"),
			object.Normal(object.Project, w.project(t, w.name).Project.Meta, "Fine", "It is."),
		}
		for _, e := range events {
			w.events.Record(e)
		}
		harness.Eventually(t, func(c *assert.CollectT) { assert.Subset(c, w.Events(), events) })
	})
}

func TestInventoryPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		keys := object.Ref{Kind: object.Secret, Key: w.key("keys")}
		w.PutTarget(binding.Target{
			Meta:       at(keys.Key),
			Kind:       keys.Kind,
			Finalizers: []string{"example.com/hold"},
			Labels:     map[string]string{binding.ReferenceLabel(object.SecretBinding): "true"},
		})
		w.PutBinding(binding.Binding{
			Meta:        at(w.key("cloud")),
			Kind:        object.SecretBinding,
			Credentials: keys,
			Providers:   []string{"local"},
		})
		w.newShoot(t, "b", "")
		w.newShoot(t, "a", "")
		w.Delete(keys)
		harness.Eventually(t, func(c *assert.CollectT) {
			shoots := harness.Must(w.inventory.Shoots(t.Context(), w.namespace))(c)
			secrets := harness.Must(w.inventory.Entries(t.Context(), object.Secret, w.namespace))(c)
			target, holders, err := w.inventory.Holders(t.Context(), keys)
			require.Equal(c, []any{2, 1, 1, nil}, []any{len(shoots), len(secrets), len(holders), err})
			got := []object.Key{shoots[0].Key, shoots[1].Key, holders[0].Key}
			assert.Equal(c, []object.Key{w.key("a"), w.key("b"), w.key("cloud")}, got)
			assert.Equal(c, ports.Entry{Meta: target.Meta, Bound: true}, secrets[0])
			assert.NotZero(c, target.Deleted)
			projects := harness.Must(w.inventory.Projects(t.Context()))(c)
			assert.True(c, slices.ContainsFunc(projects, func(p project.Project) bool { return p.Namespace == w.namespace }))
		})
	})
}
