package fake_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

func TestPutShootRaisesTheGenerationUnlessItIsConfinedOrOnlyAnnotates(t *testing.T) {
	key := object.Key{Namespace: "garden-dev", Name: "demo"}
	for name, c := range map[string]struct {
		edit       func(*fake.Shoot)
		generation int64
	}{
		"the same again":        {func(*fake.Shoot) {}, 2},
		"ignored":               {func(s *fake.Shoot) { s.Ignored = true }, 1},
		"the spec":              {func(s *fake.Shoot) { s.ForTesting = true }, 2},
		"a map, and ignored":    {func(s *fake.Shoot) { s.Extensions["a"], s.Ignored = false, true }, 2},
		"the spec, and ignored": {func(s *fake.Shoot) { s.ForTesting, s.Ignored = true, true }, 2},
		"a confined spec":       {func(s *fake.Shoot) { s.ForTesting, s.Maintenance.Confined = true, true }, 1},
		"a Seed, confined":      {func(s *fake.Shoot) { s.Seed, s.Maintenance.Confined = "local", true }, 2},
	} {
		g := fake.NewGarden()
		g.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: object.Meta{Key: key}, Extensions: map[string]bool{"a": true}}})

		s := g.Shoot(key)
		c.edit(&s)
		g.PutShoot(s)

		assert.Equal(t, c.generation, g.Shoot(key).Generation, name)
	}
}
