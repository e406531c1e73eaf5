package service_test

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

const (
	memberRole = "gardener.cloud:system:project-member"
	viewerRole = "gardener.cloud:system:project-viewer"
	keep       = "namespace.gardener.cloud/keep-after-project-deletion"
)

var adoptable = map[string]string{"gardener.cloud/role": "project", "project.gardener.cloud/name": "dev"}

type projectStory struct {
	*fake.Garden
	t       *testing.T
	service *service.Projects
}

func newProjectStory(t *testing.T) projectStory {
	g := fake.NewGarden()
	return projectStory{g, t, &service.Projects{Projects: g.Projects(), Events: g}}
}

func readyProject(t *testing.T, members ...project.Member) projectStory {
	s := newProjectStory(t)
	s.PutProject(devProject(members...))
	require.Equal(t, project.Ready, s.settle().Phase)
	return s
}

func (s projectStory) settle() project.Project {
	s.t.Helper()
	settle(s.t, s.Garden, s.service.Reconcile, dev)
	return s.Project("dev").Project
}

// subjects returns the names that each grant has, by the grant's key.
func (s projectStory) subjects() map[string][]string {
	all := map[string][]string{}
	for _, grant := range s.Project("dev").Access.Grants {
		all[grant.Key.String()] = nil
		for _, subject := range grant.Subjects {
			all[grant.Key.String()] = append(all[grant.Key.String()], subject.Name)
		}
	}
	return all
}

func (s projectStory) annotate(key, value string) {
	n := s.Namespace(namespace)
	n.Annotations = maps.Clone(n.Annotations)
	n.Annotations[key] = value
	s.PutNamespace(n)
}

func member(name string, roles ...project.MemberRole) project.Member {
	return project.Member{Subject: user(name), Roles: roles}
}

func TestAProjectWithoutANamespaceGetsOne(t *testing.T) {
	s := newProjectStory(t)
	s.PutProject(project.Project{Meta: meta(dev), Owner: owner})

	p := s.settle()

	assert.Equal(t, "garden-dev-4a49a", p.Namespace, "the first five hex digits of SHA-256(uid-1)")
	assert.Equal(t, project.Ready, p.Phase)
	assert.Equal(t, p.Generation, p.ObservedGeneration)
	assert.True(t, p.Protected)
	n := s.Namespace(p.Namespace)
	assert.Equal(t, adoptable, n.Labels)
	assert.Equal(t, map[string]string{
		"namespace.gardener.cloud/project": "uid-1", "namespace.gardener.cloud/created-by-project-controller": "true",
	}, n.Annotations)
	assert.Equal(t, p.UID, n.Owner)
	assert.Len(t, s.subjects(), 7)
	assert.Equal(t, []string{"Normal NamespaceReconcileSuccessful"}, events(s.Garden))
}

func TestALabelledNamespaceIsAdoptedButNeverOwned(t *testing.T) {
	s := newProjectStory(t)
	s.PutNamespace(project.Namespace{
		Meta:        meta(object.Key{Name: namespace}),
		Labels:      adoptable,
		Annotations: map[string]string{"team": "a", keep: "false"},
	})
	s.PutProject(devProject())

	p := s.settle()

	assert.Equal(t, project.Ready, p.Phase)
	annotations := map[string]string{"team": "a", keep: "true", "namespace.gardener.cloud/project": string(p.UID)}
	assert.Equal(t, annotations, s.Namespace(namespace).Annotations)
	assert.Empty(t, s.Namespace(namespace).Owner)
}

func TestAnotherNamespaceIsLeftAlone(t *testing.T) {
	for name, n := range map[string]project.Namespace{
		"unlabelled":    {},
		"other project": {Labels: map[string]string{"gardener.cloud/role": "project", "project.gardener.cloud/name": "ops"}},
		"foreign UID":   {Labels: adoptable, Annotations: map[string]string{"namespace.gardener.cloud/project": "earlier"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newProjectStory(t)
			n.Key.Name = namespace
			s.PutNamespace(n)
			before := s.Namespace(namespace)
			s.PutProject(devProject())

			assert.Equal(t, project.Failed, s.settle().Phase)
			assert.Empty(t, s.subjects())
			assert.Equal(t, []string{"Warning NamespaceReconcileFailed"}, events(s.Garden))

			s.Delete(ref(object.Project, dev))
			assert.False(t, s.settle().Exists())
			assert.Equal(t, before, s.Namespace(namespace))
		})
	}
}

func TestSubjectsFollowTheMembersRoles(t *testing.T) {
	s := readyProject(t,
		member("a", project.Admin, project.UserAccessManager),
		member("v", project.Viewer),
		member("s", project.ServiceAccountManager),
	)

	assert.Equal(t, map[string][]string{
		"gardener.cloud:system:project:dev":                              {"owner"},
		"gardener.cloud:system:project-uam:dev":                          {"a"},
		memberRole + ":dev":                                              {"a", "owner"},
		viewerRole + ":dev":                                              {"v"},
		"garden-dev/" + memberRole:                                       {"a", "owner"},
		"garden-dev/" + viewerRole:                                       {"v"},
		"garden-dev/gardener.cloud:system:project-serviceaccountmanager": {"owner", "s"},
	}, s.subjects())

	s.PutProject(devProject(member("a", project.Viewer)))
	s.settle()

	assert.Equal(t, []string{"owner"}, s.subjects()["garden-dev/"+memberRole])
	assert.Equal(t, []string{"a"}, s.subjects()["garden-dev/"+viewerRole])
	assert.Contains(t, s.subjects(), "gardener.cloud:system:project-uam:dev", "a binding exists even when empty")
	assert.Empty(t, s.subjects()["gardener.cloud:system:project-uam:dev"])
}

func TestAnExtensionRoleComesAndGoes(t *testing.T) {
	const name = "gardener.cloud:extension:project:dev:x"
	s := readyProject(t, member("e", "extension:x"))

	assert.Equal(t, []string{"e"}, s.subjects()["garden-dev/"+name])
	assert.Contains(t, s.Project("dev").Access.Roles, project.Role{
		Name:       name,
		Owner:      s.Project("dev").Project.UID,
		Aggregates: []map[string]string{{"rbac.gardener.cloud/aggregate-to-extension-role": "x"}},
		Labels:     map[string]string{"gardener.cloud/role": "extension-project-role", "project.gardener.cloud/name": "dev"},
	})

	s.PutProject(devProject())
	s.settle()

	assert.Len(t, s.subjects(), 7)
	assert.Len(t, s.Project("dev").Access.Roles, 4)
}

func TestEditedOrDeletedAccessIsRestored(t *testing.T) {
	s := readyProject(t)
	want := s.Project("dev").Access
	grant, role := want.Grants[0], want.Roles[0]
	grant.Subjects, role.Rules = []project.Subject{user("intruder")}, nil
	for _, drift := range []project.Change{
		project.PutGrant{Grant: grant},
		project.PutRole{Role: role},
		project.DeleteGrant{Key: inDev(memberRole)},
	} {
		require.NoError(t, s.Projects().Apply(t.Context(), drift))
		require.NotEqual(t, want, s.Project("dev").Access)

		s.settle()

		assert.Equal(t, want, s.Project("dev").Access)
	}
}

func TestDeletionWaitsForShootsAndThenTakesTheNamespace(t *testing.T) {
	s := readyProject(t, member("a", project.Admin))
	s.PutShoot(newShoot(demo))
	s.Delete(ref(object.Project, dev))

	assert.Equal(t, project.Terminating, s.settle().Phase)
	assert.Contains(t, events(s.Garden), "Warning NamespaceNotEmpty")
	assert.False(t, s.Namespace(namespace).Terminating)

	s.PutProject(devProject())
	s.settle()
	assert.Equal(t, []string{"owner"}, s.subjects()["garden-dev/"+memberRole], "a removed member loses access meanwhile")

	s.Delete(ref(object.Shoot, demo))
	assert.True(t, s.settle().Exists())
	assert.True(t, s.Namespace(namespace).Terminating)
	assert.Contains(t, events(s.Garden), "Normal NamespaceMarkedForDeletion")

	s.Delete(ref(object.Namespace, object.Key{Name: namespace}))
	assert.False(t, s.settle().Exists())
}

func TestANamespaceIsNotDeletedBecauseOfAStaleCache(t *testing.T) {
	for name, meanwhile := range map[string]func(projectStory){
		"a Shoot appears":   func(s projectStory) { s.PutShoot(newShoot(demo)) },
		"it is marked kept": func(s projectStory) { s.annotate(keep, "true") },
	} {
		t.Run(name, func(t *testing.T) {
			s := readyProject(t)
			s.Delete(ref(object.Project, dev))
			s.Lag()
			meanwhile(s)

			_, err := s.service.Reconcile(t.Context(), dev)

			require.NoError(t, err)
			assert.True(t, s.Namespace(namespace).Exists())
			assert.False(t, s.Namespace(namespace).Terminating)
		})
	}
}

func TestAKeptNamespaceStaysUnmarked(t *testing.T) {
	s := readyProject(t)
	s.annotate(keep, "true")
	s.settle()
	assert.Empty(t, s.Namespace(namespace).Owner, "garbage collection must not be able to take it")

	s.Delete(ref(object.Project, dev))

	assert.False(t, s.settle().Exists())
	n := s.Namespace(namespace)
	assert.True(t, n.Exists())
	assert.Empty(t, n.Labels)
	assert.Empty(t, n.Annotations)
}

func TestAFailedWriteFailsTheProjectUntilARetrySucceeds(t *testing.T) {
	s := newProjectStory(t)
	s.PutProject(devProject())
	s.FailWrites(nil, nil, errBroken)

	_, err := s.service.Reconcile(t.Context(), dev)

	require.ErrorIs(t, err, errBroken)
	assert.Equal(t, project.Failed, s.Project("dev").Project.Phase)
	assert.Equal(t, []string{"Warning NamespaceReconcileFailed"}, events(s.Garden))
	assert.Equal(t, project.Ready, s.settle().Phase)
}

func TestALostRaceDoesNotFailTheProject(t *testing.T) {
	s := newProjectStory(t)
	s.PutProject(devProject())
	s.FailWrites(nil, nil, ports.ErrConflict)

	_, err := s.service.Reconcile(t.Context(), dev)

	require.ErrorIs(t, err, ports.ErrConflict)
	assert.Equal(t, project.Pending, s.Project("dev").Project.Phase)
	assert.Empty(t, s.Events())
}

func TestActivityMovesTheTimestampOnlyForward(t *testing.T) {
	s := readyProject(t)
	activity := &service.Activity{Projects: s.Projects(), Events: s, Clock: s}
	s.Advance(time.Hour)
	noted := s.Now()

	settle(t, s.Garden, activity.Reconcile, object.Key{Name: namespace}, object.Key{Name: "no-project"})
	assert.Equal(t, noted, s.Project("dev").Project.LastActivity)

	s.Advance(-time.Minute)
	settle(t, s.Garden, activity.Reconcile, object.Key{Name: namespace})
	assert.Equal(t, noted, s.Project("dev").Project.LastActivity)
}

func TestAnExtensionRoleThatCannotBeCreatedDoesNotKeepARemovedMemberIn(t *testing.T) {
	s := readyProject(t, member("v", project.Viewer))
	s.PutProject(devProject(member("e", "extension:not a label")))
	s.FailWrites(nil, nil, errBroken)

	_, err := s.service.Reconcile(t.Context(), dev)

	require.ErrorIs(t, err, errBroken)
	assert.Empty(t, s.subjects()["garden-dev/"+viewerRole])
}

func TestDeletingAFailedProjectLeavesTheAccessOfTheProjectThatOwnsTheNamespace(t *testing.T) {
	s := readyProject(t)
	want, intruder := s.subjects(), object.Key{Name: "intruder"}
	s.PutProject(project.Project{Meta: meta(intruder), Namespace: namespace, Owner: user("intruder")})
	settle(t, s.Garden, s.service.Reconcile, intruder)

	s.Delete(ref(object.Project, intruder))
	settle(t, s.Garden, s.service.Reconcile, intruder)

	assert.False(t, s.Project("intruder").Project.Exists())
	assert.Equal(t, want, s.subjects())
}
