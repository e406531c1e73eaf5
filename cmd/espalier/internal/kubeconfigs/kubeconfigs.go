// Package kubeconfigs writes users' kubeconfig files.
package kubeconfigs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Private is the mode of a file with credentials.
const Private fs.FileMode = 0o600

// Entry is a context with its cluster and its user, all three of one name.
type Entry struct {
	Name, Namespace string
	Cluster         *clientcmdapi.Cluster
	User            *clientcmdapi.AuthInfo
}

// Parse returns a kubeconfig's current context.
func Parse(text []byte) (Entry, error) {
	config, err := clientcmd.Load(text)
	if err == nil {
		err = clientcmdapi.MinifyConfig(config)
	}
	if err != nil {
		return Entry{}, fmt.Errorf("the garden's answer is no kubeconfig: %w", err)
	}
	current := config.Contexts[config.CurrentContext]
	entry := Entry{Cluster: config.Clusters[current.Cluster], User: config.AuthInfos[current.AuthInfo]}
	entry.Name, entry.Namespace = config.CurrentContext, current.Namespace
	return entry, nil
}

func (e Entry) addTo(config *clientcmdapi.Config) {
	config.Contexts[e.Name] = &clientcmdapi.Context{Cluster: e.Name, AuthInfo: e.Name, Namespace: e.Namespace}
	config.Clusters[e.Name], config.AuthInfos[e.Name] = e.Cluster, e.User
}

// Text returns a kubeconfig with this entry alone.
func (e Entry) Text() ([]byte, error) {
	config := clientcmdapi.NewConfig()
	e.addTo(config)
	config.CurrentContext = e.Name
	return clientcmd.Write(*config)
}

// UsersFile returns the first file in $KUBECONFIG, or else ~/.kube/config. It passes over the kubeconfig in a garden's
// directory, which each start of the garden writes anew.
func UsersFile() string {
	isUnusable := func(path string) bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(path), "garden", "controlplane.json"))
		return path == "" || filepath.Base(path) == "kubeconfig" && err == nil
	}
	listed := slices.DeleteFunc(filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)), isUnusable)
	return append(listed, clientcmd.RecommendedHomeFile)[0]
}

// MergeInto adds the entry to a file, or replaces the one of its name. The current context stays, and so does a
// namespace that the user has chosen for the earlier entry.
func (e Entry) MergeInto(ctx context.Context, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	unlock, err := lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	config, err := clientcmd.LoadFromFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		config, err = clientcmdapi.NewConfig(), nil
	}
	if err != nil {
		return err
	}
	if earlier := config.Contexts[e.Name]; earlier != nil && e.Namespace == "" {
		e.Namespace = earlier.Namespace
	}
	e.addTo(config)
	text, err := clientcmd.Write(*config)
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return WriteFile(path, text)
}

// lock takes the lock that kubectl takes.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	const pause, patience = 50 * time.Millisecond, 10 * time.Second
	name := path + ".lock"
	err = wait.PollUntilContextTimeout(ctx, pause, patience, true, func(context.Context) (bool, error) {
		file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, Private)
		if errors.Is(err, fs.ErrExist) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		return true, file.Close()
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("another program is changing it; if none is, remove %s", name)
	}
	return func() { _ = os.Remove(name) }, err
}

// WriteFile replaces a file at once with one that only its owner can read.
func WriteFile(path string, content []byte) error {
	file, err := renameio.NewPendingFile(path,
		renameio.WithStaticPermissions(Private), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // After a success, it does nothing.
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
