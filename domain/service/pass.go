// Package service joins each subject's rules to its ports. A service's
// Reconcile makes one pass over one object: gather, decide, apply, report. It
// returns when to look again even if nothing changes; zero means never.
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
) (facts Facts, d object.Decision[Change], err error) {
	for _, fresh := range []ports.Freshness{ports.Cached, ports.Live} {
		if facts, err = gather(fresh); err != nil {
			return facts, object.Decision[Change]{}, err
		}
		if d = rule(facts); !d.Confirm {
			break
		}
	}
	return facts, d, nil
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

// isFailure is true for an error that users should hear of. A lost race or a
// shutdown is none.
func isFailure(err error) bool {
	return err != nil && !errors.Is(err, ports.ErrConflict) && !errors.Is(err, context.Canceled)
}
