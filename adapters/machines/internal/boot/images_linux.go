package boot

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/espalier-project/espalier/adapters/machines/internal/programs"
	"github.com/espalier-project/espalier/adapters/machines/internal/rootfs"
)

const imagesPeriod = time.Second

// importer loads the sandbox's image, and each archive in the host's folder whenever that changes.
type importer struct {
	programs *programs.Set
	log      io.Writer

	hasSandbox bool
	// tried has the time of change of each archive that has been imported, or found unfit.
	tried map[string]time.Time
}

func (i *importer) importAll(ctx context.Context) {
	if !i.hasSandbox {
		err := i.programs.Run(ctx, programs.Command("import-image", containerdSocket, "--sandbox", sandboxImage), i.log)
		i.programs.Report("importing the sandbox's image", err)
		i.hasSandbox = err == nil
	}
	entries, err := os.ReadDir(rootfs.ImagesDir)
	i.programs.Report("reading the images", err)
	found := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			found[entry.Name()] = info.ModTime()
		}
	}
	for name := range maps.Keys(i.tried) {
		if _, stays := found[name]; !stays {
			i.programs.Report("importing "+name, nil)
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		if changed, isArchive := found[name]; isArchive && !changed.Equal(i.tried[name]) {
			command := programs.Command("import-image", containerdSocket, "--file", filepath.Join(rootfs.ImagesDir, name))
			i.programs.Report("importing "+name, i.programs.Run(ctx, command, i.log))
		}
	}
	i.tried = found
}
