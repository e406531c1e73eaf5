package gardentest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"

	"github.com/espalier-project/espalier/test/internal/gobuild"
)

const module = "github.com/espalier-project/espalier"

// find returns the path of an espalier.
func find(ctx context.Context) (string, error) {
	// Espalier's own tests must run their checkout, whatever has been installed.
	info, hasInfo := debug.ReadBuildInfo()
	if path, err := exec.LookPath("espalier"); err == nil && (!hasInfo || info.Main.Path != module) {
		return path, nil
	}
	listed, err := gobuild.Go(ctx, nil, "list", "-m", "-json", module)
	if err != nil {
		return "", err
	}
	var required struct {
		Version, Dir string
		Main         bool
		Replace      *struct{}
	}
	cache, err := os.UserCacheDir()
	if err := cmp.Or(err, json.Unmarshal(listed, &required)); err != nil {
		return "", err
	}
	switch {
	case required.Main:
		// These are Espalier's own tests, which all share one binary.
		return gobuild.InCheckout(ctx, required.Dir, "cmd/espalier")
	case required.Replace == nil && required.Version != "":
		dir := filepath.Join(cache, "espalier", required.Version)
		return install(ctx, dir, true, module+"/cmd/espalier@"+required.Version)
	default:
		// A checkout may have changed since the last build, so the go command decides whether to build again.
		dir := filepath.Join(cache, "espalier", fmt.Sprintf("checkout-%.6x", sha256.Sum256([]byte(required.Dir))))
		return install(ctx, dir, false, "-C", required.Dir, "./cmd/espalier")
	}
}

// install builds with the user's own flags, so that it shares their build cache. What is immutable is built only once.
func install(ctx context.Context, dir string, immutable bool, args ...string) (string, error) {
	path := filepath.Join(dir, "espalier")
	return path, gobuild.Locked(dir, func() error {
		if _, err := os.Stat(path); err == nil && immutable {
			return nil
		}
		_, err := gobuild.Go(ctx, []string{"GOBIN=" + dir}, append([]string{"install"}, args...)...)
		return err
	})
}
