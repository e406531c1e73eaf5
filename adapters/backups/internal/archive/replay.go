package archive

import (
	"context"
	"slices"

	"github.com/espalier-project/espalier/domain/backup"
)

// Replay returns each key that existed at a plan's moment, once, with the value that it had then. It calls progress
// with the size of all that it has read.
//
// It goes from the newest write back to the snapshot, so that the first value it meets for a key is the one that
// counts. It holds one object of changes in memory, and the keys that have changed since the snapshot.
func (a *Archive) Replay(ctx context.Context, owner backup.Owner, p backup.Plan, progress func(read int64)) Entries {
	return func(add func(Entry) error) error {
		var read int64
		changed := map[string]bool{}
		for _, o := range slices.Backward(p.Changes) {
			writes, err := a.writesUntil(ctx, owner, o, p)
			if err != nil {
				return err
			}
			slices.Reverse(writes)
			if err := Slice(lastValues(writes, changed)...)(add); err != nil {
				return err
			}
			read += o.Size
			progress(read)
		}
		return a.Read(ctx, owner, p.Snapshot)(func(e Entry) error {
			read += e.Size()
			progress(read)
			if changed[string(e.Key)] {
				return nil
			}
			return add(e)
		})
	}
}

func (a *Archive) writesUntil(ctx context.Context, owner backup.Owner, o backup.Object, p backup.Plan) ([]Entry, error) {
	var writes []Entry
	err := a.Read(ctx, owner, o)(func(e Entry) error {
		if p.Until.IsZero() || !e.At.After(p.Until) {
			writes = append(writes, e)
		}
		return nil
	})
	return writes, err
}

// lastValues takes writes from the newest back. It drops those to keys that are in changed, and adds the others' keys.
func lastValues(writes []Entry, changed map[string]bool) []Entry {
	return slices.DeleteFunc(writes, func(e Entry) bool {
		overwritten := changed[string(e.Key)]
		changed[string(e.Key)] = true
		return overwritten || e.Deleted
	})
}
