package backups

import (
	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/stored"
	"github.com/espalier-project/espalier/domain/backup"
)

// forShoot gives each key the fate that its origin has for it.
func forShoot(origin backup.Origin) edit {
	return func(e archive.Entry) (_ archive.Entry, err error) {
		switch origin.FateOf(string(e.Key)) {
		case backup.Drop:
			return archive.Entry{}, nil
		case backup.Unbind:
			e.Value, err = stored.UnbindClaim(e.Value)
		case backup.Unpublish:
			e.Value, err = stored.UnpublishService(e.Value)
		}
		return e, err
	}
}

// forGarden prepares the objects of a garden for the restore with the given ID.
func forGarden(id string) edit {
	return func(e archive.Entry) (_ archive.Entry, err error) {
		if string(e.Key) == copyKey {
			return archive.Entry{}, nil
		}
		e.Value, err = stored.AfterGardenRestore(string(e.Key), e.Value, id)
		return e, err
	}
}
