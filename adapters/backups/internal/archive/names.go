package archive

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

const (
	gardenFolder = "garden"
	shootsFolder = "shoots"
	claimPrefix  = string(backup.Claim) + "_"
	suffix       = ".zst.age"

	timeLayout = "20060102T150405.000000Z"
	// The parts of a name are joined by a character that no name of Kubernetes has.
	separator = "_"
)

func folderOf(owner backup.Owner) string {
	if owner == (backup.Owner{}) {
		return gardenFolder
	}
	parts := []string{owner.Key.Namespace, owner.Key.Name, string(owner.UID)}
	return path.Join(shootsFolder, strings.Join(parts, separator))
}

func parseOwner(folder string) (backup.Owner, bool) {
	parts := strings.Split(folder, separator)
	if len(parts) != 3 {
		return backup.Owner{}, false
	}
	return backup.Owner{Key: object.Key{Namespace: parts[0], Name: parts[1]}, UID: object.UID(parts[2])}, true
}

func nameOf(owner backup.Owner, o backup.Object) string {
	return path.Join(folderOf(owner), baseName(o))
}

func baseName(o backup.Object) string {
	if o.Kind == backup.Claim {
		return fmt.Sprintf("%s%d_%s", claimPrefix, o.Epoch, o.Holder)
	}
	at := o.At.UTC().Format(timeLayout)
	return fmt.Sprintf("%s_%s_%d_%d_%d_%d_%d%s", at, o.Kind, o.Epoch, o.History, o.From, o.To, o.Size, suffix)
}

// parseObject takes only a name that baseName gives. That comparison also finds a part that is no number or time.
func parseObject(name string) (backup.Object, bool) {
	parts := strings.Split(strings.TrimSuffix(name, suffix), separator)
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(parts[i], 10, 64)
		return n
	}
	var o backup.Object
	switch len(parts) {
	case 3:
		o = backup.Object{Kind: backup.Claim, Copy: backup.Copy{Epoch: int(number(1)), Holder: parts[2]}}
	case 7:
		o.At, _ = time.Parse(timeLayout, parts[0])
		o.Kind, o.Epoch, o.History = backup.Kind(parts[1]), int(number(2)), number(3)
		o.From, o.To, o.Size = number(4), number(5), number(6)
	}
	return o, baseName(o) == name
}

func parseAll[T any](names []string, parse func(string) (T, bool)) (all []T) {
	for _, name := range names {
		if parsed, ours := parse(name); ours {
			all = append(all, parsed)
		}
	}
	return all
}

// Now returns the time as precisely as names have it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
