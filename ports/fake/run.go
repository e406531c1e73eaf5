package fake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Pass is one service's pass over one object. It returns when to look again; zero means never.
type Pass func(context.Context) (time.Duration, error)

// Over binds a service's method, such as Reconcile, to an object.
func Over[Key any](key Key, pass func(context.Context, Key) (time.Duration, error)) Pass {
	return func(ctx context.Context) (time.Duration, error) { return pass(ctx, key) }
}

// Run acts as the controllers for a span of the garden's time. It repeats the passes until none
// writes, moves the clock to when the first wants to look again, and so on. With a span of
// zero, it only settles. It retries a conflict, and returns any other error at once.
func (g *Garden) Run(ctx context.Context, span time.Duration, passes ...Pass) error {
	for {
		again, err := g.settle(ctx, passes)
		if err != nil || span <= 0 {
			return err
		}
		step := object.Sooner(again, span)
		g.Advance(step)
		span -= step
	}
}

func (g *Garden) settle(ctx context.Context, passes []Pass) (time.Duration, error) {
	const rounds = 100
	for range rounds {
		before, lostRace, first := g.Writes(), false, time.Duration(0)
		for _, pass := range passes {
			again, err := pass(ctx)
			switch {
			case errors.Is(err, ports.ErrConflict):
				lostRace = true
			case err != nil:
				return 0, err
			case again > 0:
				first = object.Sooner(first, again)
			}
		}
		if g.Writes() == before && !lostRace {
			return first, ctx.Err()
		}
	}
	return 0, fmt.Errorf("the passes still write or conflict after %d rounds", rounds)
}
