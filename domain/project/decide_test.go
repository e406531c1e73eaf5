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
