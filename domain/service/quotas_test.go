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

func TestPRJ6_TheFirstMatchingQuotaAppliesAndHandEditsSurvive(t *testing.T) {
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

	s.PutResourceQuota(project.ResourceQuota{Meta: meta(gardenerQuota), Labels: texts{"mine": "too"}, Hard: limits{shootCount: "5", "pods": "1"}})
	s.settle()
	assert.Equal(t, limits{shootCount: "5", secretCount: "10"}, s.ResourceQuota(gardenerQuota).Hard)
	assert.Equal(t, texts{"a": "b", "mine": "too"}, s.ResourceQuota(gardenerQuota).Labels)
}

func TestSizingMakesRoomForShootsObjects(t *testing.T) {
	for name, c := range map[string]struct {
		hard, want     limits
		recorded, then texts
	}{
		"too small for the Shoot limit": {limits{shootCount: "5", secretCount: "10"}, limits{shootCount: "5", secretCount: "20"}, nil, texts{secretsPerShoot: "4"}},
		"large enough":                  {limits{shootCount: "5", secretCount: "21"}, limits{shootCount: "5", secretCount: "21"}, nil, texts{secretsPerShoot: "4"}},
		"by the Shoots that exist": {limits{secretCount: "1", "count/configmaps": "1"}, limits{secretCount: "4", "count/configmaps": "2"},
			nil, texts{secretsPerShoot: "4", "quota.gardener.cloud/configmaps-per-shoot": "2"}},
		"a lower factor on record":  {limits{shootCount: "5", secretCount: "50"}, limits{shootCount: "5", secretCount: "55"}, texts{secretsPerShoot: "3"}, texts{secretsPerShoot: "4"}},
		"a higher factor on record": {limits{secretCount: "1"}, limits{secretCount: "1"}, texts{secretsPerShoot: "9"}, texts{secretsPerShoot: "4"}},
		"lowered by hand since":     {limits{secretCount: "1"}, limits{secretCount: "1"}, texts{secretsPerShoot: "4"}, texts{secretsPerShoot: "4"}},
		"no such limit":             {limits{shootCount: "5"}, limits{shootCount: "5"}, texts{secretsPerShoot: "3"}, texts{secretsPerShoot: "3"}},
		"not a count":               {limits{secretCount: "1"}, limits{secretCount: "1"}, texts{secretsPerShoot: "-1"}, texts{secretsPerShoot: "-1"}},
	} {
		s := readyProject(t)
		s.PutShoot(newShoot(demo))
		ours, elsewhere := inDev("any"), object.Key{Namespace: "default", Name: "any"}
		for _, key := range []object.Key{ours, elsewhere} {
			s.PutResourceQuota(project.ResourceQuota{Meta: meta(key), Annotations: c.recorded, Hard: c.hard})
		}

		settle(t, s.Garden, (&service.Sizing{Projects: s.Projects(), Events: s}).Reconcile, ours, elsewhere)

		assert.Equal(t, c.want, s.ResourceQuota(ours).Hard, name)
		assert.Equal(t, c.then, s.ResourceQuota(ours).Annotations, name)
		assert.Equal(t, c.hard, s.ResourceQuota(elsewhere).Hard, name)
	}
}

func TestAConfiguredFactorRaisesTheLimitOnlyOnce(t *testing.T) {
	s := readyProject(t)
	s.service.Quotas = []project.QuotaRule{forTier("", project.ResourceQuota{Annotations: texts{secretsPerShoot: "3"}, Hard: limits{shootCount: "5", secretCount: "50"}})}

	for range 3 {
		s.settle()
		settle(t, s.Garden, (&service.Sizing{Projects: s.Projects(), Events: s}).Reconcile, gardenerQuota)
	}

	assert.EqualValues(t, "55", s.ResourceQuota(gardenerQuota).Hard[secretCount])
}
