package backups

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
)

// counter writes one key for each number, overwrites another, and deletes some.
type counter struct {
	*cluster
	// states has the content after each write, and sent the time just before it.
	states []map[string]string
	sent   []time.Time
}

func (c *counter) count(writes int) {
	for range writes {
		n := len(c.states)
		ops := []clientv3.Op{clientv3.OpPut("/count", fmt.Sprint(n)), clientv3.OpPut(fmt.Sprint("/", n), "written")}
		if n%3 == 2 {
			ops = append(ops, clientv3.OpDelete(fmt.Sprint("/", n/2)))
		}
		c.sent = append(c.sent, archive.Now())
		_, err := c.client.Txn(c.t.Context()).Then(ops...).Commit()
		require.NoError(c.t, err)
		c.states = append(c.states, c.content())
	}
}

// seen returns the time that the store has for each write that it has as a change.
func (c *counter) seen() map[int]time.Time {
	ctx, owner := c.t.Context(), ownerOf(c.subject)
	a, err := c.keeper.open(c.subject.Store)
	require.NoError(c.t, err)
	series, err := a.Series(ctx, owner)
	require.NoError(c.t, err)
	seen := map[int]time.Time{}
	for _, o := range series {
		if o.Kind != backup.Changes {
			continue
		}
		require.NoError(c.t, a.Read(ctx, owner, o)(func(e archive.Entry) error {
			var n int
			if _, err := fmt.Sscan(string(e.Value), &n); err == nil {
				seen[n] = e.At
			}
			return nil
		}))
	}
	return seen
}

func TestEachMomentHasExactlyTheWritesUpToIt(t *testing.T) {
	c, versions := &counter{cluster: newCluster(t)}, controlplane.KubernetesVersions()
	const perPhase = 40
	var upgraded int
	for _, between := range []func(){
		func() {},
		func() {
			_, err := c.client.Compact(t.Context(), c.put("compact_rev_key", "mark"), clientv3.WithCompactPhysical())
			require.NoError(t, err)
		},
		func() { c.stopEtcd(); c.startEtcd() },
		func() { c.keeper.Close(); c.count(perPhase); c.startKeeper() },
		func() { require.NoError(t, c.run(backup.TakeSnapshot, time.Time{})) },
		func() {
			upgraded = len(c.states)
			c.describe(func(d *planedata.Description) { d.ServedAs = versions[0] })
		},
	} {
		between()
		c.save()
		c.count(perPhase)
		c.save()
	}
	seen := c.seen()
	require.Len(t, seen, len(c.states))
	for n, sent := range c.sent {
		require.False(t, seen[n].Before(sent), "write %d", n)
	}

	for range 20 {
		chosen := rand.IntN(len(c.states) - 1)
		moment := seen[chosen].Add(rand.N(seen[chosen+1].Sub(seen[chosen]) + 1))
		last := chosen
		for last+1 < len(c.states) && !seen[last+1].After(moment) { // Several may have been seen in one microsecond.
			last++
		}
		require.NoError(t, c.restore(moment))
		want := maps.Clone(c.states[last])
		delete(want, "compact_rev_key")
		assert.Equal(t, want, c.content(), "write %d", last)
		if last != upgraded-1 {
			assert.Equal(t, last >= upgraded, c.description.ServedAs == versions[0], "the version at write %d", last)
		}
	}
}

func TestWritesThatWereCompactedUnseenComeWithANewSnapshot(t *testing.T) {
	c := newCluster(t)
	c.put("/a", "1")
	c.save()
	c.keeper.Close()
	before := time.Now()
	c.put("/b", "2")
	_, err := c.client.Compact(t.Context(), c.put("/c", "3"), clientv3.WithCompactPhysical())
	require.NoError(t, err)
	c.startKeeper()
	c.save()

	require.NoError(t, c.restore(time.Time{}))
	assert.Equal(t, map[string]string{"/a": "1", "/b": "2", "/c": "3"}, c.content())
	require.NoError(t, c.restore(before))
	assert.Equal(t, map[string]string{"/a": "1"}, c.content())
}

func TestAClientThatKeptRunningSeesNoRevisionGoBack(t *testing.T) {
	c := newCluster(t)
	lease, err := c.client.Grant(t.Context(), 600)
	require.NoError(t, err)
	c.put("/event", "1", clientv3.WithLease(lease.ID))
	c.save()
	moment := time.Now()
	c.keeper.Stop("local", c.subject.Plane.Shoot)
	var lastSeen int64
	for range 50 {
		lastSeen = c.put("/later", "x")
	}
	require.NoError(t, c.restore(moment))

	answer := <-c.client.Watch(t.Context(), "/", clientv3.WithRev(lastSeen))
	assert.ErrorIs(t, answer.Err(), rpctypes.ErrCompacted)
	event, err := c.client.Get(t.Context(), "/event")
	require.NoError(t, err)
	assert.Greater(t, event.Kvs[0].ModRevision, lastSeen)
	assert.Greater(t, c.put("/next", "x"), event.Kvs[0].ModRevision)
	_, err = c.client.Revoke(t.Context(), clientv3.LeaseID(event.Kvs[0].Lease))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"/next": "x"}, c.content(), "a key that was to expire still does")
}

func TestAnEarlierMomentComesBackUnderTheLatestCAs(t *testing.T) {
	c := newCluster(t)
	c.save()
	moment := time.Now()
	latest := map[string][]byte{"ca.key": []byte("second")}
	c.describe(func(d *planedata.Description) { d.CA, d.Identity = "second", latest })
	c.save()
	c.keeper.Close()
	c.describe(func(d *planedata.Description) { *d = planedata.Description{} })
	c.startKeeper()
	require.NoError(t, c.restore(moment))
	assert.Equal(t, latest, c.description.Identity)
}

func TestASecondTryAtARestoreKeepsTheShootsOwnCAs(t *testing.T) {
	c := newCluster(t)
	c.save()
	c.keeper.Close()
	c.startKeeper()
	own := map[string][]byte{"ca.key": []byte("own")}
	c.description.Identity, c.describeErr = own, errors.New("the Seed does not answer")
	require.ErrorIs(t, c.restore(time.Time{}), c.describeErr)
	c.describeErr = planedata.ErrHalfRestored
	require.NoError(t, c.restore(time.Time{}))
	assert.Equal(t, own, c.description.Identity)
}

func TestOnlyChangesAreUploadedAndThoseUnasked(t *testing.T) {
	c := newCluster(t)
	c.put("/registry/leases/kube-system/a", "0")
	c.save()
	c.put("/registry/leases/kube-system/a", "renewed")
	c.put("compact_rev_key", "7")
	c.awaitRound()
	c.awaitRound()
	assert.Empty(t, c.files(backup.Changes))
	assert.Len(t, c.files(backup.Snapshot), 1)
	assert.Len(t, c.files(backup.Description), 1)

	c.put("/registry/secrets/default/a", "a value in the clear")
	require.Eventually(t, func() bool { return len(c.files(backup.Changes)) == 1 }, patience, tick)
	for _, path := range c.files("") {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.NotRegexp(t, "in the clear|registry|first", string(content))
	}
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, change(content), 0o600))
}

func TestDamageIsNamedAndTheRunningDataAreLeftAlone(t *testing.T) {
	first := func(kind backup.Kind, change func([]byte) []byte) func(*cluster) {
		return func(c *cluster) { rewrite(c.t, c.files(kind)[0], change) }
	}
	without := func(kind backup.Kind) func(*cluster) {
		return func(c *cluster) { require.NoError(c.t, os.Remove(c.files(kind)[0])) }
	}
	truncate := func(b []byte) []byte { return b[:len(b)-1] }
	flip := func(b []byte) []byte { b[len(b)-20] ^= 1; return b }
	for name, test := range map[string]struct {
		harm func(*cluster)
		want string
	}{
		"a truncated snapshot":   {first(backup.Snapshot, truncate), `_snapshot_\S+ is truncated or altered`},
		"truncated changes":      {first(backup.Changes, truncate), `is truncated .* last moment before it is 20`},
		"empty changes":          {first(backup.Changes, func([]byte) []byte { return nil }), `_changes_\S+ is truncated`},
		"an altered snapshot":    {first(backup.Snapshot, flip), `_snapshot_\S+ is truncated or altered`},
		"an altered description": {first(backup.Description, flip), `_description_\S+ is truncated or altered`},
		"missing changes":        {without(backup.Changes), `a gap: revisions \d+ to \d+ are missing`},
		"a missing description":  {without(backup.Description), `a gap: the description`},
		"a missing snapshot":     {without(backup.Snapshot), `no snapshot`},
		"one object for another": {func(c *cluster) {
			rewrite(c.t, c.files(backup.Changes)[1], func(b []byte) []byte {
				require.NoError(c.t, os.WriteFile(c.files(backup.Changes)[0], b, 0o600))
				return b
			})
		}, `is truncated or altered \(it was written as`},
		"a wrong key": {func(c *cluster) { c.subject.Store.Key, _ = NewKey() }, `the key is wrong`},
		"a later format": {func(c *cluster) {
			rewrite(c.t, filepath.Join(c.store, "format.json"), func([]byte) []byte { return []byte(`{"version":2}`) })
		}, `format 2, but this Espalier reads only up to 1`},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			for _, key := range []string{"/a", "/b", "/c"} {
				c.put(key, "x")
				c.save()
			}
			c.keeper.Close()
			c.put("/unsaved", "x")
			c.startKeeper()
			before := c.content()
			test.harm(c)

			err := c.restore(time.Time{})
			var unusable *backup.UnusableError
			require.ErrorAs(t, err, &unusable)
			assert.Regexp(t, test.want, err.Error())
			assert.Equal(t, before, c.content())
		})
	}
}

func TestAHandOverGetsPastDamagedChanges(t *testing.T) {
	c := newCluster(t)
	c.save()
	for _, key := range []string{"/a", "/b"} {
		c.put(key, "x")
		c.save()
	}
	require.NoError(t, os.Truncate(c.files(backup.Changes)[0], 1))

	require.NoError(t, c.run(backup.HandOver, time.Time{}))

	require.NoError(t, c.restore(time.Time{}))
	assert.Equal(t, map[string]string{"/a": "x", "/b": "x"}, c.content())
}

func TestARecordingOutlastsAStoreThatIsAway(t *testing.T) {
	c := newCluster(t)
	c.save()
	c.put("/meanwhile", "before")
	c.save()
	away := c.store + ".away"
	require.NoError(t, os.Rename(c.store, away))
	require.NoError(t, os.WriteFile(c.store, nil, 0o600))
	c.put("/meanwhile", "x")
	assert.ErrorContains(t, c.run(backup.Save, time.Time{}), "cannot list the store "+c.subject.Store.URL)
	assert.Error(t, c.keeper.Record(c.subject).Failure)

	require.NoError(t, os.Remove(c.store))
	assert.ErrorContains(t, c.run(backup.Save, time.Time{}), "the store has become empty")
	assert.ErrorContains(t, c.run(backup.MarkDeleted, time.Time{}), "the store has become empty")
	require.NoError(t, os.Rename(away, c.store))
	c.save()
	assert.NoError(t, c.keeper.Record(c.subject).Failure)
	assert.Len(t, c.files(backup.Snapshot), 1)
	require.NoError(t, c.restore(time.Time{}))
	assert.Equal(t, map[string]string{"/meanwhile": "x"}, c.content())
}

func TestAStoreWhoseFormatFileWasRemovedIsStillRestored(t *testing.T) {
	c := newCluster(t)
	c.put("/a", "1")
	c.save()
	c.keeper.Close()
	require.NoError(t, os.Remove(filepath.Join(c.store, "format.json")))
	c.put("/unsaved", "2")
	c.startKeeper()

	used, err := IsUsed(t.Context(), c.subject.Store)
	require.NoError(t, err)
	assert.True(t, used)
	require.NoError(t, c.restore(time.Time{}))
	assert.Equal(t, map[string]string{"/a": "1"}, c.content())
}

func TestACopyThatWasReplacedWritesNoMore(t *testing.T) {
	c := newCluster(t)
	c.save()
	require.NoError(t, c.restore(time.Time{}))
	c.save()
	c.keeper.Close()
	files := c.files("")
	c.describe(func(d *planedata.Description) { d.Copy = backup.Copy{} })
	c.startKeeper()
	c.put("/stale", "x")
	assert.ErrorIs(t, c.run(backup.Save, time.Time{}), backup.ErrSuperseded)
	c.keeper.Close()
	c.description, c.describeErr = planedata.Description{}, planedata.ErrNoKeys
	c.startKeeper()
	assert.ErrorIs(t, c.run(backup.MarkDeleted, time.Time{}), backup.ErrSuperseded)
	assert.Equal(t, files, c.files(""))
}

func TestADeletionThroughAnOldCopyMarksTheBackupsOfTheOneOnRecord(t *testing.T) {
	c := newCluster(t)
	c.save()
	require.NoError(t, c.restore(time.Time{}))
	c.save()
	c.keeper.Close()
	c.describe(func(d *planedata.Description) { c.onRecord, d.Copy = d.Copy, backup.Copy{} })
	c.startKeeper()

	require.NoError(t, c.run(backup.MarkDeleted, time.Time{}))

	series, err := c.keeper.Series(t.Context(), c.subject.Store, ownerOf(c.subject))
	require.NoError(t, err)
	assert.NotZero(t, series.Deleted())
}

func TestAKeyIsReadHoweverItWasSaved(t *testing.T) {
	key, err := NewKey()
	require.NoError(t, err)
	check := func(text string) error { return Check(backup.Store{URL: "file:///store", Key: text}) }
	utf16 := "\xff\xfe" + strings.Join(strings.Split(key, ""), "\x00") + "\x00"
	for _, saved := range []string{key, "\ufeff" + key, strings.ReplaceAll(key, "\n", " \r\n"), utf16} {
		assert.NoError(t, check(saved), "%q", saved[:8])
	}
	assert.ErrorContains(t, check(""), "exactly one line")
	assert.ErrorContains(t, check(key+key), "exactly one line")
	assert.EqualError(t, check(key[:len(key)-3]), "the backup key is damaged: its checksum does not match")
}

func TestAStoresURLIsChecked(t *testing.T) {
	key, err := NewKey()
	require.NoError(t, err)
	for url, want := range map[string]string{
		"gs://bucket":                    "neither file:///PATH nor s3://",
		"file://relative/path":           "neither file:///PATH nor s3://",
		"s3://id:secret@bucket":          "may not have credentials",
		"s3://b-1?endpoint=http://a:b@c": "must look like https://HOST",
		"s3:///prefix":                   "names no bucket",
		"s3://bucket?endpont=x":          `the parameter "endpont"`,
		"s3://bucket?endpoint=host:9":    "must look like https://HOST",
	} {
		assert.ErrorContains(t, Check(backup.Store{URL: url, Key: key}), want, url)
	}
}

func TestADamagedLatestDescriptionStopsOnlyARestoreThatNeedsItsKeys(t *testing.T) {
	c := newCluster(t)
	c.put("/early", "x")
	c.save()
	moment, early := time.Now(), c.content()
	c.describe(func(d *planedata.Description) { d.Identity = map[string][]byte{"ca.key": []byte("second")} })
	c.put("/late", "x")
	c.save()
	c.keeper.Close()
	rewrite(t, c.files(backup.Description)[1], func(b []byte) []byte { return b[:len(b)-1] })
	c.startKeeper()

	own := c.description
	c.describe(func(d *planedata.Description) { *d = planedata.Description{} })
	assert.ErrorContains(t, c.restore(moment), "is truncated or altered")

	c.describe(func(d *planedata.Description) { *d = own })
	require.NoError(t, c.restore(moment))
	assert.Equal(t, early, c.content())
	assert.Equal(t, own.Identity, c.description.Identity)
}

func TestASaveFailsIfTheKeysCannotBeRead(t *testing.T) {
	c := newCluster(t)
	c.save()
	for cause, want := range map[error]error{io.ErrUnexpectedEOF: io.ErrUnexpectedEOF, planedata.ErrNoKeys: nil} {
		c.mu.Lock()
		c.describeErr = cause
		c.mu.Unlock()
		assert.ErrorIs(t, c.run(backup.Save, time.Time{}), want)
	}
}
