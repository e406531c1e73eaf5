package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// The parts of a control plane's folder, by their path within it. Any other part can be made again.
var (
	keyParts  = regexp.MustCompile(`^pki(/((ca|ca-client|ca-etcd|ca-front-proxy|encryption|service-account)\.\w+))?$`)
	dataParts = regexp.MustCompile(`^(\.|etcd(/member(/snap(/db)?|/wal(/.*\.wal)?)?)?)$`)
)

const recordPart = "controlplane.json"

// harm is one way to damage one file or folder.
type harm struct {
	// part is its path within a control plane's folder.
	part     string
	truncate bool
}

func (h harm) String() string {
	if h.truncate {
		return "truncate " + h.part
	}
	return "remove " + h.part
}

func (h harm) losesKeys() bool { return keyParts.MatchString(h.part) }

func (h harm) losesData() bool { return dataParts.MatchString(h.part) }

func (h harm) isFatal() bool { return h.losesKeys() || h.losesData() }

// harmsOf lists the removal of everything that is in any of the folders, and the truncation of each file.
func harmsOf(t *testing.T, chosen func(harm) bool, folders ...string) []harm {
	var harms []harm
	for _, folder := range folders {
		require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(part string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			for _, h := range []harm{{part: part}, {part: part, truncate: true}} {
				possible := !h.truncate || !entry.IsDir()
				if possible && chosen(h) && !slices.Contains(harms, h) {
					harms = append(harms, h)
				}
			}
			return nil
		}))
	}
	require.NotEmpty(t, harms)
	return harms
}

// do harms the part, if the folder has it. putBack restores a file from a copy, as from a backup.
func (h harm) do(t *testing.T, folder string) (putBack func()) {
	path := filepath.Join(folder, h.part)
	info, err := os.Stat(path)
	if os.IsNotExist(err) {
		return func() {}
	}
	require.NoError(t, err)
	if info.IsDir() {
		away := filepath.Join(t.TempDir(), "away")
		require.NoError(t, os.Rename(path, away))
		return func() { require.NoError(t, os.Rename(away, path)) }
	}
	backup := harness.Must(os.ReadFile(path))(t)
	if h.truncate {
		// etcd's files are mostly empty space, and cutting off only that would lose no data.
		require.NoError(t, os.Truncate(path, min(info.Size()/2, 20_000)))
	} else {
		require.NoError(t, os.Remove(path))
	}
	return func() {
		draft := filepath.Join(t.TempDir(), "draft")
		require.NoError(t, os.WriteFile(draft, backup, 0o600))
		require.NoError(t, os.Rename(draft, path))
	}
}

// complaint is a pattern for what Espalier has to say about the harm.
func (h harm) complaint(folder string) string {
	state := " is missing"
	if h.truncate {
		state = " is damaged"
	}
	return regexp.QuoteMeta(filepath.Join(folder, h.part)+state) + ".*restore it from a backup"
}

// contentOf sums up everything in a folder but its logs.
func contentOf(t *testing.T, folder string) map[string]string {
	content := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(part string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "logs":
			return fs.SkipDir
		case entry.IsDir():
			content[part] = "folder"
		case strings.HasSuffix(part, ".wal"): // It is large, and is written from its start on.
			file := harness.Must(os.Open(filepath.Join(folder, part)))(t)
			defer file.Close() //nolint:errcheck // It was only read.
			start := make([]byte, 2<<20)
			content[part] = fmt.Sprintf("%x", sha256.Sum256(start[:harness.Must(file.Read(start))(t)]))
		case !strings.HasSuffix(part, ".tmp"):
			content[part] = fmt.Sprintf("%x", sha256.Sum256(harness.Must(os.ReadFile(filepath.Join(folder, part)))(t)))
		}
		return nil
	}))
	return content
}
