package poolcheck

import (
	"slices"
	"testing"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// storedSpec has a pool that an earlier release accepted, and that a new Shoot may no longer have.
func storedSpec() core.ShootSpec {
	return core.ShootSpec{
		Kubernetes: core.Kubernetes{Version: "1.35.0"},
		Provider: core.Provider{Workers: []core.Worker{{
			Name: "a", Maximum: 1, Zones: []string{"a", "b", "c"},
			Machine:    core.Machine{Type: "small"},
			Volume:     &core.Volume{VolumeSize: "20GB"},
			Taints:     []corev1.Taint{{Key: "a", Effect: "Noschedule"}},
			Kubernetes: &core.WorkerKubernetes{Version: new("1.37.0")},
		}}},
	}
}

func TestAStoredPoolIsJudgedOnlyOnWhatChanges(t *testing.T) {
	assert.Len(t, Spec(storedSpec()), 5)

	for name, c := range map[string]struct {
		edit    func(*core.Worker)
		refused []string
	}{
		"scaling":                {func(w *core.Worker) { w.Maximum = 2 }, []string{}},
		"back to the Shoot":      {func(w *core.Worker) { w.Kubernetes = nil }, []string{}},
		"another malformed size": {func(w *core.Worker) { w.Volume.VolumeSize = "30GB" }, []string{"volume.size"}},
	} {
		edited := storedSpec()
		c.edit(&edited.Provider.Workers[0])
		errs := slices.Concat(check.Added(Spec(edited), Spec(storedSpec())), Change(edited, storedSpec()))
		inPool := func(e *field.Error) string { return e.Field[len("spec.provider.workers[0]."):] }
		assert.Equal(t, c.refused, names(errs, inPool), name)
	}
}
