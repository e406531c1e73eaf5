package sites

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/seed"
)

func TestOnlyALongOutageOfTheOwnSeedFailsTheProcess(t *testing.T) {
	outage := errors.New("cannot serve Seed")
	longAgo := time.Now().Add(-time.Hour)
	check := func(name seed.Name, conn *connection) error {
		c := &Connector{Serving: Serving{Own: "local"}, connections: map[seed.Name]*connection{name: conn}}
		return c.CheckOwn()
	}

	assert.ErrorIs(t, check("local", &connection{failure: outage, failingSince: longAgo}), outage)
	assert.NoError(t, check("remote", &connection{failure: outage, failingSince: longAgo}))
	assert.NoError(t, check("local", &connection{failure: outage, failingSince: time.Now()}))
	assert.NoError(t, check("local", &connection{failingSince: longAgo}))
}
