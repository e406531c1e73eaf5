package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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
		for i, o := range slices.Backward(p.Changes) {
			writes, err := a.writesUntil(ctx, owner, o, p.Until)
			if _, isDamaged := errors.AsType[*backup.UnusableError](err); isDamaged {
				before := backup.Plan{Snapshot: p.Snapshot, Changes: p.Changes[:i]}.Last()
				return fmt.Errorf("%w; the last moment before it is %s", err, backup.FormatTime(before.At))
			}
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

func (a *Archive) writesUntil(
	ctx context.Context, owner backup.Owner, o backup.Object, until time.Time,
) ([]Entry, error) {
	var writes []Entry
	err := a.Read(ctx, owner, o)(func(e Entry) error {
		if until.IsZero() || !e.At.After(until) {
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
