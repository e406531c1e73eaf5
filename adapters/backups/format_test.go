package backups

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/shoot"
)

var newFormat = flag.String("new-format", "", "`FOLDER` under testdata to which a store of today's format is written")

// Each folder in testdata has a store as a release wrote it, with its key. Never change one.
func TestAStoreOfEachFormatIsRestored(t *testing.T) {
	if *newFormat != "" {
		writeSample(t)
		return
	}
	folders, err := filepath.Glob("testdata/*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(folder, func(t *testing.T) {
			c := newCluster(t)
			key, err := os.ReadFile(filepath.Join(folder, "key"))
			require.NoError(t, err)
			require.NoError(t, os.CopyFS(c.store, os.DirFS(filepath.Join(folder, "store"))))
			c.subject.Store.Key, c.description = string(key), planedata.Description{}
			r, err := c.keeper.plan(t.Context(), c.subject.Store, backup.Record{Owner: ownerOf(c.subject)}, time.Time{})
			require.NoError(t, err)
			assert.Equal(t, "first", string(r.latest.Identity["ca.key"]))

			// A restore would refuse the sample once its version of Kubernetes is too old.
			built, err := c.keeper.build(t.Context(), r, forShoot(backup.Own), func(string) {})
			require.NoError(t, err)
			require.NoError(t, c.Replace(t.Context(), shoot.ControlPlaneSpec{}, planedata.Replacement{Database: built.path}))
			assert.Equal(t, map[string]string{"/kept": "1", "/changed": "2", "/new": "2"}, c.content())
		})
	}
}

func writeSample(t *testing.T) {
	c := newCluster(t)
	for _, key := range []string{"/kept", "/changed", "/deleted"} {
		c.put(key, "1")
	}
	c.save()
	c.put("/changed", "2")
	c.put("/new", "2")
	_, err := c.client.Delete(t.Context(), "/deleted")
	require.NoError(t, err)
	c.save()
	folder := filepath.Join("testdata", *newFormat)
	require.NoError(t, os.CopyFS(filepath.Join(folder, "store"), os.DirFS(c.store)))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "key"), []byte(c.subject.Store.Key), 0o600))
}
