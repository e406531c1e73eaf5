package backup_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

const day = 24 * time.Hour

// monday is midnight.
var monday = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

// writer makes a series as a recorder would.
type writer struct {
	series   backup.Series
	now      time.Time
	copy     backup.Copy
	history  int64
	revision int64
}

func newWriter() *writer {
	w := &writer{now: monday}
	w.begin(backup.Copy{})
	return w
}

func (w *writer) add(kind backup.Kind, from, to int64) backup.Object {
	o := backup.Object{Kind: kind, Copy: backup.Copy{Epoch: w.copy.Epoch}, From: from, To: to, At: w.now, Size: 1}
	if kind == backup.Snapshot || kind == backup.Changes {
		o.History = w.history
	}
	w.series = append(w.series, o)
	return o
}

func (w *writer) begin(c backup.Copy) {
	if c != w.copy || len(w.series) == 0 {
		w.copy = c
		w.series = append(w.series, backup.Object{Kind: backup.Claim, Copy: c})
		w.add(backup.Description, 0, 0)
	}
	w.history++
	w.revision += 100
	w.snapshot()
}

func (w *writer) snapshot() backup.Object { return w.add(backup.Snapshot, w.revision, w.revision) }

func (w *writer) change(after time.Duration) backup.Object {
	w.now = w.now.Add(after)
	w.revision += 10
	return w.add(backup.Changes, w.revision-10, w.revision)
}

func (w *writer) remove(objects ...backup.Object) {
	w.series = slices.DeleteFunc(w.series, func(o backup.Object) bool { return slices.Contains(objects, o) })
}

func defaults(t *testing.T) backup.Retention {
	r, err := backup.ParseRetention(nil)
	require.NoError(t, err)
	return r
}

func TestAPlanTakesTheLastSnapshotBeforeTheMomentAndTheChangesThatReachIt(t *testing.T) {
	w := newWriter()
	first := w.change(time.Minute)
	snapshot := w.snapshot()
	second, third := w.change(time.Minute), w.change(time.Minute)

	for moment, want := range map[time.Time][]backup.Object{
		first.At.Add(-time.Second): {first},
		first.At:                   nil,
		second.At:                  {second},
		second.At.Add(time.Second): {second, third},
		{}:                         {second, third},
	} {
		p, err := w.series.Plan(moment)
		require.NoError(t, err)
		assert.Equal(t, want, p.Changes, moment)
		assert.Equal(t, moment.IsZero() || !moment.Before(first.At), p.Snapshot == snapshot, moment)
	}
	_, err := w.series.Plan(monday.Add(-time.Second))
	assert.EqualError(t, err, "its backups begin at 2026-06-01T00:00:00Z")
}

func TestAGapIsNamedWithTheLastMomentBeforeIt(t *testing.T) {
	w := newWriter()
	before, lost := w.change(time.Minute), w.change(time.Minute)
	w.change(time.Minute)
	w.remove(lost)

	_, err := w.series.Plan(time.Time{})
	assert.EqualError(t, err, "the backup has a gap: revisions 111 to 120 are missing, or are no longer kept; "+
		"the last moment before the gap is 2026-06-01T00:01:00Z")
	_, err = w.series.Plan(before.At)
	require.NoError(t, err)
	_, continues := w.series.Continuation(backup.Copy{})
	assert.False(t, continues)
	assert.Equal(t, []backup.Span{{From: monday, To: before.At}}, w.series.Spans())
}

func TestAMissingEndIsFoundThroughTheRecord(t *testing.T) {
	w := newWriter()
	last := w.change(time.Minute)
	record := backup.Record{}.Showing(w.series, "local")
	_, err := record.Plan(w.series, time.Time{})
	require.NoError(t, err)

	w.remove(last)

	_, err = record.Plan(w.series, time.Time{})
	assert.ErrorContains(t, err, "it ends at revision 100, but has reached 110")
}

func TestWhatAnOldCopyWritesAfterARestoreDoesNotCount(t *testing.T) {
	w := newWriter()
	old := *w
	w.now = w.now.Add(time.Minute)
	restored := w.series.NextCopy("first")
	w.begin(restored)
	old.change(time.Hour)
	series := append(w.series, old.snapshot())

	p, err := series.Plan(time.Time{})
	require.NoError(t, err)
	assert.Equal(t, restored.Epoch, p.Snapshot.Epoch)
	_, err = series.CheckClaim(backup.Copy{})
	require.ErrorIs(t, err, backup.ErrSuperseded)
	_, err = series.CheckClaim(backup.Copy{Epoch: restored.Epoch, Holder: "second"})
	require.ErrorIs(t, err, backup.ErrSuperseded)
	claimed, err := series.CheckClaim(restored)
	require.NoError(t, err)
	assert.True(t, claimed)
}

func TestTheLatestMomentOfADeletedShootIsTheOneBeforeItsDeletion(t *testing.T) {
	w := newWriter()
	kept := w.change(time.Minute)
	w.add(backup.Deletion, 0, 0)
	w.change(time.Minute)
	w.snapshot()

	w.remove(defaults(t).Expired(w.series, w.now.Add(100*day))...)

	p, err := w.series.Plan(time.Time{})
	require.NoError(t, err)
	assert.Equal(t, kept, p.Last())
}

func TestRetentionKeepsADayThenDailiesThenWeeklies(t *testing.T) {
	w := newWriter()
	for range 60 * 4 {
		w.change(6 * time.Hour)
		w.snapshot()
		w.remove(defaults(t).Expired(w.series, w.now)...)
	}

	var got []string
	for _, span := range w.series.Spans() {
		got = append(got, span.From.Format("Mon Jan 2 15h")+" +"+span.To.Sub(span.From).String())
	}
	assert.Equal(t, []string{
		"Sun Jul 5 18h +0s", "Sun Jul 12 18h +0s", "Sun Jul 19 18h +0s",
		"Fri Jul 24 18h +0s", "Sat Jul 25 18h +0s", "Sun Jul 26 18h +0s",
		"Mon Jul 27 18h +0s", "Tue Jul 28 18h +0s", "Wed Jul 29 18h +0s",
		"Thu Jul 30 00h +24h0m0s",
	}, got)
}

func TestRetentionNeverChangesAKeptMomentEvenIfItIsCutShort(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		retention := backup.Retention{Continuous: time.Duration(random.IntN(3)) * day, Daily: 3 * day}
		w := newWriter()
		for range 40 {
			w.change(time.Duration(1+random.IntN(20)) * time.Hour)
			switch random.IntN(8) {
			case 0, 1:
				w.snapshot()
			case 2:
				w.add(backup.Description, 0, 0)
			case 3:
				w.now = w.now.Add(time.Minute)
				w.begin(w.copy)
			case 4:
				w.now = w.now.Add(time.Minute)
				w.begin(w.series.NextCopy("restore"))
			}
			now := w.now.Add(time.Duration(random.IntN(30)) * time.Hour)
			w.now = now
			before := slices.Clone(w.series)
			expired := retention.Expired(w.series, now)
			w.remove(expired[:random.IntN(len(expired)+1)]...)

			moments := []time.Time{{}}
			for moment := now.Add(-retention.Continuous); !moment.After(now); moment = moment.Add(5 * time.Hour) {
				moments = append(moments, moment)
			}
			for _, moment := range moments {
				want, wantErr := before.Plan(moment)
				got, err := w.series.Plan(moment)
				require.Equal(t, wantErr, err, "seed %d", seed)
				require.True(t, want.Equal(got), "seed %d, moment %v", seed, moment)
			}
			for _, span := range w.series.Spans() {
				_, err := w.series.Plan(span.From)
				require.NoError(t, err, "seed %d: every moment that is listed can be restored", seed)
			}
		}
	}
}

func TestOnlyADeletionLetsRemainsExpire(t *testing.T) {
	retention, w := defaults(t), newWriter()
	unknown := slices.Clone(w.series)
	w.add(backup.Deletion, 0, 0)
	late := monday.Add(100 * day)
	moved := backup.Record{Copy: backup.Copy{Epoch: 1}}

	for name, c := range map[string]struct {
		remains backup.Remains
		want    backup.Disposal
		expires time.Time
	}{
		"unknown to the garden":  {remains: backup.Remains{Series: unknown, InProject: true}, want: backup.Offer},
		"of an unknown Project":  {remains: backup.Remains{Series: unknown}, want: backup.Leave},
		"living on another Seed": {remains: backup.Remains{Series: w.series, Lives: true}, want: backup.Leave},
		"left for another store": {
			remains: backup.Remains{Series: unknown, Lives: true, Record: moved}, want: backup.Mark,
		},
		"deleted with its Project":  {backup.Remains{Series: w.series}, backup.Remove, monday.Add(3 * day)},
		"deleted and not announced": {backup.Remains{Series: w.series, InProject: true}, backup.Offer, late.Add(3 * day)},
		"deleted and announced": {
			backup.Remains{Series: w.series, InProject: true, Record: backup.Record{Expires: late}}, backup.Remove, late,
		},
	} {
		got, expires := retention.Dispose(c.remains, late)
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.expires, expires, name)
	}
}

func TestASnapshotIsDueAfterManyChangesOrADayWithChanges(t *testing.T) {
	snapshot := backup.Object{At: monday, Size: 100 << 20}
	with := func(changes ...backup.Object) backup.Plan { return backup.Plan{Snapshot: snapshot, Changes: changes} }

	assert.False(t, with(backup.Object{}).NeedsSnapshot(monday.Add(9*day)), "idle")
	assert.False(t, with(backup.Object{Size: 99 << 20}).NeedsSnapshot(monday.Add(time.Hour)))
	assert.True(t, with(backup.Object{Size: 101 << 20}).NeedsSnapshot(monday))
	assert.True(t, with(backup.Object{Size: 1}).NeedsSnapshot(monday.Add(day)))
	assert.True(t, with(make([]backup.Object, 1000)...).NeedsSnapshot(monday))
}

func TestRenewalsAndCompactionMarksAreNoChanges(t *testing.T) {
	assert.False(t, backup.IsChange("compact_rev_key", false))
	assert.False(t, backup.IsChange("/registry/leases/kube-node-lease/a", true))
	assert.True(t, backup.IsChange("/registry/leases/kube-node-lease/a", false))
	assert.True(t, backup.IsChange("/registry/configmaps/default/leases", true))
}

func TestWhoseDataAShootMayGet(t *testing.T) {
	cluster := func(name string, uid, project object.UID, ca string) backup.Cluster {
		return backup.Cluster{Owner: backup.Owner{Key: object.Key{Name: name}, UID: uid}, Project: project, CA: ca}
	}
	source := cluster("demo", "1", "dev", "ca")

	for target, want := range map[backup.Cluster]backup.Origin{
		cluster("demo", "1", "dev", ""):      backup.Own,
		cluster("demo", "2", "dev", ""):      backup.Predecessor,
		cluster("demo", "2", "dev", "ca"):    backup.Predecessor,
		cluster("demo", "2", "dev", "other"): backup.Foreign,
		cluster("copy", "2", "dev", ""):      backup.Foreign,
	} {
		got, err := backup.OriginOf(source, target)
		require.NoError(t, err)
		assert.Equal(t, want, got, target)
	}
	_, err := backup.OriginOf(source, cluster("demo", "2", "dev again", ""))
	assert.ErrorContains(t, err, "belongs to an earlier Project")
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		`yesterday`:                             "it is not the JSON of a request",
		`{"id":"a","from":"b"}`:                 `unknown field "from"`,
		`{"id":"../a"}`:                         "it needs an id",
		`{"id":"a","shoot":"demo"}`:             "give both shoot and uid",
		`{"id":"a","shoot":"demo","uid":"../"}`: "give both shoot and uid",
	} {
		got, err := backup.ParseRestore(text)
		require.ErrorContains(t, err, want)
		assert.Zero(t, got)
	}
	_, err := backup.ParseTask(`{"id":"a","action":"replace"}`)
	require.ErrorContains(t, err, "its action must be")
	_, err = backup.ParseRetention(map[string]string{"daily": "7d"})
	assert.EqualError(t, err, `daily: "7d" is not a duration such as 72h; hours are the largest unit`)
}
