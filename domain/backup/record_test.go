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
	_, err := record.Showing(w.series, "one").Plan(w.series, time.Time{})
	assert.NoError(t, err)
}

func TestAMomentOfAnotherStoreIsNotTakenForAnEarlierOne(t *testing.T) {
	w := newWriter()
	onOne := w.change(time.Hour).At
	one, record := slices.Clone(w.series), backup.Record{}.Showing(w.series, "one")
	w.series, w.now = nil, onOne.Add(time.Minute)
	w.begin(backup.Copy{Epoch: 1})
	onTwo := w.change(time.Hour).At
	record = record.Showing(w.series, "two")

	_, err := record.Plan(one, onTwo)
	assert.ErrorContains(t, err, `which Seed "two" has taken`)
	_, err = record.Plan(one, time.Time{})
	assert.ErrorContains(t, err, `which Seed "two" has taken`)
	_, err = record.Plan(w.series, onOne)
	assert.ErrorContains(t, err, `which Seed "one" has taken`)
	_, err = record.Plan(one, onOne)
	assert.NoError(t, err)
	_, err = record.Plan(w.series, onTwo)
	assert.NoError(t, err)
}

func TestRevisionsDoNotGoBackWithAMomentOfAnEarlierStore(t *testing.T) {
	w := newWriter()
	onAFastClock := backup.Record{LastRevision: w.now.Add(time.Hour).UnixMicro()}

	assert.Greater(t, onAFastClock.FirstRevision(w.series, w.now), onAFastClock.LastRevision)
	assert.Equal(t, w.now.UnixMicro(), backup.Record{}.FirstRevision(w.series, w.now))
}

func TestALaterCopyWithASlowClockIsRestored(t *testing.T) {
	w := newWriter()
	w.now = w.now.Add(-time.Minute)
	w.begin(backup.Copy{Epoch: 1})

	plan, err := backup.Record{}.Showing(w.series, "one").Plan(w.series, w.change(time.Hour).At)

	assert.NoError(t, err)
	assert.Equal(t, 1, plan.Snapshot.Epoch)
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
	assert.Equal(t, before.Add(time.Second), record.Nearest(before.Add(time.Second)), "that store may have more")
	assert.Equal(t, w.now.Add(day), record.Nearest(w.now.Add(day)))

	remains := backup.Remains{Series: left, Lives: true, Record: record}
	for after, want := range map[time.Duration]backup.Disposal{31 * day: backup.Leave, 32 * day: backup.Mark} {
		got, _ := defaults(t).Dispose(remains, before.Add(after))
		assert.Equal(t, want, got, after)
	}
	kept, needed := remains.AfterRemoval()
	assert.True(t, needed)
	assert.Equal(t, record.Spans, kept.AllSpans())

	sharedStore := backup.Record{}.Showing(left, "one").Showing(slices.Concat(left, w.series), "two")
	assert.Empty(t, sharedStore.Earlier)
}

func TestADeletedShootDoesNotReappearFromAStoreThatItHadLeft(t *testing.T) {
	w := newWriter()
	w.change(time.Hour)
	left, record := slices.Clone(w.series), backup.Record{}.Showing(w.series, "one")
	w.series = nil
	w.begin(backup.Copy{Epoch: 1})

	record, needed := backup.Remains{Series: w.series, Record: record.Showing(w.series, "two")}.AfterRemoval()
	assert.True(t, needed)
	assert.Empty(t, record.AllSpans())
	record.Stored = "1"
	again, needed := backup.Remains{Series: backup.Series{{Kind: backup.Deletion}}, Record: record}.AfterRemoval()
	assert.True(t, needed)
	assert.Equal(t, record, again, "a removal that was cut short is repeated")

	remains := backup.Remains{Series: left, Record: record, InProject: true}
	disposal, _ := defaults(t).Dispose(remains, w.now)
	assert.Equal(t, backup.Mark, disposal)
	_, needed = remains.AfterRemoval()
	assert.False(t, needed)
}

func TestAMomentThatIsNotOnRecordGivesTheLastOneBeforeIt(t *testing.T) {
	record := backup.Record{Spans: []backup.Span{{From: monday, To: monday.Add(time.Hour)}, {From: monday.Add(day)}}}
	assert.Equal(t, monday.Add(time.Hour), record.Nearest(monday.Add(2*time.Hour)))
	assert.Equal(t, monday.Add(time.Minute), record.Nearest(monday.Add(time.Minute)))
}
