package upstream

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"

	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	"github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2/manager"
	"github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2/task"
	"github.com/containerd/containerd/v2/pkg/shim"
	"github.com/containerd/containerd/v2/pkg/shutdown"
	"github.com/containerd/containerd/v2/plugins"
	"github.com/containerd/plugin"
	"github.com/containerd/plugin/registry"
	"github.com/containerd/ttrpc"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// runShim runs containerd's shim for runc, without cgroups. The shim reads its flags itself.
func runShim([]string) error {
	// The daemon's plugins, and other programs' flags, are in this binary too.
	registry.Reset()
	flag.CommandLine = flag.NewFlagSet(os.Args[0], flag.ExitOnError)
	registry.Register(&plugin.Registration{
		Type:     plugins.TTRPCPlugin,
		ID:       "task",
		Requires: []plugin.Type{plugins.EventPlugin, plugins.InternalPlugin},
		InitFn:   newTasks,
	})
	shim.RunShim(context.Background(), manager.NewShimManager(plugins.RuntimeRuncV2))
	return nil
}

func newTasks(in *plugin.InitContext) (any, error) {
	publisher, err := in.GetByID(plugins.EventPlugin, "publisher")
	if err != nil {
		return nil, err
	}
	stopper, err := in.GetByID(plugins.InternalPlugin, "shutdown")
	if err != nil {
		return nil, err
	}
	inner, err := task.NewTaskService(in.Context, publisher.(shim.Publisher), stopper.(shutdown.Service))
	return tasks{inner}, err
}

// tasks is upstream's service. A machine may not write the host's cgroups, so tasks keeps runc from trying.
type tasks struct{ taskapi.TTRPCTaskService }

func (t tasks) RegisterTTRPC(server *ttrpc.Server) error {
	taskapi.RegisterTTRPCTaskService(server, t)
	return nil
}

func (t tasks) Create(ctx context.Context, r *taskapi.CreateTaskRequest) (*taskapi.CreateTaskResponse, error) {
	if err := adaptBundle(filepath.Join(r.Bundle, "config.json")); err != nil {
		return nil, err
	}
	return t.TTRPCTaskService.Create(ctx, r)
}

func adaptBundle(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var spec specs.Spec
	if err := json.Unmarshal(text, &spec); err != nil {
		return err
	}
	spec.Linux.CgroupsPath, spec.Linux.Resources = "", nil
	if spec.Annotations["io.kubernetes.cri.container-type"] == "sandbox" {
		mounts, err := pauseMounts()
		if err != nil {
			return err
		}
		spec.Mounts = slices.Concat(spec.Mounts, mounts)
	}
	text, err = json.Marshal(spec)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// pauseMounts give the sandbox's empty image this binary, and the libraries that it needs if it was built with cgo.
func pauseMounts() ([]specs.Mount, error) {
	bind := func(source, target string) specs.Mount {
		return specs.Mount{Type: "bind", Source: source, Destination: target, Options: []string{"rbind"}}
	}
	self, err := os.Executable()
	// Linux would refuse to bind the file alone, once `go install` has replaced it on the host.
	mounts := []specs.Mount{bind(filepath.Dir(self), pauseDir)}
	for _, dir := range []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store"} {
		if _, err := os.Stat(dir); err == nil {
			mounts = append(mounts, bind(dir, dir))
		}
	}
	return mounts, err
}
