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
	// smallEditBytes is by how much any Shoot may grow, so that one at or past a limit can be hibernated and deleted.
	smallEditBytes = 1 << 10
	// ceilingBytes keeps small edits from adding up. A Shoot that has reached it has to be cut down first.
	ceilingBytes = maxShootBytes + 16*smallEditBytes
)

// sizeOf returns the bytes of JSON that are the user's to choose.
func sizeOf(s *core.Shoot) int {
	chosen := external(&core.Shoot{ObjectMeta: s.ObjectMeta, Spec: s.Spec})
	chosen.ManagedFields = nil // The API drops them before it refuses an object for its size.
	return jsonSize(chosen)
}

func jsonSize(v any) int {
	text, _ := json.Marshal(v) // What cannot be encoded fails when it is stored.
	return len(text)
}

// isCutDown is true for an edit that makes a Shoot smaller that is past the limit.
func isCutDown(s, old *core.Shoot) bool {
	before := sizeOf(old)
	return before > maxShootBytes && sizeOf(s) < before
}

func isSmallEdit(before, after int) bool {
	passesCeiling := before <= ceilingBytes && after > ceilingBytes
	return after <= before+smallEditBytes && !passesCeiling
}

func (r *review) shootsSize(ctx context.Context, s, old *core.Shoot) {
	size := sizeOf(s)
	grows := old == nil || !isSmallEdit(sizeOf(old), size)
	if grows && size > maxShootBytes {
		r.forbid(specPath, "with its metadata the Shoot has %d bytes of JSON, and may have at most %d KiB", size, maxShootBytes>>10)
		return
	}
	if !grows && value(s.Spec.CloudProfile) == value(old.Spec.CloudProfile) {
		return
	}
	profile, err := r.profileOf(ctx, s)
	if apierrors.IsNotFound(err) || !r.ok(err) { // A missing one is for shootsProfile to judge.
		return
	}
	if together := size + jsonSize(profile); together > maxShootWithProfileBytes {
		r.forbid(specPath, "the Shoot and its CloudProfile have %d bytes of JSON, and may have at most %d KiB together",
			together, maxShootWithProfileBytes>>10)
	}
}
