// Package service joins each subject's rules to its ports. A service's
// Reconcile makes one pass over one object: gather, decide, apply, report. It
// returns when to look again even if nothing changes; zero means never.
//
// The services of the core controllers are [Bindings] for SecretBindings, [Projects] with [Staleness] and [Activity],
// [Shoots], and [Installations.Require] for the condition Required.
//
// Most rules get all their facts from one method of one port, such as ports.Projects.Usage. Where the garden and a
// Seed each hold a part, a gatherer joins them: [ShootGatherer], [GatherUsage] and [GatherDemand]. The commands
// `explain` and `plan` call the same methods and gatherers. They stop after the first decision, where a controller
// would gather again, live, before an irreversible change.
package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// decide runs a rule on cached facts, and once more on live ones if it calls
// for something that cannot be undone.
func decide[Facts, Change any](
	gather func(ports.Freshness) (Facts, error),
	rule func(Facts) object.Decision[Change],
) (Facts, object.Decision[Change], error) {
	once := func(fresh ports.Freshness) (Facts, object.Decision[Change], error) {
		facts, err := gather(fresh)
		if err != nil {
			return facts, object.Decision[Change]{}, err
		}
		return facts, rule(facts), nil
	}
	facts, d, err := once(ports.Cached)
	if d.Confirm {
		return once(ports.Live)
	}
	return facts, d, err
}

// carryOut applies a decision's changes in order, up to the first that fails,
// and then records its events.
func carryOut[Change any](
	ctx context.Context,
	d object.Decision[Change],
	apply func(context.Context, Change) error,
	events ports.Events,
) (time.Duration, error) {
	for _, change := range d.Changes {
		if err := apply(ctx, change); err != nil {
			return 0, err
		}
	}
	for _, event := range d.Events {
		events.Record(event)
	}
	return d.Again, nil
}

// isFailure is true for an error that users should hear of. A conflict with
// another writer is not one, nor is a cancellation by a shutdown.
func isFailure(err error) bool {
	return err != nil && !errors.Is(err, ports.ErrConflict) && !errors.Is(err, context.Canceled)
}
