package insight

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

func TestARestoreGetsANamesakesBackupOnlyIfThatIsClearlyMeant(t *testing.T) {
	key := object.Key{Namespace: "garden-dev", Name: "demo"}
	day := func(n int) time.Time { return time.Date(2026, 6, n, 0, 0, 0, 0, time.UTC) }
	record := func(uid object.UID, from int) backup.Record {
		return backup.Record{Owner: backup.Owner{Key: key, UID: uid}, Spans: []backup.Span{{From: day(from)}}}
	}
	records := []backup.Record{record("a-old", 2), record("a-new", 5)}
	records[0].Deleted = day(3)
	for want, options := range map[string]RestoreOptions{
		"^a-new$":                      {},
		"^a-old$":                      {To: day(3)},
		"^a-new":                       {Living: "a-new"},
		"^a-old":                       {Living: "a-new", From: "a-o"},
		"ask for that with --from a-o": {Living: "a-new", To: day(3)},
		"ask for that with --from a-n": {Living: "third"},
		"begin at 2026-06-05":          {Living: "a-new", To: day(4)},
		"fits 2 backups":               {From: "a-"},
		"begin at 2026-06-02":          {To: day(1)},
	} {
		options.Shoot = key
		found, err := options.Choose(records)
		got := string(found.UID)
		if err != nil {
			got = err.Error()
		}
		assert.Regexp(t, want, got)
	}
}
