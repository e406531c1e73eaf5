package sharing

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestARecordThatNamesNoCredentialsKeepsItsCopy(t *testing.T) {
	s := shoot.Shoot{Status: shoot.Status{TechnicalID: "shoot--dev--demo"}}
	var order shoot.Order
	order.Kind, order.Name, order.Record.Host = extension.DNSRecord, "demo-external", "api.example.test"

	plan := Decide(s, []shoot.Order{order}, Facts{Namespace: object.Meta{UID: "1"}})

	assert.Empty(t, plan.Changes)
	assert.ErrorContains(t, plan.Problem, "the DNS credentials for api.example.test are not named")
}
