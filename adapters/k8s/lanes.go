package k8s

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// lanes gives Shoots that are Seeds workers of their own, so that their guests cannot starve them.
type lanes struct {
	shoots ports.Shoots
	pass   passFunc
	// busy has the keys that are in a pass. A Shoot that changes lanes is queued in both.
	busy sync.Map
}

func (l *lanes) lane(forSeeds bool) passFunc {
	return func(ctx context.Context, key object.Key) (time.Duration, error) {
		if key.Namespace != constants.GardenNamespace {
			if forSeeds {
				return 0, nil
			}
			return l.pass(ctx, key)
		}
		if stored, err := l.shoots.Shoot(ctx, key); err != nil || stored.WantsToBeSeed() != forSeeds {
			return 0, err
		}
		if _, taken := l.busy.LoadOrStore(key, nil); taken {
			return 0, fmt.Errorf("%w: the Shoot is changing lanes", ports.ErrConflict)
		}
		defer l.busy.Delete(key)
		return l.pass(ctx, key)
	}
}
