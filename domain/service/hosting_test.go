package service_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

var host = object.Key{Namespace: "garden", Name: "host"}

// hostStory has Shoot garden/host, which has not been reconciled yet.
type hostStory struct{ *shootStory }

func newHostStory(t *testing.T, useAsSeed string) hostStory {
	s := hostStory{newShootStory(t)}
	s.PutProject(project.Project{Meta: meta(object.Key{Name: "garden"}), Namespace: "garden", Owner: owner})
	wanted := newShoot(host)
	wanted.Seed, wanted.Region, wanted.UseAsSeed = "local", "north", useAsSeed
	wanted.Labels = map[string]string{
		"env":                         "dev",
		"shoot.gardener.cloud/status": "healthy",
		"networking.extensions.gardener.cloud/calico": "true",
	}
	s.PutShoot(wanted)
	return s
}

func (s hostStory) register() {
	settle(s.t, s.Garden, (&service.Hosting{Hosting: s.Hosting(), Sites: s, Events: s}).Reconcile, host)
}

func (s hostStory) run() hosting.Facts {
	for range 2 {
		settle(s.t, s.Garden, s.shoots.Reconcile, host)
		s.register()
	}
	return s.facts()
}

func (s hostStory) facts() hosting.Facts {
	facts, err := s.Hosting().Facts(s.t.Context(), host, ports.Live)
	require.NoError(s.t, err)
	return facts
}

func (s hostStory) change(edit func(*fake.Shoot)) hosting.Facts {
	stored := s.Shoot(host)
	edit(&stored)
	s.PutShoot(stored)
	return s.run()
}

func (s hostStory) lastWarning() string {
	warnings := slices.DeleteFunc(s.Events(), func(e object.Event) bool { return !e.Warning })
	require.NotEmpty(s.t, warnings)
	return string(warnings[len(warnings)-1].Reason) + ": " + warnings[len(warnings)-1].Message
}

func (s hostStory) placeGuest() {
	guest := newShoot(demo)
	guest.Seed = "host"
	s.PutShoot(guest)
}

func TestAShootBecomesASeedOnceItHasSucceeded(t *testing.T) {
	s := newHostStory(t, "true,no-gardenlet,protected,minimumVolumeSize=20Gi,"+
		"blockCIDRs=10.1.0.0/16;10.2.0.0/16,shootDefaults.pods=10.3.0.0/16,backup.provider=secret")
	s.register()
	assert.False(t, s.facts().Seed.Exists())

	f := s.run()

	assert.Equal(t, seed.Seed{
		Meta:              f.Seed.Meta,
		Owner:             f.Shoot.UID,
		Provider:          "local",
		Region:            "north",
		Taints:            []seed.Taint{{Key: seed.Protected}},
		MinimumVolumeSize: "20Gi",
		Labels:            map[string]string{"env": "dev", "gardener.cloud/role": "seed"},
		Inherited:         []string{"env"},
		Networks:          seed.Networks{ShootPods: "10.3.0.0/16", Blocked: []string{"10.1.0.0/16", "10.2.0.0/16"}},
	}, f.Seed)
	assert.Equal(t, f.Shoot.UID, f.Secret.Owner)
	warning := `SeedRegistration: These options of use-as-seed have no effect in Espalier: ["backup.provider"].`
	assert.Equal(t, warning, s.lastWarning())
}

func TestTheAnnotationCountsOnlyInNamespaceGardenAndWithTrue(t *testing.T) {
	assert.False(t, shoot.Shoot{Meta: meta(demo), UseAsSeed: "true"}.WantsToBeSeed())
	for _, inert := range []string{"", "protected", "false", "protected, true"} {
		assert.False(t, newHostStory(t, inert).run().Seed.Exists(), "%q", inert)
	}
}

func TestTheSeedFollowsItsShootAndKeepsWhatTheOperatorAdds(t *testing.T) {
	s := newHostStory(t, "true,protected")
	edited := s.run().Seed
	edited.Labels = map[string]string{"env": "dev", "mine": "yes"}
	edited.Taints = append(edited.Taints, seed.Taint{Key: "mine"})
	s.PutSeed(edited)

	f := s.change(func(h *fake.Shoot) { h.UseAsSeed, h.Labels = "true,protected,unprotected,visible,invisible", nil })
	assert.Equal(t, map[string]string{"mine": "yes", "gardener.cloud/role": "seed"}, f.Seed.Labels)
	assert.Equal(t, []seed.Taint{{Key: "mine"}, {Key: seed.Invisible}}, f.Seed.Taints)

	assert.Equal(t, f.Seed, s.change(func(h *fake.Shoot) { h.UseAsSeed = "true,blockCIDRs=10.0.0.0" }).Seed)
	assert.Contains(t, s.lastWarning(), `option blockCIDRs: "10.0.0.0" is not a network`)

	assert.True(t, s.change(func(h *fake.Shoot) { h.UseAsSeed = "true" }).Seed.Visible())
	assert.False(t, s.change(func(h *fake.Shoot) { h.Hibernation.Enabled = true }).Seed.Visible())
}

func TestASeedMadeFromAShootIsDeletedOnceItHostsNothing(t *testing.T) {
	s := newHostStory(t, "true")
	s.run()
	s.placeGuest()

	f := s.change(func(h *fake.Shoot) { h.UseAsSeed = "" })
	assert.True(t, f.Seed.Exists() && f.Seed.Hidden && f.Secret.Exists())
	warning := `SeedDeletion: Seed "host" takes no more Shoots, and stays until these are deleted: ` +
		"[Shoot garden-dev/demo]"
	assert.Contains(t, s.lastWarning(), warning)

	s.Delete(ref(object.Shoot, demo))
	catchUp := s.Lag()
	s.placeGuest()
	s.register()
	assert.False(t, s.facts().Seed.Terminating, "the cache has not seen that Shoot")
	catchUp()

	s.Delete(ref(object.Shoot, demo))
	f = s.run()
	assert.False(t, f.Seed.Exists() || f.Secret.Exists())
}

func TestAForeignSeedOrSecretIsLeftAlone(t *testing.T) {
	for what, put := range map[string]func(hostStory){
		`Seed "host" exists`: func(s hostStory) {
			s.PutSeed(seed.Seed{Meta: meta(object.Key{Name: "host"}), Provider: "theirs"})
		},
		"Secret garden/seed-host exists": func(s hostStory) { s.PutSeedSecret("host") },
	} {
		s := newHostStory(t, "true")
		put(s)
		before := s.facts()
		s.run()
		assert.Contains(t, s.lastWarning(), what)

		s.change(func(h *fake.Shoot) { h.UseAsSeed = "" })
		s.Delete(ref(object.Shoot, host))
		after := s.run()
		assert.False(t, after.Shoot.Exists())
		assert.Equal(t, []any{before.Seed, before.Secret}, []any{after.Seed, after.Secret})
	}
}

func TestAShootThatHostsOthersIsNeitherHibernatedNorDeleted(t *testing.T) {
	s := newHostStory(t, "true")
	s.run()
	s.placeGuest()

	s.change(func(h *fake.Shoot) { h.Hibernation.Enabled = true })
	s.Delete(ref(object.Shoot, host))
	f := s.run()
	description := "The cluster keeps running while it hosts [Shoot garden-dev/demo]."
	assert.Equal(t, description, f.Shoot.Status.Operation.Description)
	assert.True(t, s.plane(f.Shoot.ControlPlaneID()).Running)

	s.Delete(ref(object.Shoot, demo))
	f = s.run()
	assert.False(t, f.Shoot.Exists() || f.Seed.Exists())
}

func TestOnlyAHibernatedHostLosesItsExtensionsWithoutAnUninstall(t *testing.T) {
	for _, hibernated := range []bool{false, true} {
		s := newHostStory(t, "true")
		s.run()
		s.change(func(h *fake.Shoot) { h.Hibernation.Enabled = hibernated })
		s.PutInstallation(extension.Installation{Meta: meta(object.Key{Name: "a"}), Seed: "host"})
		toProtect := map[object.Kind]object.Meta{
			object.Seed:                   s.facts().Seed.Meta,
			object.ControllerInstallation: s.Installation("a").Meta,
		}
		for kind, of := range toProtect {
			require.NoError(t, s.Installations().Apply(t.Context(), installation.Protect{Kind: kind, Of: of}))
		}

		s.Delete(ref(object.Shoot, host))
		f := s.run()

		assert.True(t, f.Seed.Terminating && f.Secret.Exists())
		assert.Contains(t, f.Shoot.Status.Operation.Description, `Waiting for Seed "host"`)
		assert.Equal(t, hibernated, len(f.Installations) == 0)
	}
}
