package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
)

// Require is the pass of the Required controller. It sets an installation's condition Required, which says whether
// extension objects on its Seed still need the extension. The rule is installation.DecideRequired.
func (s *Installations) Require(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := s.decide(ctx, key, GatherUsage, installation.DecideRequired)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}
