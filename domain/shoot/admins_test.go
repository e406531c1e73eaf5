package shoot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestWhoACallerIsInsideAShoot(t *testing.T) {
	for _, c := range []struct {
		class       shoot.UserClass
		isOperator  bool
		user, group string
	}{
		{shoot.Admins(), true, "gardener.cloud:admin:ada", "gardener.cloud:system:admins"},
		{shoot.Admins(), false, "gardener.cloud:admin:ada", "gardener.cloud:project:admins"},
		{shoot.Viewers(), true, "gardener.cloud:viewer:ada", "gardener.cloud:system:viewers"},
		{shoot.Viewers(), false, "gardener.cloud:viewer:ada", "gardener.cloud:project:viewers"},
	} {
		user, group := c.class.Identity("ada", c.isOperator)

		assert.Equal(t, c.user, user)
		assert.Equal(t, c.group, group)
	}
}
