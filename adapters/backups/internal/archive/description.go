package archive

import (
	"context"
	"encoding/json"
	"time"

	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

// Description is the content of an object of kind backup.Description. It is a stored format.
type Description struct {
	planedata.Description
	// Project is the UID of a Shoot's Project.
	Project object.UID `json:"project,omitempty"`
	// Manifest is the JSON of the Shoot or, for a garden of the chart, of what that has in its cluster.
	Manifest string `json:"manifest,omitempty"`
}

// SealDescription returns the object that describes a copy from a time on.
func (a *Archive) SealDescription(owner backup.Owner, d Description, at time.Time) (*Sealed, error) {
	text, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	o := backup.Object{Kind: backup.Description, Copy: backup.Copy{Epoch: d.Copy.Epoch}, At: at}
	return a.Seal(owner, o, "", Slice(Entry{Value: text}))
}

// ReadDescription takes an object of kind backup.Description. The result has no Copy.
func (a *Archive) ReadDescription(ctx context.Context, owner backup.Owner, o backup.Object) (d Description, err error) {
	if _, err := a.CheckFormat(ctx); err != nil { // It names a wrong key more clearly.
		return d, err
	}
	err = a.Read(ctx, owner, o)(func(e Entry) error { return json.Unmarshal(e.Value, &d) })
	return d, err
}
