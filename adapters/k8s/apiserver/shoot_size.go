package apiserver

import (
	"context"
	"encoding/json"

	"github.com/gardener/gardener/pkg/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// etcd stores objects of up to 1.5 MiB. A Shoot needs room for its status, and its Cluster
// object holds the Shoot, the CloudProfile and the Seed as JSON.
const (
	maxShootBytes            = 512 << 10
	maxShootWithProfileBytes = 1400 << 10
	// smallEditBytes is how much an edit may add to a Shoot of any size, so that a
	// Shoot at or past a limit can still be hibernated or confirmed for deletion.
	smallEditBytes = 1 << 10
	// ceilingBytes keeps small edits from adding up. A Shoot that has reached it must shrink before it may grow.
	ceilingBytes = maxShootBytes + 16*smallEditBytes
)

// sizeOf returns the size as JSON of what the user writes: the metadata and the spec.
func sizeOf(s *core.Shoot) int {
	chosen := external(&core.Shoot{ObjectMeta: s.ObjectMeta, Spec: s.Spec})
	chosen.ManagedFields = nil // The API drops them before it refuses an object for its size.
	return jsonSize(chosen)
}

func jsonSize(v any) int {
	text, _ := json.Marshal(v) // What cannot be encoded fails when it is stored.
	return len(text)
}

// shrinksOversizedShoot reports whether the stored Shoot is past the limit, and the edit makes it smaller.
func shrinksOversizedShoot(s, old *core.Shoot) bool {
	before := sizeOf(old)
	return before > maxShootBytes && sizeOf(s) < before
}

func isSmallEdit(before, after int) bool {
	passesCeiling := before <= ceilingBytes && after > ceilingBytes
	return after <= before+smallEditBytes && !passesCeiling
}

func (r *review) checkShootSize(ctx context.Context, s, old *core.Shoot) {
	size := sizeOf(s)
	grows := old == nil || !isSmallEdit(sizeOf(old), size)
	if grows && size > maxShootBytes {
		r.forbid(specPath, "with its metadata the Shoot has %d bytes of JSON, and may have at most %d KiB",
			size, maxShootBytes>>10)
		return
	}
	if !grows && value(s.Spec.CloudProfile) == value(old.Spec.CloudProfile) {
		return
	}
	profile, err := r.profileOf(ctx, s)
	if apierrors.IsNotFound(err) || !r.ok(err) { // checkShootProfile reports a missing profile.
		return
	}
	if together := size + jsonSize(profile); together > maxShootWithProfileBytes {
		r.forbid(specPath, "the Shoot and its CloudProfile have %d bytes of JSON, and may have at most %d KiB together",
			together, maxShootWithProfileBytes>>10)
	}
}
