// Package builds makes what tests share and what takes long to make: each release's binary from its commit, and a
// release of this checkout. Both are kept under .bin from one run to the next.
package builds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/espalier-project/espalier/test/internal/gobuild"
)

// Releases are the released commits, oldest first. Add each new one, and never remove any.
var Releases = []string{
	"22bcfe5ec949c919ae83b285c12d9ec558a9829c",
}

// Release is Espalier's source at a released commit, and the binary made from it. Both are in Dir.
type Release struct{ Dir, Source, Binary string }

// Locate returns the root of the checkout, and the directory below it in which a version is kept.
func Locate(name string) (root, dir string, err error) {
	root, err = filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		return "", "", err
	}
	dir = filepath.Join(root, ".bin", "releases", name)
	return root, dir, os.MkdirAll(dir, 0o755)
}

// Released unpacks and builds a commit, unless an earlier run has done so.
func Released(commit string) (Release, error) {
	if _, err := Output(context.Background(), ".", "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return Release{}, fmt.Errorf("released commit %s is not in this checkout's history; "+
			"use a full git clone, or complete this one with 'git fetch --unshallow' (%w)", commit, err)
	}
	root, dir, err := Locate(commit)
	if err != nil {
		return Release{}, err
	}
	r := Release{Dir: dir, Source: filepath.Join(dir, "source"), Binary: filepath.Join(dir, "espalier")}
	return r, gobuild.Locked(dir, func() error { return r.build(root, commit) })
}

func (r Release) build(root, commit string) error {
	// The binary gets its name last, so a run that is interrupted leaves nothing that passes for complete.
	if _, err := os.Stat(r.Binary); err == nil {
		return nil
	}
	if err := os.MkdirAll(r.Source, 0o755); err != nil {
		return err
	}
	archive, partial := filepath.Join(r.Dir, "source.tar"), r.Binary+".partial"
	for _, command := range [][]string{
		{"git", "archive", "--output", archive, commit},
		{"tar", "-xf", archive, "-C", r.Source},
	} {
		if _, err := Output(context.Background(), root, command...); err != nil {
			return err
		}
	}
	if err := shareDependencies(root, r.Source); err != nil {
		return err
	}
	// Go would stamp the binary with the commit of the checkout around it. No flag here may
	// change how packages compile, so that the dependencies come from today's build cache.
	_, err := gobuild.Go(context.Background(), []string{"CGO_ENABLED=0"},
		"build", "-C", r.Source, "-buildvcs=false", gobuild.NoSymbols, "-o", partial, "./cmd/espalier")
	if err != nil {
		return err
	}
	return os.Rename(partial, r.Binary)
}

// shareDependencies gives a release the checkout's go.mod, as long as the modules that decide what it offers and stores
// are of the same versions. A newer version of any small module would otherwise compile all of Kubernetes again.
func shareDependencies(checkout, release string) error {
	decisive := regexp.MustCompile(
		`(?m)^\t(k8s\.io/kubernetes|go\.etcd\.io/etcd/server/v3|github\.com/gardener/gardener/pkg/apis) \S+`)
	today, todayErr := os.ReadFile(filepath.Join(checkout, "go.mod"))
	sums, sumsErr := os.ReadFile(filepath.Join(checkout, "go.sum"))
	then, thenErr := os.ReadFile(filepath.Join(release, "go.mod"))
	if err := errors.Join(todayErr, sumsErr, thenErr); err != nil {
		return err
	}
	if !slices.EqualFunc(decisive.FindAll(today, -1), decisive.FindAll(then, -1), bytes.Equal) {
		return nil
	}
	return errors.Join(
		os.WriteFile(filepath.Join(release, "go.mod"), today, 0o644),
		os.WriteFile(filepath.Join(release, "go.sum"), sums, 0o644),
	)
}

// Output runs a command in a directory, and returns its standard output.
func Output(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir = dir
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), nil
}
