package builds

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/espalier-project/espalier/test/internal/gobuild"
)

// Dist has the paths of what deploy/release makes for this machine.
type Dist struct{ Archive, Image, Chart string }

// Today makes a release of this checkout, unless one has been made of the same source.
var Today = sync.OnceValues(today)

func today() (Dist, error) {
	root, kept, err := Locate("dist")
	if err != nil {
		return Dist{}, err
	}
	sum, err := sumOfProduct(root)
	if err != nil {
		return Dist{}, err
	}
	dir := filepath.Join(kept, sum)
	err = gobuild.Locked(kept, func() error {
		if _, err := os.Stat(filepath.Join(dir, "SHA256SUMS")); err == nil { // That file is written last.
			return nil
		}
		outdated, _ := filepath.Glob(filepath.Join(kept, "*")) // Only a bad pattern fails.
		for _, old := range outdated {
			if err := os.RemoveAll(old); err != nil {
				return err
			}
		}
		_, err := Output(context.Background(), root, "go", "run", "./deploy/release", "-o", dir, "-trimpath=false",
			"-platforms", runtime.GOOS+"/"+runtime.GOARCH)
		return err
	})
	find := func(pattern string) string {
		found, _ := filepath.Glob(filepath.Join(dir, pattern))
		return strings.Join(found, "")
	}
	return Dist{Archive: find("*.tar.gz"), Image: find("*-image.tar"), Chart: find("*.tgz")}, err
}

// sumOfProduct covers every file but the tests and the docs.
func sumOfProduct(root string) (string, error) {
	files, err := Output(context.Background(), root,
		"git", "ls-files", "-zco", "--exclude-standard", ":!test", ":!docs", ":!*_test.go")
	sum := sha256.New()
	for name := range strings.SplitSeq(files, "\x00") {
		content, _ := os.ReadFile(filepath.Join(root, name)) // A deleted file, or a link to a folder, counts by name.
		sum.Write(fmt.Appendf(nil, "%s %x\n", name, sha256.Sum256(content)))
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), err
}
