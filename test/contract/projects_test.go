package contract

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestProjectsPort_AProjectsOwnFields(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		name := harness.UniqueName()
		assert.Zero(t, w.project(t, name))
		w.PutProject(project.Project{
			Meta:  at(object.Key{Name: name}),
			Owner: project.Subject{Kind: project.User, Name: "owner"},
		})
		first := w.project(t, name).Project
		assert.Equal(t, []project.Member{{
			Subject: first.Owner,
			Roles:   []project.MemberRole{"admin", "owner"},
		}}, first.Members)

		for _, change := range []project.Change{
			project.RecordActivity{Project: first.Meta, At: noon},
			project.Protect{Project: first.Meta},
			project.SetPhase{Project: first.Meta, Phase: project.Ready},
			project.AssignNamespace{Project: first.Meta, Namespace: "garden-" + name},
		} {
			require.NoError(t, w.projects.Apply(t.Context(), change))
		}

		p := harness.Must(w.projects.OfNamespace(t.Context(), "garden-"+name))(t)
		got := []any{p.Protected, p.Phase, p.LastActivity, p.ObservedGeneration, p.Generation}
		assert.Equal(t, []any{true, project.Ready, noon, int64(1), int64(2)}, got)
		successor := p.Meta
		successor.UID = "another"
		for _, outdated := range []project.Change{
			project.RecordActivity{Project: first.Meta, At: noon.Add(time.Hour)}, project.Release{Project: first.Meta},
			project.SetPhase{Project: successor, Phase: project.Failed}, project.Protect{Project: successor},
		} {
			assert.ErrorIs(t, w.projects.Apply(t.Context(), outdated), ports.ErrConflict, "%T", outdated)
		}

		w.Delete(object.Ref{Kind: object.Project, Key: p.Key})
		p = w.project(t, name).Project
		assert.True(t, p.Terminating)
		require.NoError(t, w.projects.Apply(t.Context(), project.Release{Project: p.Meta}))
		assert.Zero(t, w.project(t, name))
	})
}

func TestProjectsPort_TheNamespace(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		facts := w.project(t, w.name)
		p, first := facts.Project.Meta, facts.Namespace
		marked := first
		marked.Labels = maps.Collect(maps.All(first.Labels))
		marked.Annotations = map[string]string{"a": "b"}
		marked.Owner = p.UID
		marked.Labels["c"] = "d"
		require.NoError(t, w.projects.Apply(t.Context(), project.PutNamespace{Project: p, From: first, To: marked}))
		second := w.project(t, w.name).Namespace
		marked.Meta = second.Meta
		assert.Equal(t, marked, second)

		for _, outdated := range []project.Change{
			project.PutNamespace{Project: p, From: first, To: first},
			project.PutNamespace{Project: p, To: first},
			project.DeleteNamespace{Namespace: first.Meta},
		} {
			assert.ErrorIs(t, w.projects.Apply(t.Context(), outdated), ports.ErrConflict, "%T", outdated)
		}

		require.NoError(t, w.projects.Apply(t.Context(), project.PutNamespace{Project: p, From: second, To: first}))
		third := w.project(t, w.name).Namespace
		first.Meta = third.Meta
		assert.Equal(t, first, third)

		w.newShoot(t, "demo", "")
		require.NoError(t, w.projects.Apply(t.Context(), project.Protect{Project: p}))
		w.Delete(object.Ref{Kind: object.Project, Key: p.Key})
		assert.Equal(t, []object.Key{w.key("demo")}, w.project(t, w.name).Shoots)
		require.NoError(t, w.projects.Apply(t.Context(), project.DeleteNamespace{Namespace: third.Meta}))
		assert.True(t, w.project(t, w.name).Namespace.Terminating)
	})
}

func TestProjectsPort_Access(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		p := w.project(t, w.name).Project
		plain := project.WantedAccess(p)
		p.Members = append(p.Members, project.Member{
			Subject: project.Subject{Kind: project.ServiceAccount, Namespace: "a", Name: "b"},
			Roles:   []project.MemberRole{"extension:x"},
		})
		extended := project.WantedAccess(p)
		has := func(want project.Access) {
			t.Helper()
			have := w.project(t, w.name).Access
			assert.ElementsMatch(t, want.Roles, have.Roles)
			assert.ElementsMatch(t, want.Grants, have.Grants)
		}
		wrongRole := extended.Grants[0]
		wrongRole.Role = "view"
		require.NoError(t, w.projects.Apply(t.Context(), project.PutGrant{Project: p.Meta, Grant: wrongRole}))

		for _, role := range extended.Roles {
			require.NoError(t, w.projects.Apply(t.Context(), project.PutRole{Project: p.Meta, Role: role}))
		}
		for _, grant := range extended.Grants {
			require.NoError(t, w.projects.Apply(t.Context(), project.PutGrant{Project: p.Meta, Grant: grant}))
		}
		has(extended)

		for range 2 {
			require.NoError(t, w.projects.Apply(t.Context(), project.DeleteRole{Name: extended.Roles[4].Name}))
			require.NoError(t, w.projects.Apply(t.Context(), project.DeleteGrant{Key: extended.Grants[7].Key}))
		}
		has(plain)
	})
}

func TestProjectsPort_UsageAndStaleness(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		gather := func() project.Usage {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (project.Usage, error) {
				return w.projects.Usage(t.Context(), w.name, fresh)
			})
		}
		secret := object.Ref{Kind: object.Secret, Key: w.key("cloud")}
		used := binding.Binding{
			Kind:        object.SecretBinding,
			Meta:        at(w.key("used")),
			Credentials: secret,
			Providers:   []string{"local"},
		}
		unused := used
		unused.Key.Name = "unused"
		w.PutTarget(binding.Target{Kind: secret.Kind, Meta: at(secret.Key)})
		w.PutBinding(used)
		w.PutBinding(unused)
		w.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: at(w.key("demo"))}, Binding: used.Ref()})
		w.PutBackupEntry(w.key("backup"))
		first := gather()
		assert.True(t, first.Namespace.Exists())
		want := []object.Ref{{Kind: object.Shoot, Key: w.key("demo")}, {Kind: object.BackupEntry, Key: w.key("backup")}}
		assert.Equal(t, want, first.Residents)
		require.Len(t, first.Loans, 1)
		assert.Equal(t, []any{secret, []object.Key{w.key("demo")}}, []any{first.Loans[0].Target.Ref(), first.Loans[0].Shoots})

		for _, staleness := range []project.Staleness{{Since: noon, AutoDelete: noon.Add(time.Hour)}, {Since: noon}, {}} {
			setStaleness := project.SetStaleness{Project: gather().Project.Meta, Staleness: staleness}
			require.NoError(t, w.projects.Apply(t.Context(), setStaleness))
			assert.Equal(t, staleness, gather().Project.Staleness)
			assert.Equal(t, staleness.AutoDelete.IsZero(), gather().Announced.IsZero())
		}

		outdated := project.Delete{Project: first.Project.Meta, At: noon}
		assert.ErrorIs(t, w.projects.Apply(t.Context(), outdated), ports.ErrConflict)
		require.NoError(t, w.projects.Apply(t.Context(), project.Delete{Project: gather().Project.Meta, At: noon}))
		assert.Zero(t, gather())
	})
}

func TestProjectsPort_TheResourceQuota(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		p := w.project(t, w.name).Project.Meta
		quota := project.ResourceQuota{
			Meta:        at(w.key("gardener")),
			Owner:       p.UID,
			Labels:      map[string]string{"a": "b"},
			Annotations: map[string]string{"c": "d"},
			Hard:        map[string]project.Quantity{"count/secrets": "10", "count/configmaps": "5"},
		}
		// kube-controller-manager writes the quota's status, so a write may take a second try.
		apply := func(change func(object.Meta) project.Change) {
			harness.Eventually(t, func(c *assert.CollectT) {
				assert.NoError(c, w.projects.Apply(t.Context(), change(w.project(t, w.name).Quota.Meta)))
			})
		}
		w.newShoot(t, "demo", "")
		require.NoError(t, w.projects.Apply(t.Context(), project.PutResourceQuota{Project: p, Quota: quota}))
		putResourceQuota := project.PutResourceQuota{Project: p, Quota: quota}
		assert.ErrorIs(t, w.projects.Apply(t.Context(), putResourceQuota), ports.ErrConflict)
		first := w.project(t, w.name).Quota.Meta

		delete(quota.Hard, "count/configmaps")
		apply(func(seen object.Meta) project.Change {
			quota.Meta = seen
			return project.PutResourceQuota{Project: p, Quota: quota}
		})
		apply(func(seen object.Meta) project.Change {
			return project.Resize{
				Quota:       seen,
				Annotations: map[string]string{"e": "f"},
				Limits:      map[string]int64{"count/secrets": 20},
			}
		})
		resize := project.Resize{Quota: first, Limits: map[string]int64{"count/secrets": 1}}
		assert.ErrorIs(t, w.projects.Apply(t.Context(), resize), ports.ErrConflict)

		sizing := harness.Must(w.projects.Sizing(t.Context(), quota.Key))(t)
		assert.Equal(t, project.Sizing{
			Quota:       sizing.Quota,
			Annotations: map[string]string{"c": "d", "e": "f"},
			Limits:      map[string]int64{"count/secrets": 20},
			InProject:   true,
			Shoots:      1,
		}, sizing)
		assert.Equal(t, p.UID, w.project(t, w.name).Quota.Owner)
	})
}
