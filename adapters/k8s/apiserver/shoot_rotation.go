package apiserver

import (
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/rotation"
)

// acceptRotations moves the status to the phases that a write asks for, and takes the request off the annotation.
// Both happen in one write, so no crash can lose a request or carry it out twice. validateRotations refuses the rest.
func acceptRotations(s, old *core.Shoot) {
	asked := askedRotations(s, old)
	status, err := rotationAfter(s, old, asked)
	if len(asked) == 0 || err != nil {
		return
	}
	s.Status.Credentials = &core.ShootCredentials{}
	err = gardenv1beta1.Convert_v1beta1_ShootCredentials_To_core_ShootCredentials(
		shootspec.Credentials(status), s.Status.Credentials, nil)
	utilruntime.Must(err)
	removeOperations(s, asked...)
}

func validateRotations(s, old *core.Shoot) field.ErrorList {
	if _, err := rotationAfter(s, old, askedRotations(s, old)); err != nil {
		return field.ErrorList{field.Forbidden(annotationsPath.Key(constants.GardenerOperation), err.Error())}
	}
	return nil
}

// askedRotations returns the rotations that the write adds to the annotation. An earlier release may have stored a
// request and ignored it. An unrelated edit must not start that rotation, which would lock the cluster's users out.
func askedRotations(s, old *core.Shoot) (asked []rotation.Operation) {
	stored := shootspec.Operations(value(old).Annotations[constants.GardenerOperation])
	for _, op := range shootspec.Operations(s.Annotations[constants.GardenerOperation]) {
		if slices.Contains(rotation.Operations(), rotation.Operation(op)) && !slices.Contains(stored, op) {
			asked = append(asked, rotation.Operation(op))
		}
	}
	return asked
}

func rotationAfter(s, old *core.Shoot, asked []rotation.Operation) (_ rotation.Status, err error) {
	facts := generationFacts(s)
	facts.Terminating = value(old).DeletionTimestamp != nil
	for _, op := range asked {
		if facts.Status.Rotation, err = facts.AcceptRotation(op, time.Now()); err != nil {
			return rotation.Status{}, err
		}
	}
	return facts.Status.Rotation, nil
}

func rotationOf(s *core.Shoot) rotation.Status {
	if s.Status.Credentials == nil {
		return rotation.Status{}
	}
	var served gardenv1beta1.ShootCredentials
	err := gardenv1beta1.Convert_core_ShootCredentials_To_v1beta1_ShootCredentials(s.Status.Credentials, &served, nil)
	utilruntime.Must(err)
	return shootspec.Rotation(&served)
}
