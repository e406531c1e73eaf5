package kube

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/ports"
)

// AsConflict wraps ports.ErrConflict around the error of a write that has lost a race with another writer.
func AsConflict(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || isObjectGone(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	return err
}

// isObjectGone is true for a 404 that names an object. A 404 for a path that is not served names none, or is no
// Status at all. That one is no lost race: another pass would only get it again.
func isObjectGone(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name != ""
}

// AsRefusal wraps ports.ErrRefused around an error with which validation, admission or authorization rejects a write.
func AsRefusal(err error) error {
	rejected := apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
	if !rejected || errors.Is(err, ports.ErrConflict) {
		return err
	}
	// An admission plugin answers Forbidden, in these words, until its caches are filled.
	if strings.Contains(err.Error(), "not yet ready to handle request") {
		return err
	}
	return fmt.Errorf("%w: %w", ports.ErrRefused, err)
}

// AsPatchConflict is AsConflict for a patch that names a UID. To reach a new object of that name is a lost race too.
func AsPatchConflict(err error) error {
	if IsOtherUID(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	return AsConflict(err)
}

// IsOtherUID recognises a patch that has reached a new object of the same name. The API server takes such a patch for
// an attempt to change the UID.
func IsOtherUID(err error) bool {
	cause, invalid := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	return invalid && cause.Field == "metadata.uid"
}
