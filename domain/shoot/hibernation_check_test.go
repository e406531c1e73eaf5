package shoot

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAWebhookThatWasFoundRefusesHibernation(t *testing.T) {
	now, answered := time.Now(), Probe{StatusCode: 200}
	health := func(found Findings) Health { return Health{Constraints: found.webhookConstraints()} }
	clean := health(Findings{Probe: answered})
	strict := Webhook{Name: "strict", OnCritical: true, FailsClosed: true}
	webhook := health(Findings{Probe: answered, Webhooks: []Webhook{strict}})
	creating := Health{Constraints: Shoot{}.mergeResults(nil, webhook.Constraints, now)}

	assert.NoError(t, clean.CheckHibernation())
	assert.NoError(t, Health{}.awaitingCheck(now).CheckHibernation(), "straight after its creation")
	assert.NoError(t, clean.awaitingCheck(now).CheckHibernation(), "straight after a reconciliation")
	assert.NoError(t, health(Findings{}).CheckHibernation(), "its API server does not answer")
	assert.NoError(t, health(Findings{WebhooksErr: errors.New("timed out")}).CheckHibernation(), "the check has failed")

	assert.ErrorContains(t, webhook.CheckHibernation(), `Webhook "strict"`)
	assert.ErrorContains(t, creating.CheckHibernation(), `Webhook "strict"`, "during an operation")
	assert.ErrorContains(t, creating.awaitingCheck(now).CheckHibernation(), "has found a webhook",
		"straight after that operation")
}
