package gardentest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

const module = "github.com/espalier-project/espalier"

// find returns the path of an espalier.
func find(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("espalier"); err == nil {
		return path, nil
	}
	type source struct{ Path, Version, Dir string }
	var required struct {
		source
		Replace *source
	}
	listed, err := goCommand(ctx, nil, "list", "-m", "-json", module)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err := cmp.Or(err, json.Unmarshal(listed, &required)); err != nil {
		return "", err
	}
	if required.Replace == nil && required.Version != "" {
		return install(ctx, filepath.Join(cache, "espalier", required.Version), true, module+"/cmd/espalier@"+required.Version)
	}
	// A checkout may have changed, which the go command knows best.
	return install(ctx, filepath.Join(cache, "espalier", fmt.Sprintf("checkout-%.6x", sha256.Sum256([]byte(required.Dir)))), false, "-C", required.Dir, "./cmd/espalier")
}

// install lets one of several test processes build at a time.
func install(ctx context.Context, dir string, immutable bool, args ...string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close() //nolint:errcheck // Nothing was written.
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "espalier")
	if _, err := os.Stat(path); err == nil && immutable {
		return path, nil
	}
	_, err = goCommand(ctx, []string{"GOBIN=" + dir, "CGO_ENABLED=0"}, append([]string{"install"}, args...)...)
	return path, err
}

func goCommand(ctx context.Context, env []string, args ...string) ([]byte, error) {
	var problem bytes.Buffer
	command := exec.CommandContext(ctx, "go", args...)
	command.Env, command.Stderr = append(os.Environ(), env...), &problem
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &problem)
	}
	return out, nil
}
