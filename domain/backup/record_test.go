package backup_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/backup"
)

func TestTheRecordRemembersAnEndThatTheStoreHasLost(t *testing.T) {
	w := newWriter()
	last := w.change(time.Minute)
	record := backup.Record{}.Showing(w.series, "one")
	record.HandedOver = true
	w.remove(last)

	assert.Equal(t, record, record.Showing(w.series, "one"))

	w.now, w.revision = w.now.Add(time.Minute), -99 // etcd's files were put back from an older copy.
	w.series = nil
	w.begin(backup.Copy{})
	assert.NoError(t, record.Showing(w.series, "one").CheckComplete(w.series))
}

func TestAShootKeepsItsHistoryInAStoreThatItHasLeft(t *testing.T) {
	w := newWriter()
	before := w.change(time.Hour).At
	left, record := slices.Clone(w.series), backup.Record{}.Showing(w.series, "one")
	w.series, w.now = nil, before.Add(time.Minute)
	w.begin(backup.Copy{Epoch: 1})
	record = record.Showing(w.series, "two")

	assert.EqualValues(t, "one", record.SeedWith(before))
	assert.EqualValues(t, "two", record.SeedWith(w.now))
	assert.EqualValues(t, "two", record.SeedWith(time.Time{}))
	assert.Equal(t, before, record.Nearest(before.Add(time.Second)))
	assert.Equal(t, w.now.Add(day), record.Nearest(w.now.Add(day)))

	remains := backup.Remains{Series: left, Lives: true, Record: record}
	for after, want := range map[time.Duration]backup.Disposal{31 * day: backup.Leave, 32 * day: backup.Mark} {
		got, _ := defaults(t).Dispose(remains, before.Add(after))
		assert.Equal(t, want, got, after)
	}
	assert.Empty(t, record.Without(left).Earlier)

	sharedStore := backup.Record{}.Showing(left, "one").Showing(slices.Concat(left, w.series), "two")
	assert.Empty(t, sharedStore.Earlier)
}
