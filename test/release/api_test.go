package release

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/suite"
)

const apidiff = "golang.org/x/exp/cmd/apidiff@v0.0.0-20260410095643-746e56fc9e2f"

func TestNoPublicPackageHasChangedIncompatibly(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, released, today version) {
		assert.Empty(t, incompatibleChanges(t, released, today))
	})
}

// incompatibleChanges returns apidiff's report on the packages that another module can import.
func incompatibleChanges(t *testing.T, released, today version) []string {
	// It exits with 0 whatever it finds, and leaves out internal packages by itself.
	report := run(t, today.source, "go", "run", apidiff, "-m", "-incompatible", exportedAPI(t, released), module)

	const commandsAndTests = `{{if or (eq .Name "main") (not .GoFiles)}}{{.ImportPath}}{{end}}`
	unimportable := strings.Fields(run(t, released.source, "go", "list", "-f", commandsAndTests, "./..."))
	var changes []string
	for line := range strings.Lines(report) {
		if !slices.ContainsFunc(unimportable, func(path string) bool { return concerns(line, path) }) {
			changes = append(changes, strings.TrimSpace(line))
		}
	}
	return changes
}

// concerns reports whether a line of apidiff's is about the package.
func concerns(line, importPath string) bool {
	relative := "." + strings.TrimPrefix(importPath, module)
	return strings.HasPrefix(line, "- package "+importPath+":") || strings.HasPrefix(line, "- "+relative+".")
}

// exportedAPI returns a file with a release's types. It is kept, because apidiff checks the source of every dependency.
func exportedAPI(t *testing.T, released version) string {
	path := filepath.Join(released.cache, filepath.Base(apidiff))
	if _, err := os.Stat(path); err != nil {
		partial := path + ".partial"
		run(t, released.source, "go", "run", apidiff, "-m", "-w", partial, module)
		require.NoError(t, os.Rename(partial, path))
	}
	return path
}

func TestOnlyChangesThatBreakAnImporterAreReported(t *testing.T) {
	suite.Need(t, suite.Release)
	write := func(files map[string]string) version {
		v := version{source: t.TempDir(), cache: t.TempDir()}
		files["go.mod"] = "module " + module + "\ngo 1.26\n"
		for name, text := range files {
			path := filepath.Join(v.source, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		}
		return v
	}
	released := write(map[string]string{
		"ports/p.go":           "package ports; type Port interface{ Get() }; type Key struct{ Name string }",
		"ports/internal/i.go":  "package internal; func Helper() {}",
		"test/a_test.go":       "package test",
		"test/gardentest/g.go": "package gardentest; func Start() {}",
		"examples/one/main.go": "package main; func Helper() {}; func main() {}",
		"examples/two/main.go": "package main; func main() {}",
	})
	today := write(map[string]string{
		"ports/p.go": `package ports
			type Port interface{ Get(); Put() }
			type Key struct{ Name string; Parts []string }
			func Added() {}`,
		"examples/one/main.go": "package main; func main() {}",
	})

	assert.ElementsMatch(t, []string{
		"- ./ports.Port.Put: added",
		"- ./ports.Key: old is comparable, new is not",
		"- package " + module + "/test/gardentest: removed",
	}, incompatibleChanges(t, released, today))
}
