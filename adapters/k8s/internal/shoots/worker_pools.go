package shoots

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// workerPool says which Shoots a controller's workers are for.
type workerPool int

const (
	ordinaryShoots workerPool = iota
	shootsUsedAsSeeds
)

// workerPools divides the Shoots between two controllers, which both get every key. A Shoot that is a Seed then has a
// worker even while the Shoots on that Seed, which may be waiting for it, keep all ordinary workers busy.
type workerPools struct {
	shoots ports.Shoots
	pass   controller.Pass[object.Key]
	// busy has the keys that are in a pass. It keeps a Shoot that changes pools from being in a pass of both.
	busy sync.Map
}

// passFor returns a pass that ignores the Shoots of the other pool.
func (p *workerPools) passFor(pool workerPool) controller.Pass[object.Key] {
	return func(ctx context.Context, key object.Key) (time.Duration, error) {
		if key.Namespace != constants.GardenNamespace { // It can never be a Seed.
			if pool != ordinaryShoots {
				return 0, nil
			}
			return p.pass(ctx, key)
		}
		stored, err := p.shoots.Shoot(ctx, key)
		if err != nil || stored.WantsToBeSeed() != (pool == shootsUsedAsSeeds) {
			return 0, err
		}
		if _, taken := p.busy.LoadOrStore(key, nil); taken {
			return 0, fmt.Errorf("%w: the Shoot is moving to other workers", ports.ErrConflict)
		}
		defer p.busy.Delete(key)
		return p.pass(ctx, key)
	}
}
