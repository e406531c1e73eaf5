package apiserver

import (
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// setShootGeneration applies shoot.Edit to an update, and removes from the annotation the operation that it starts.
func setShootGeneration(s, old *core.Shoot) {
	edit := editOf(s, old)
	for _, operation := range shootspec.Operations(s.Annotations[constants.GardenerOperation]) {
		edit.Requested = append(edit.Requested, shoot.RequestedOperation(operation))
	}
	if edit.RaisesGeneration() {
		s.Generation = old.Generation + 1
	}
	if started, ok := edit.AcceptedOperation(); ok {
		removeOperations(s, started)
	}
}

// removeOperations takes operations off the annotation that requests them.
func removeOperations[T ~string](s *core.Shoot, operations ...T) {
	requested := shootspec.Operations(s.Annotations[constants.GardenerOperation])
	left := slices.DeleteFunc(requested, func(operation string) bool { return slices.Contains(operations, T(operation)) })
	setAnnotation(s, constants.GardenerOperation, strings.Join(left, ";"), len(left) > 0)
}

// editOf describes a write to the domain, without the operations that it requests.
func editOf(s, old *core.Shoot) shoot.Edit {
	return shoot.Edit{Before: generationFacts(old), After: generationFacts(s), SpecChanged: !sameSpec(s, old)}
}

// generationFacts returns a domain Shoot with only the fields that shoot.Edit reads.
func generationFacts(s *core.Shoot) shoot.Shoot {
	facts := shoot.Shoot{
		Seed:         seed.Name(value(s.Spec.SeedName)),
		Availability: availabilityOf(s),
		Confirmation: confirmationOf(s),
		Forced:       deletionForced(s),
		Restore:      restoreOf(s),
		Hibernation:  shoot.Hibernation{Enabled: hibernationEnabled(s)},
		Maintenance:  shoot.Maintenance{Confined: value(value(s.Spec.Maintenance).ConfineSpecUpdateRollout)},
	}
	facts.Status.Rotation = rotationOf(s)
	if last := s.Status.LastOperation; last != nil {
		facts.Status.Operation = shoot.Operation{
			Type:        shoot.OperationType(last.Type),
			State:       shoot.State(last.State),
			Progress:    int(last.Progress),
			Description: last.Description,
			Updated:     last.LastUpdateTime.Time,
		}
	}
	return facts
}
