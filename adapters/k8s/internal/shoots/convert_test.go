package shoots

import (
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestAStatusIsReadBackAsItWasWritten(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	status := shoot.Status{
		Operation:          shoot.Operation{Type: shoot.Create, State: shoot.Succeeded, Progress: 100, Updated: at},
		Errors:             []shoot.StepError{{Step: "step", Description: "why", Updated: at, Codes: []shoot.ErrorCode{"E"}}},
		ObservedGeneration: 3,
		Operator:           object.Operator{ID: "id", Name: "host", Version: "v1"},
		Seed:               "local",
		TechnicalID:        "shoot--dev--demo",
		UID:                "uid",
		ClusterIdentity:    "identity",
		RetryCycleStart:    at,
		Hibernated:         true,
		Networks:           shoot.Networks{Egress: []string{"192.0.2.1/32"}},
		URL:                "https://external.test",
		InternalURL:        "https://internal.test",
		Issuer:             "https://issuer.test",
	}
	health := shoot.Health{
		Conditions:  []object.Condition{{Type: "A", Status: object.True, Code: "E,F", Transitioned: at, Updated: at}},
		Constraints: []object.Condition{{Type: "B", Status: object.False, Transitioned: at, Updated: at}},
	}

	read := FromAPI(&gardenv1beta1.Shoot{Status: apiStatus(status, health)})

	assert.Equal(t, status, read.Status)
	assert.Equal(t, health, read.Health)
}
