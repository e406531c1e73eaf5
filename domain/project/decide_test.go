package project

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
)

func TestLimitsComeBeforeTheFirstAccessAndAfterAnyLaterChangeOfIt(t *testing.T) {
	p := Project{Namespace: "garden-dev", Phase: Ready}
	p.Meta = object.Meta{Key: object.Key{Name: "dev"}, UID: "1", Protected: true}
	rules := []QuotaRule{{Selects: func(map[string]string) bool { return true }}}
	quotaComesFirst := func(have Access) bool {
		changes := Decide(Facts{Project: p, Access: have}, rules).Changes
		quota := slices.IndexFunc(changes, func(c Change) bool { _, is := c.(PutResourceQuota); return is })
		grant := slices.IndexFunc(changes, func(c Change) bool { _, is := c.(PutGrant); return is })
		require.NotContains(t, []int{quota, grant}, -1)
		return quota < grant
	}

	assert.True(t, quotaComesFirst(Access{}))
	assert.False(t, quotaComesFirst(Access{Grants: WantedAccess(p).Grants[:1]}))
}

func TestAProjectWhoseNamespaceHasLostItsLabelsRevokesAccessAndGrantsNone(t *testing.T) {
	viewer := func(name string) Member {
		return Member{Subject: Subject{Kind: "User", Name: name}, Roles: []MemberRole{Viewer}}
	}
	p := Project{Namespace: "garden-dev", Phase: Failed, Members: []Member{viewer("stays"), viewer("leaves")}}
	p.Meta = object.Meta{Key: object.Key{Name: "dev"}, UID: "1", Protected: true}
	unlabelled := Namespace{Meta: object.Meta{Key: object.Key{Name: "garden-dev"}, UID: "2"}}
	f := Facts{Project: p, Namespace: unlabelled, Access: WantedAccess(p)}
	assert.Empty(t, Decide(f, nil).Changes)

	f.Project.Members = []Member{viewer("stays"), viewer("joins")}
	for i := range f.Access.Grants {
		f.Access.Grants[i].Role = "edited"
	}
	onProject := Grant{
		Key:      object.Key{Name: "gardener.cloud:system:project-viewer:dev"},
		Owner:    p.UID,
		Role:     "edited",
		Subjects: []Subject{viewer("stays").Subject},
	}
	inNamespace := object.Key{Namespace: "garden-dev", Name: "gardener.cloud:system:project-viewer"}
	want := []Change{PutGrant{Project: p.Meta, Grant: onProject}, DeleteGrant{Key: inNamespace}}
	assert.Equal(t, want, Decide(f, nil).Changes)

	for i := range f.Access.Grants {
		f.Access.Grants[i].Owner = "another Project"
	}
	assert.Empty(t, Decide(f, nil).Changes)
}
