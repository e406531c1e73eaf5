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

var (
	onSeed = shoot.Status{TechnicalID: "shoot--dev--demo"}
	keys   = object.Key{Namespace: "garden-dev", Name: "keys"}
)

func TestAPrimaryDNSProviderWithoutCredentialsUsesThoseOfTheBinding(t *testing.T) {
	s := shoot.Shoot{Status: onSeed}
	s.Domain.Provider = "cloud"
	var order shoot.Order
	order.Kind, order.Name, order.Record.Role = extension.DNSRecord, "demo-external", shoot.External
	bound := object.Ref{Kind: object.Secret, Key: keys}

	plan := Decide(s, []shoot.Order{order}, Facts{Namespace: object.Meta{UID: "1"}, Credentials: bound})

	want := Copy{From: bound, To: secret("shoot--dev--demo", "dnsrecord-demo-external"), Purpose: ForDNS}
	assert.Equal(t, Plan{Changes: []Change{want}}, plan)
}

func TestASecretAndAWorkloadIdentityOfOneNameGetACopyEach(t *testing.T) {
	facts := Facts{Namespace: object.Meta{UID: "1"}}
	for _, kind := range []object.Kind{object.Secret, object.WorkloadIdentity} {
		target := object.Ref{Kind: kind, Key: keys}
		facts.References = append(facts.References, Reference{APIVersion: shareable[kind], Target: target})
	}

	var names []string
	for _, change := range Decide(shoot.Shoot{Status: onSeed}, nil, facts).Changes {
		names = append(names, change.(Copy).To.Key.Name)
	}

	assert.Equal(t, []string{"ref-keys", "workload-identity-ref-keys"}, names)
}

func TestOnlyAShootThatArrivesGetsItsSavedSSHKeys(t *testing.T) {
	s := shoot.Shoot{Meta: object.Meta{UID: "demo"}, Status: onSeed}
	for operation, want := range map[shoot.OperationType]object.Meta{shoot.Reconcile: {}, shoot.Restore: s.Meta} {
		s.Status.Operation.Type = operation
		plan := Decide(s, nil, Facts{Namespace: object.Meta{UID: "1"}, WantsSSH: true})
		keys := EnsureSSHKeys{Namespace: "shoot--dev--demo", SavedFor: want, HandedOver: operation == shoot.Restore}
		assert.Equal(t, []Change{keys}, plan.Changes)
	}
}
