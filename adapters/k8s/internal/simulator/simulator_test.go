package simulator

import (
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/machinestatus"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/machine"
)

var (
	now   = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	owner = &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{UID: "shoot"}}
)

func succeededWorker(requested bool) *extensionsv1alpha1.Worker {
	w := &extensionsv1alpha1.Worker{}
	w.Annotations = map[string]string{"gardener.cloud/timestamp": now.Format(time.RFC3339Nano)}
	w.Status.LastOperation = &gardenv1beta1.LastOperation{State: gardenv1beta1.LastOperationStateSucceeded}
	if requested {
		w.Annotations["gardener.cloud/operation"] = "reconcile"
	}
	return w
}

func TestOnlyARequestGivesAWorkerNodesAndNeverInPlaceOfRealOnes(t *testing.T) {
	with := func(inventory machine.Inventory, requested bool) *extensionsv1alpha1.Worker {
		w := succeededWorker(requested)
		var err error
		w.Status.ProviderStatus, err = machinestatus.Encode(inventory)
		require.NoError(t, err)
		return w
	}

	assert.False(t, GetsNodes(succeededWorker(false), owner), "it is as the first release left it")
	assert.True(t, GetsNodes(succeededWorker(true), owner))
	assert.False(t, GetsNodes(succeededWorker(true), &gardenv1beta1.Shoot{}), "it belongs to no Shoot")
	assert.True(t, GetsNodes(with(machine.Inventory{Shoot: "shoot", Simulated: true}, false), owner))
	assert.False(t, GetsNodes(with(machine.Inventory{Shoot: "shoot"}, true), owner), "its machines are real")
}

func TestADelayOrAnErrorHoldsOnlyARequest(t *testing.T) {
	for script, want := range map[string][2]bool{
		"":             {false, false},
		"unhealthy":    {false, false},
		"Node=silence": {false, false},
		"delay:1s":     {false, false},
		"delay:1h":     {true, false},
		"error":        {true, false},
		"silence":      {true, true},
		"nonsense":     {true, true},
	} {
		for i, requested := range []bool{true, false} {
			w := succeededWorker(requested)
			w.Annotations[Annotation] = script
			cue := CueFor(extension.Worker, w, owner, now.Add(time.Minute))
			assert.Equal(t, want[i], cue.Holds(), "%s %t", script, requested)
		}
	}
}
