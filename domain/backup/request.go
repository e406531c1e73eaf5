package backup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// The annotations of a Shoot with which users ask for something. Each is removed once it has been carried out.
const (
	// RestoreAnnotation has a Restore.
	RestoreAnnotation = "espalier.dev/restore"
	// TaskAnnotation has a Task.
	TaskAnnotation = "espalier.dev/backup"
)

// Restore asks for a Shoot's data to be replaced by a backup. The zero value is an absent one.
type Restore struct {
	// ID makes the request unique. One that has been carried out is not carried out again.
	ID string `json:"id"`
	// Shoot and UID say whose backup is meant, in the same namespace. Without them it is the Shoot's own.
	Shoot string     `json:"shoot,omitempty"`
	UID   object.UID `json:"uid,omitempty"`
	// To is the moment. Without it, the latest is meant.
	To time.Time `json:"to,omitzero"`
	// IfLost leaves a control plane alone that is still there.
	IfLost bool `json:"ifLost,omitempty"`
}

// plainName matches what can safely be part of an object's name in a store.
var plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// ParseRestore reads the value of RestoreAnnotation. It gives an absent request for an empty text, and with an error.
func ParseRestore(text string) (Restore, error) {
	var r Restore
	if text == "" {
		return r, nil
	}
	if err := decodeStrictly(text, &r); err != nil {
		return Restore{}, err
	}
	switch {
	case !plainName.MatchString(r.ID):
		return Restore{}, errBadID
	case r.Shoot+string(r.UID) != "" && (!plainName.MatchString(r.Shoot) || !plainName.MatchString(string(r.UID))):
		return Restore{}, errors.New("give both shoot and uid, as `kubectl get shootbackups` shows them, or neither")
	}
	return r, nil
}

var errBadID = errors.New("it needs an id of up to 63 lower-case letters, digits and '-'")

func decodeStrictly[T any](text string, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("it is not the JSON of a request: %w", err)
	}
	return nil
}

// String returns the value of RestoreAnnotation.
func (r Restore) String() string {
	text, _ := json.Marshal(r) // Only a year beyond 9999 fails, and no time that was parsed has one.
	return string(text)
}

// HolderOn returns the Holder of the Copy that the request makes on a Seed, or "" for an absent request. It names the
// Seed, because a Shoot that leaves a Seed which is off has its request carried out again, and the copies must differ.
func (r Restore) HolderOn(on seed.Name) string {
	if r.ID == "" {
		return ""
	}
	return r.ID + "." + string(on)
}

// Source returns whose backup a Shoot is to get.
func (r Restore) Source(target Owner) Owner {
	if r.UID == "" {
		return target
	}
	return Owner{Key: object.Key{Namespace: target.Key.Namespace, Name: r.Shoot}, UID: r.UID}
}

// SourceStore chooses where to read. It takes the store that the backup's Seed names, the one from which the garden
// was restored, the default for all Seeds, and that of the Shoot's own Seed. Any of them may be absent.
func (r Restore) SourceStore(named, gardenRestoredFrom, byDefault, own Store) Store {
	if r.IfLost {
		return cmp.Or(named, gardenRestoredFrom, byDefault, own)
	}
	return cmp.Or(named, byDefault, own)
}

// Action is work on one Shoot's backups that may take long.
type Action string

// The actions that users can ask for in a Task.
const (
	// TakeSnapshot stores all writes so far, and then a snapshot.
	TakeSnapshot Action = "now"
	// Verify restores a moment into a scratch etcd, and reads it back.
	Verify Action = "verify"
)

// The actions of a Shoot's operations.
const (
	// Save stores all writes so far.
	Save Action = "save"
	// HandOver is Save, and then reads all that a restore of the latest moment will need.
	HandOver Action = "hand-over"
	// MarkDeleted stores a Deletion, unless there is one.
	MarkDeleted Action = "mark-deleted"
	// Fetch makes etcd's data from a backup, and keeps it aside.
	Fetch Action = "fetch"
	// Replace stops the control plane, and gives it the fetched data.
	Replace Action = "replace"
)

// Task asks for TakeSnapshot or Verify. The zero value is an absent one.
type Task struct {
	// ID comes back in the Answer.
	ID     string `json:"id"`
	Action Action `json:"action"`
	// To is the moment to verify. Without it, the latest is meant.
	To time.Time `json:"to,omitzero"`
}

// ParseTask reads the value of TaskAnnotation. It gives an absent task for an empty text, and with an error.
func ParseTask(text string) (Task, error) {
	var t Task
	if text == "" {
		return t, nil
	}
	if err := decodeStrictly(text, &t); err != nil {
		return Task{}, err
	}
	switch {
	case !plainName.MatchString(t.ID):
		return Task{}, errBadID
	case t.Action != TakeSnapshot && t.Action != Verify:
		return Task{}, fmt.Errorf("its action must be %q or %q", TakeSnapshot, Verify)
	}
	return t, nil
}

// String returns the value of TaskAnnotation.
func (t Task) String() string {
	text, _ := json.Marshal(t) // As for a Restore.
	return string(text)
}

// Progress is how far an action has come.
type Progress struct {
	Done bool
	// Message says what the action is doing, or what it has done.
	Message string
	// Err is set for one that is done and has failed.
	Err error
}

// Answer returns what to tell the user of a task that has ended.
func (t Task) Answer(ended Progress) Answer {
	if ended.Err != nil {
		return Answer{ID: t.ID, Message: object.Excerpt(ended.Err.Error()), Failed: true}
	}
	return Answer{ID: t.ID, Message: ended.Message}
}
