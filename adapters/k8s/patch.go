package k8s

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// edit is a write to one object. from and to hold only the fields that we own,
// and their difference is sent as a strategic merge patch. So fields that we do
// not know survive, as do others' finalizers and conditions.
type edit struct {
	// of gives the patch its preconditions: the UID and, unless empty, the revision.
	of       object.Meta
	from, to client.Object
	// subresource is empty for the object itself.
	subresource string
}

func (c *Cluster) write(ctx context.Context, e edit) error {
	// What only the second object holds is in the patch.
	target := identified(e.to, e.of)
	patch := client.StrategicMergeFrom(identified(e.from, object.Meta{Key: e.of.Key}))
	var err error
	if e.subresource == "" {
		err = c.cached.Patch(ctx, target, patch)
	} else {
		err = c.cached.SubResource(e.subresource).Patch(ctx, target, patch)
	}
	if isOtherUID(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	if apierrors.IsNotFound(err) && c.stillExists(ctx, e) {
		return err
	}
	return asConflict(err)
}

// stillExists tells a 404 for the object from one for something else: a subresource, or what admission has looked for.
func (c *Cluster) stillExists(ctx context.Context, e edit) bool {
	stored := identified(e.from.DeepCopyObject().(client.Object), object.Meta{Key: e.of.Key})
	return c.live.Get(ctx, client.ObjectKey(e.of.Key), stored) == nil && object.UID(stored.GetUID()) == e.of.UID
}

// isOtherUID recognises a patch that reached a successor of its object: the API
// takes it for an attempt to change the UID.
func isOtherUID(err error) bool {
	cause, invalid := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	return invalid && cause.Field == "metadata.uid"
}

// anyRevision lifts the revision precondition, for a write that is right whatever else has changed.
func anyRevision(m object.Meta) object.Meta {
	m.Revision = ""
	return m
}

func (c *Cluster) protect(ctx context.Context, blank client.Object, of object.Meta) error {
	return c.write(ctx, edit{of: anyRevision(of), from: blank, to: withFinalizer(blank)})
}

func (c *Cluster) release(ctx context.Context, blank client.Object, of object.Meta) error {
	// An object without finalizers would patch the whole list away.
	patch := fmt.Sprintf(`{"metadata":{"uid":%q,"resourceVersion":%q,"$deleteFromPrimitiveList/finalizers":[%q]}}`, of.UID, of.Revision, finalizerOf(blank))
	return asConflict(c.cached.Patch(ctx, identified(blank, of), client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
}

func withFinalizer(blank client.Object) client.Object {
	protected := blank.DeepCopyObject().(client.Object)
	protected.SetFinalizers([]string{finalizerOf(blank)})
	return protected
}

// upsert creates the named object as set leaves it, or patches what set changes.
func upsert[O client.Object](ctx context.Context, c client.Client, named O, set func(O)) error {
	err := c.Get(ctx, client.ObjectKeyFromObject(named), named)
	if apierrors.IsNotFound(err) {
		set(named)
		return create(ctx, c, named)
	} else if err != nil {
		return err
	}
	before := named.DeepCopyObject().(O)
	if set(named); equality.Semantic.DeepEqual(before, named) {
		return nil
	}
	return asConflict(c.Patch(ctx, named, lockedPatch(before)))
}

// putAsSeen is an upsert that fails unless the object is still as a rule saw it: absent, or at that revision.
func putAsSeen[O client.Object](ctx context.Context, c *Cluster, named O, seen object.Meta, set func(O)) error {
	if !seen.Exists() {
		set(named)
		return create(ctx, c.cached, named)
	}
	// Only the stored object knows what else its lists hold.
	if err := c.live.Get(ctx, client.ObjectKeyFromObject(named), named); err != nil {
		return asConflict(err)
	}
	before := identified(named, seen).DeepCopyObject().(O)
	set(named)
	return asConflict(c.cached.Patch(ctx, named, lockedPatch(before)))
}

// lockedPatch is a merge patch that fails unless the object is still at before's revision.
func lockedPatch(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// exactly makes a deletion fail unless the object is still as m describes it.
func exactly(m object.Meta) client.Preconditions {
	return client.Preconditions{UID: new(types.UID(m.UID)), ResourceVersion: new(string(m.Revision))}
}

func named(key object.Key) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
}
