package apiserver

import (
	"cmp"
	"context"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// restoreOf returns the restore that the Shoot's annotation asks for. A malformed annotation asks for none.
func restoreOf(s *core.Shoot) backup.Restore {
	request, _ := backup.ParseRestore(s.Annotations[backup.RestoreAnnotation])
	return request
}

func validateBackupRequests(s *core.Shoot, old core.Shoot) (errs field.ErrorList) {
	refuseIfNew := func(key string, cause error) {
		if cause != nil && s.Annotations[key] != old.Annotations[key] {
			errs = append(errs, field.Invalid(annotationsPath.Key(key), s.Annotations[key], cause.Error()))
		}
	}
	_, restoreErr := backup.ParseRestore(s.Annotations[backup.RestoreAnnotation])
	refuseIfNew(backup.RestoreAnnotation, restoreErr)
	_, taskErr := backup.ParseTask(s.Annotations[backup.TaskAnnotation])
	refuseIfNew(backup.TaskAnnotation, taskErr)
	return errs
}

// checkRestore lets only those restore a cluster who could read and write all of it anyway.
func (r *review) checkRestore(ctx context.Context, s *core.Shoot, old core.Shoot) {
	request, path := restoreOf(s), annotationsPath.Key(backup.RestoreAnnotation)
	if request.ID == "" || s.Annotations[backup.RestoreAnnotation] == old.Annotations[backup.RestoreAnnotation] {
		return
	}
	if old.DeletionTimestamp != nil {
		r.forbid(path, "the Shoot is being deleted; restore it once it is gone")
	}
	for name := range map[string]bool{s.Name: true, cmp.Or(request.Shoot, s.Name): true} {
		beAdmin := rightOnShoot("create", "adminkubeconfig", s.Namespace, name)
		r.requireRight(ctx, beAdmin, path, "it needs the right to create shoots/adminkubeconfig for Shoot "+name)
	}
}

// moveFacts returns a domain Shoot with the fields that the rules about moves read.
func moveFacts(s *core.Shoot) shoot.Shoot {
	facts := generationFacts(s)
	facts.Terminating = s.DeletionTimestamp != nil
	facts.SeedIsOff = seed.Name(s.Annotations[shoot.ConfirmSeedIsOff])
	facts.Status.UID, facts.Status.Seed = object.UID(s.Status.UID), seed.Name(value(s.Status.SeedName))
	facts.Seed, facts.Destination = shoot.Whereabouts(facts.Seed, facts.Status.Seed, facts.SeedIsOff)
	facts.Health.Conditions = convert(s.Status.Conditions, func(c core.Condition) object.Condition {
		return object.Condition{Type: object.ConditionType(c.Type)}
	})
	return facts
}

// checkMove checks a change from one Seed to another.
func (r *review) checkMove(ctx context.Context, s, old *core.Shoot) {
	if r.request.GetSubresource() != "binding" {
		r.forbid(seedNamePath, "it can change only through the subresource shoots/binding, which moves the Shoot")
		return
	}
	if objection := moveFacts(old).ObjectionToMove(); objection != "" {
		r.forbid(seedNamePath, "%s", objection)
		return
	}
	if same(s.Spec.SeedName, s.Status.SeedName) { // It stays where it is.
		return
	}
	name := value(s.Spec.SeedName)
	if _, err := get[*core.Seed](ctx, r.stores, "", name); r.requireFound(seedNamePath, name, err) {
		r.checkShootSeed(ctx, s, core.ShootSpec{})
	}
}

// checkSeedIsOff refuses a confirmation that is plainly wrong, or that could take effect at some later move.
func (r *review) checkSeedIsOff(ctx context.Context, s *core.Shoot, old core.Shoot) {
	name, path := s.Annotations[shoot.ConfirmSeedIsOff], annotationsPath.Key(shoot.ConfirmSeedIsOff)
	if name == "" || name == old.Annotations[shoot.ConfirmSeedIsOff] {
		return
	}
	r.requireRightToBind(ctx, s, path)
	if stored := moveFacts(&old); stored.Destination == "" || string(stored.Seed) != name {
		r.forbid(path, "it must name the Seed that the Shoot is to leave, so bind the Shoot to another first")
		return
	}
	host, err := get[*core.Seed](ctx, r.stores, "", name)
	if apierrors.IsNotFound(err) || !r.ok(err) {
		return
	}
	if conditionCell(host.Status.Conditions, core.ConditionType(gardenv1beta1.GardenletReady)) == string(object.True) {
		r.forbid(path, "Seed %q still counts as ready", name)
	}
}
