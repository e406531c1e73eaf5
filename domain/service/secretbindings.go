package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Bindings is the service of the SecretBinding and CredentialsBinding controllers. It keeps a binding while Shoots
// use it, and keeps credentials while bindings refer to them. The rule is binding.Decide.
type Bindings struct {
	Bindings ports.Bindings
	Events   ports.Events
}

// Reconcile makes one pass over a binding.
func (s *Bindings) Reconcile(ctx context.Context, ref object.Ref) (time.Duration, error) {
	gather := func(fresh ports.Freshness) (binding.Facts, error) { return s.Bindings.Facts(ctx, ref, fresh) }
	facts, d, err := decide(gather, binding.Decide)
	if err != nil {
		return 0, err
	}
	again, err := carryOut(ctx, d, s.Bindings.Apply, s.Events)
	if isFailure(err) {
		_, reportErr := carryOut(ctx, binding.Failure(facts.Binding, err), s.Bindings.Apply, s.Events)
		return 0, errors.Join(err, reportErr)
	}
	return again, err
}
