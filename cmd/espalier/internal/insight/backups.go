package insight

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

// Backups is the report of `backup list`.
type Backups struct {
	Items []Backup `json:"items"`
}

// Backup is what can be restored of one Shoot or, without a name, of the garden.
type Backup struct {
	Namespace string     `json:"namespace,omitempty"`
	Name      string     `json:"name,omitempty"`
	UID       object.UID `json:"uid,omitempty"`
	Spans     []Span     `json:"spans"`
	// Recording is true if the last span reaches to the present.
	Recording bool `json:"recording,omitempty"`
	// Absent is true for a Shoot that the garden does not have.
	Absent  bool      `json:"absent,omitempty"`
	Deleted time.Time `json:"deleted,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Trouble is why its backup is failing.
	Trouble string `json:"trouble,omitempty"`
}

// Span is a time of which every moment can be restored.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// BackupOf takes the Shoot's condition BackupReady, which is absent if there is no such Shoot.
func BackupOf(r backup.Record, ready object.Condition) Backup {
	b := Backup{
		Namespace: r.Key.Namespace, Name: r.Key.Name, UID: r.UID, Spans: []Span{},
		Recording: ready.Status == object.True, Absent: r.Manifest != "", Deleted: r.Deleted, Expires: r.Expires,
	}
	if ready.Status == object.False {
		b.Trouble = ready.Message
	}
	for _, span := range r.AllSpans() {
		b.Spans = append(b.Spans, Span(span))
	}
	return b
}

// RestoreOptions are what a user has told `restore`.
type RestoreOptions struct {
	Shoot object.Key
	// Living is the UID of the Shoot of that name, if there is one.
	Living object.UID
	// From is the beginning of the UID whose backup is meant. To is the moment. Either may be left out.
	From string
	To   time.Time
}

func beginOf(r backup.Record) time.Time { return r.AllSpans()[0].From }

// Choose returns the record of the backup that is meant. Several Shoots may have had the name.
func (o RestoreOptions) Choose(records []backup.Record) (backup.Record, error) {
	records = slices.DeleteFunc(slices.Clone(records), func(r backup.Record) bool {
		return r.Key != o.Shoot || len(r.Spans) == 0 || !strings.HasPrefix(string(r.UID), o.From)
	})
	slices.SortFunc(records, func(a, b backup.Record) int { return beginOf(b).Compare(beginOf(a)) })
	hasMoment := func(r backup.Record) bool { return o.To.IsZero() || !beginOf(r).After(o.To) }
	own := object.First(records, func(r backup.Record) bool { return r.UID == o.Living })
	found := object.First(records, hasMoment)
	switch {
	case o.From != "" && len(records) != 1:
		const format = "--from %s fits %d backups of Shoot %s; `espalier backup list` shows their UIDs"
		return backup.Record{}, fmt.Errorf(format, o.From, len(records), o.Shoot)
	case o.From == "" && o.Living != "" && (own.UID != "" && hasMoment(own) || len(records) == 0):
		own.Owner = backup.Owner{Key: o.Shoot, UID: o.Living} // Its first backup may not be on record yet.
		return own, nil
	case len(records) == 0:
		return backup.Record{}, fmt.Errorf("there is neither a Shoot %s nor a backup of one", o.Shoot)
	case found.UID == "":
		first := beginOf(records[len(records)-1])
		return backup.Record{}, fmt.Errorf("the backups of Shoot %s begin at %s", o.Shoot, backup.FormatTime(first))
	case o.From == "" && own.UID != "" && !found.Deleted.IsZero() && o.To.After(found.Deleted):
		return backup.Record{}, fmt.Errorf("the backups of Shoot %s begin at %s", o.Shoot, backup.FormatTime(beginOf(own)))
	case o.From == "" && o.Living != "":
		const format = "only an earlier Shoot named %s has such a backup; ask for that with --from %.8s"
		return backup.Record{}, fmt.Errorf(format, o.Shoot, found.UID)
	}
	return found, nil
}
