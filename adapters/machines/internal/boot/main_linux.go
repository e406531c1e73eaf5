// Package boot is the first process of a machine. It sets up the machine's files and network, and keeps containerd, the
// kubelet and kube-proxy running.
package boot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/internal/childlog"
	"github.com/espalier-project/espalier/adapters/machines/internal/links"
	"github.com/espalier-project/espalier/adapters/machines/internal/programs"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/adapters/machines/internal/rootfs"
	"github.com/espalier-project/espalier/domain/machine"
)

// system is a machine that runs.
type system struct {
	protocol.Boot
	programs *programs.Set

	mu sync.Mutex
	up bool
}

// Main takes the machine's name, its disk and the folder of the volumes. It returns only if the machine cannot start.
func Main(args []string) error {
	s := &system{}
	s.programs = programs.NewSet(s.announce)
	err := s.run(context.Background(), args[1], args[2])
	s.programs.Report("booting", err)
	return err
}

func (s *system) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	// If the supervisor is gone, so is this process in a moment.
	_ = json.NewEncoder(os.Stdout).Encode(protocol.Progress{Up: s.up, Problem: s.programs.Problem()})
}

func (s *system) run(ctx context.Context, disk, volumes string) error {
	input := json.NewDecoder(os.Stdin)
	if err := input.Decode(&s.Boot); err != nil {
		return fmt.Errorf("reading the machine's settings: %w", err)
	}
	if err := s.enterRoot(disk, volumes); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	if err := s.writeFiles(); err != nil {
		return err
	}
	rotated := s.followKeys(input)
	s.keep(ctx, "containerd", "--config="+containerdConfig)
	await(ctx, exists(containerdSocket))
	s.keep(ctx, "kubelet", s.kubeletArgs()...)
	images := &importer{programs: s.programs, log: logOf("images")}
	var importing sync.WaitGroup
	importing.Go(func() { images.importAll(ctx) })
	await(ctx, exists(kubeletIdentity))
	go s.keepProxy(ctx, rotated)
	await(ctx, proxyHasSynced)
	importing.Wait()
	// Only this makes the node Ready, so its first pod finds Services and images in place.
	if err := rootfs.Write(cniConfig, s.cniConfig()); err != nil {
		return err
	}
	s.mu.Lock()
	s.up = true
	s.mu.Unlock()
	s.announce()
	wait.UntilWithContext(ctx, images.importAll, imagesPeriod)
	return ctx.Err()
}

func (s *system) enterRoot(disk, volumes string) error {
	root, err := rootfs.Open(append(rootfs.System(),
		rootfs.Bind{Source: rootfs.OwnDir, Target: rootfs.OwnDir},
		rootfs.Bind{Source: disk, Target: "/var", Writable: true},
		rootfs.Bind{Source: volumes, Target: machine.VolumesDir, Writable: true},
		// The kubelet does not start without a look at the host's cgroups.
		rootfs.Bind{Source: "/sys/fs/cgroup", Target: "/sys/fs/cgroup"},
	))
	if err != nil {
		return err
	}
	err = root.Enter([]rootfs.Mount{
		{Type: "proc", Target: "/proc"},
		{Type: "sysfs", Target: "/sys"},
		{Type: "tmpfs", Target: "/run", Options: "mode=755"},
		{Type: "tmpfs", Target: "/tmp"},
		{Type: "tmpfs", Target: "/dev", Options: "mode=755"},
		{Type: "tmpfs", Target: "/dev/shm"},
		{Type: "devpts", Target: "/dev/pts", Options: "newinstance,ptmxmode=666,mode=620"},
	})
	if err != nil {
		return err
	}
	return errors.Join(
		// Pods may share mounts with the machine. Nothing reaches further, because these mounts have no peers.
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""),
		os.Symlink("pts/ptmx", "/dev/ptmx"),
		os.RemoveAll("/var/run"),
		os.Symlink("/run", "/var/run"),
		os.MkdirAll("/var/log", 0o755), // The host's user reads the logs.
		unix.Sethostname([]byte(s.Machine.Name)),
	)
}

func (s *system) connect() error {
	everywhere := netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	return errors.Join(
		links.BecomeRouter(),
		links.Connect(links.OfMachine, s.Ranges.AddressOf(s.Machine), s.Ranges.Router(), everywhere),
		links.Reject(s.Ranges.PodsOf(s.Machine)),
	)
}

func logOf(name string) io.Writer {
	return childlog.Rotated(filepath.Join("/var/log", name+".log"), 0o644)
}

func (s *system) keep(ctx context.Context, name string, args ...string) {
	go s.programs.Keep(ctx, logOf(name), name, args...)
}

// followKeys keeps the files of the CAs current, and signals each change.
func (s *system) followKeys(input *json.Decoder) <-chan struct{} {
	rotated := make(chan struct{}, 1)
	go func() {
		for keys := (protocol.Keys{}); input.Decode(&keys) == nil; {
			s.programs.Report("renewing the CAs", renewCAs(keys))
			select {
			case rotated <- struct{}{}:
			default:
			}
		}
	}()
	return rotated
}

// keepProxy restarts kube-proxy after a rotation. The API server has then restarted several times, so kube-proxy would
// wait up to a minute to watch again, and meanwhile send requests to pods that are being drained. Its rules stay.
func (s *system) keepProxy(ctx context.Context, rotated <-chan struct{}) {
	for log := logOf("kube-proxy"); ctx.Err() == nil; {
		running, stop := context.WithCancel(ctx)
		go func() {
			<-rotated
			stop()
		}()
		s.programs.Keep(running, log, "kube-proxy", s.Machine.Template.KubernetesVersion, "--config="+proxyConfig)
	}
}

// await has no limit. The provider replaces a machine that does not come up.
func await(ctx context.Context, condition func() bool) {
	met := func(context.Context) (bool, error) { return condition(), nil }
	_ = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, met) // The context never ends.
}

func exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

// proxyHasSynced reads the time of the last sync, because kube-proxy also counts as healthy before its first.
func proxyHasSynced() bool {
	response, err := http.Get("http://" + proxyHealthAddress + "/livez")
	if err != nil {
		return false
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	var health struct {
		Status map[string]struct{ LastUpdated time.Time }
	}
	return json.NewDecoder(response.Body).Decode(&health) == nil && !health.Status["IPv4"].LastUpdated.IsZero()
}
