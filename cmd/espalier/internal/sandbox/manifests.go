package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/install"
)

const standardInput = "-"

// IsStandardInput reports whether a path that is given to --apply names it.
func IsStandardInput(path string) bool { return path == standardInput || path == "/dev/stdin" }

// ReadManifests reads files, directories and standard input as `kubectl -f` does. It finds what
// mistakes it can without a garden, so that they cost no start-up and leave nothing half applied.
func ReadManifests(ctx context.Context, paths []string, stdin io.Reader) (install.Manifest, error) {
	var manifest install.Manifest
	// A read from a terminal or a pipe cannot be cancelled, and must not keep Ctrl-C from working.
	done := make(chan error, 1)
	go func() {
		var err error
		manifest, err = readPaths(paths, stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return manifest, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func readPaths(paths []string, stdin io.Reader) (install.Manifest, error) {
	var all install.Manifest
	for i, path := range paths {
		if IsStandardInput(path) && slices.ContainsFunc(paths[:i], IsStandardInput) {
			return nil, errors.New("standard input can be read only once; give it to one --apply")
		}
		manifest, err := readPath(path, stdin)
		if err != nil {
			return nil, err
		}
		all = append(all, manifest...)
	}
	return all, nil
}

func readPath(path string, stdin io.Reader) (install.Manifest, error) {
	if path == standardInput {
		manifest, err := parse("on standard input", stdin)
		if err == nil && len(manifest) == 0 {
			err = errors.New("standard input holds no object; check what is piped to --apply")
		}
		return manifest, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readDirectory(path)
	}
	manifest, err := readFile(path)
	if err == nil && len(manifest) == 0 {
		err = fmt.Errorf("manifest %s: it holds no object; correct the file", path)
	}
	return manifest, err
}

// readDirectory takes the files in the order of their names, and leaves subdirectories out.
func readDirectory(dir string) (install.Manifest, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, unreadable(err)
	}
	var all install.Manifest
	for _, entry := range entries {
		if entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			continue
		}
		manifest, err := readFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		all = append(all, manifest...)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("directory %s has no .yaml, .yml or .json file with an object; "+
			"check the path given to --apply", dir)
	}
	return all, nil
}

func readFile(path string) (install.Manifest, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return parse(path, file)
}

func unreadable(err error) error {
	return fmt.Errorf("cannot read the manifest (%w); check the path given to --apply", err)
}

func parse(name string, r io.Reader) (install.Manifest, error) {
	manifest, err := install.Parse(r)
	if err == nil {
		err = checkFields(manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("manifest %s: %w; correct the file", name, err)
	}
	return manifest, nil
}

var strictDecoder = sync.OnceValue(func() runtime.Decoder {
	return serializer.NewCodecFactory(k8s.NewScheme(), serializer.EnableStrict).UniversalDeserializer()
})

func checkFields(manifest install.Manifest) error {
	for _, o := range manifest {
		text, err := o.MarshalJSON()
		if err == nil {
			_, _, err = strictDecoder().Decode(text, nil, nil)
		}
		if o.GetName() == "" {
			err = errors.New("it needs a metadata.name")
		}
		// The garden may know kinds that we do not.
		if err != nil && !runtime.IsNotRegisteredError(err) {
			return fmt.Errorf("%s: %w", install.Describe(o), err)
		}
	}
	return nil
}
