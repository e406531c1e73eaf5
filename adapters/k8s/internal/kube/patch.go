package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
)

// Edit is a write to one object. From and To hold only the fields that Espalier owns, and their difference is sent as
// a strategic merge patch. So fields that Espalier does not know survive, as do others' finalizers and conditions.
type Edit struct {
	// Of names the object, and gives the patch its preconditions: the UID and, unless it is empty, the revision.
	Of       object.Meta
	From, To client.Object
	// Subresource is empty for the object itself.
	Subresource string
}

// Write sends an edit, and leaves the server's answer in its To.
func (c *Cluster) Write(ctx context.Context, e Edit) error {
	// Only To gets the UID and the revision, which puts them into the patch.
	to := convert.WithIdentity(e.To, e.Of)
	patch := client.StrategicMergeFrom(convert.WithIdentity(e.From, object.Meta{Key: e.Of.Key}))
	var err error
	if e.Subresource == "" {
		err = c.Cached.Patch(ctx, to, patch)
	} else {
		err = c.Cached.SubResource(e.Subresource).Patch(ctx, to, patch)
	}
	if apierrors.IsNotFound(err) && c.stillExists(ctx, e) {
		return err
	}
	return AsPatchConflict(err)
}

// WriteStatus sends an edit to the status subresource.
func (c *Cluster) WriteStatus(ctx context.Context, e Edit) error {
	e.Subresource = "status"
	return c.Write(ctx, e)
}

// stillExists tells a 404 for the object from a 404 for something else: a subresource, or an object that an admission
// plugin has looked for.
func (c *Cluster) stillExists(ctx context.Context, e Edit) bool {
	stored := convert.WithIdentity(e.From.DeepCopyObject().(client.Object), object.Meta{Key: e.Of.Key})
	return c.Live.Get(ctx, client.ObjectKey(e.Of.Key), stored) == nil && object.UID(stored.GetUID()) == e.Of.UID
}

// AnyRevision lifts the revision precondition, for a write that is right whatever else has changed.
func AnyRevision(m object.Meta) object.Meta {
	m.Revision = ""
	return m
}

// AddFinalizer adds Espalier's finalizer to an object of blank's kind.
func (c *Cluster) AddFinalizer(ctx context.Context, blank client.Object, of object.Meta) error {
	protected := blank.DeepCopyObject().(client.Object)
	protected.SetFinalizers([]string{convert.Finalizer(blank)})
	return c.Write(ctx, Edit{Of: AnyRevision(of), From: blank, To: protected})
}

// RemoveFinalizer removes Espalier's finalizer from an object of blank's kind, unless the object has changed.
func (c *Cluster) RemoveFinalizer(ctx context.Context, blank client.Object, of object.Meta) error {
	// An Edit to an object without finalizers would remove those of others too.
	const format = `{"metadata":{"uid":%q,"resourceVersion":%q,"$deleteFromPrimitiveList/finalizers":[%q]}}`
	body := fmt.Appendf(nil, format, of.UID, of.Revision, convert.Finalizer(blank))
	patch := client.RawPatch(types.StrategicMergePatchType, body)
	return AsConflict(c.Cached.Patch(ctx, convert.WithIdentity(blank, of), patch))
}

// Upsert creates the named object as set leaves it or, if it exists, patches what set changes.
func Upsert[O client.Object](ctx context.Context, c client.Client, named O, set func(O)) error {
	err := c.Get(ctx, client.ObjectKeyFromObject(named), named)
	if apierrors.IsNotFound(err) {
		set(named)
		return create(ctx, c, named)
	}
	if err != nil {
		return err
	}
	before := named.DeepCopyObject().(O)
	set(named)
	if equality.Semantic.DeepEqual(before, named) {
		return nil
	}
	return AsConflict(c.Patch(ctx, named, LockedPatch(before)))
}

// PutAsSeen is an Upsert that fails unless the object is still as a rule saw it: absent, or at that revision.
func PutAsSeen[O client.Object](ctx context.Context, c *Cluster, named O, seen object.Meta, set func(O)) error {
	if !seen.Exists() {
		set(named)
		return create(ctx, c.Cached, named)
	}
	// A merge patch replaces a list whole, so it must start from the lists as they are stored.
	if err := c.Live.Get(ctx, client.ObjectKeyFromObject(named), named); err != nil {
		return AsConflict(err)
	}
	before := convert.WithIdentity(named, seen).DeepCopyObject().(O)
	set(named)
	return AsConflict(c.Cached.Patch(ctx, named, LockedPatch(before)))
}

// create takes a 404 for a failure and not for a lost race. The object is not expected to exist, so the 404 is about
// its namespace or its kind.
func create(ctx context.Context, c client.Writer, o client.Object) error {
	err := c.Create(ctx, o)
	if apierrors.IsNotFound(err) {
		return err
	}
	return AsConflict(err)
}

// LockedPatch is a merge patch that fails unless the object is still at before's revision.
func LockedPatch(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// DeleteAsSeen deletes an object of blank's kind. It returns ports.ErrConflict unless the object still has the UID
// and the revision that a rule saw.
func DeleteAsSeen(
	ctx context.Context, c client.Writer, blank client.Object, seen object.Meta, options ...client.DeleteOption,
) error {
	return AsConflict(c.Delete(ctx, convert.WithIdentity(blank, seen), append(options, Unchanged(seen))...))
}

// Unchanged makes a deletion fail unless the object still has the UID and the revision in m.
func Unchanged(m object.Meta) client.Preconditions {
	return client.Preconditions{UID: new(types.UID(m.UID)), ResourceVersion: new(string(m.Revision))}
}
