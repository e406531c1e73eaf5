package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
)

type (
	limits = map[string]project.Quantity
	texts  = map[string]string
)

const (
	shootCount      = "count/shoots.core.gardener.cloud"
	secretCount     = "count/secrets"
	secretsPerShoot = "quota.gardener.cloud/secrets-per-shoot"
)

var gardenerQuota = inDev("gardener")

func forTier(tier string, template project.ResourceQuota) project.QuotaRule {
	return project.QuotaRule{Selects: func(labels texts) bool { return labels["tier"] == tier }, Template: template}
}

func TestTheFirstMatchingQuotaAppliesAndHandEditsSurvive(t *testing.T) {
	s := readyProject(t)
	s.service.Quotas = []project.QuotaRule{
		forTier("trial", project.ResourceQuota{Labels: texts{"a": "b"}, Hard: limits{shootCount: "1", secretCount: "10"}}),
		forTier("trial", project.ResourceQuota{Hard: limits{shootCount: "100"}}),
	}
	s.settle()
	assert.False(t, s.ResourceQuota(gardenerQuota).Exists(), "no rule matches")

	trial := devProject()
	trial.Labels = texts{"tier": "trial"}
	s.PutProject(trial)
	p := s.settle()
	assert.Equal(t, limits{shootCount: "1", secretCount: "10"}, s.ResourceQuota(gardenerQuota).Hard)
	assert.Equal(t, p.UID, s.ResourceQuota(gardenerQuota).Owner)

	s.PutResourceQuota(project.ResourceQuota{
		Meta:   meta(gardenerQuota),
		Labels: texts{"mine": "too"},
		Hard:   limits{shootCount: "5", "pods": "1"},
	})
	s.settle()
	assert.Equal(t, limits{shootCount: "5", secretCount: "10"}, s.ResourceQuota(gardenerQuota).Hard)
	assert.Equal(t, texts{"a": "b", "mine": "too"}, s.ResourceQuota(gardenerQuota).Labels)
}

func TestSizingMakesRoomForShootsObjects(t *testing.T) {
	perShoot := func(count string) texts { return texts{secretsPerShoot: count} }
	for name, c := range map[string]struct {
		hard, want             limits
		recorded, wantRecorded texts
	}{
		"too small for the Shoot limit": {
			hard: limits{shootCount: "5", secretCount: "10"},
			want: limits{shootCount: "5", secretCount: "20"}, wantRecorded: perShoot("4"),
		},
		"large enough": {
			hard: limits{shootCount: "5", secretCount: "21"},
			want: limits{shootCount: "5", secretCount: "21"}, wantRecorded: perShoot("4"),
		},
		"by the Shoots that exist": {
			hard:         limits{secretCount: "1", "count/configmaps": "1"},
			want:         limits{secretCount: "4", "count/configmaps": "2"},
			wantRecorded: texts{secretsPerShoot: "4", "quota.gardener.cloud/configmaps-per-shoot": "2"},
		},
		"a lower factor on record": {
			hard: limits{shootCount: "5", secretCount: "50"}, recorded: perShoot("3"),
			want: limits{shootCount: "5", secretCount: "55"}, wantRecorded: perShoot("4"),
		},
		"a higher factor on record": {
			hard: limits{secretCount: "1"}, recorded: perShoot("9"),
			want: limits{secretCount: "1"}, wantRecorded: perShoot("4"),
		},
		"lowered by hand since": {
			hard: limits{secretCount: "1"}, recorded: perShoot("4"),
			want: limits{secretCount: "1"}, wantRecorded: perShoot("4"),
		},
		"no such limit": {
			hard: limits{shootCount: "5"}, recorded: perShoot("3"),
			want: limits{shootCount: "5"}, wantRecorded: perShoot("3"),
		},
		"not a count": {
			hard: limits{secretCount: "1"}, recorded: perShoot("-1"),
			want: limits{secretCount: "1"}, wantRecorded: perShoot("-1"),
		},
	} {
		s := readyProject(t)
		s.PutShoot(newShoot(demo))
		ours, elsewhere := inDev("any"), object.Key{Namespace: "default", Name: "any"}
		for _, key := range []object.Key{ours, elsewhere} {
			s.PutResourceQuota(project.ResourceQuota{Meta: meta(key), Annotations: c.recorded, Hard: c.hard})
		}

		settle(t, s.Garden, (&service.Sizing{Projects: s.Projects(), Events: s}).Reconcile, ours, elsewhere)

		assert.Equal(t, c.want, s.ResourceQuota(ours).Hard, name)
		assert.Equal(t, c.wantRecorded, s.ResourceQuota(ours).Annotations, name)
		assert.Equal(t, c.hard, s.ResourceQuota(elsewhere).Hard, name)
	}
}

func TestAConfiguredFactorRaisesTheLimitOnlyOnce(t *testing.T) {
	s := readyProject(t)
	s.service.Quotas = []project.QuotaRule{forTier("", project.ResourceQuota{
		Annotations: texts{secretsPerShoot: "3"},
		Hard:        limits{shootCount: "5", secretCount: "50"},
	})}

	for range 3 {
		s.settle()
		settle(t, s.Garden, (&service.Sizing{Projects: s.Projects(), Events: s}).Reconcile, gardenerQuota)
	}

	assert.EqualValues(t, "55", s.ResourceQuota(gardenerQuota).Hard[secretCount])
}
