package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"go.uber.org/fx"

	"github.com/espalier-project/espalier/adapters/backups"
	"github.com/espalier-project/espalier/adapters/metrics"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/backupconfig"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const (
	backupFlag    = "backup"
	keyFlag       = "backup-key"
	retentionFlag = "backup-retention"

	storeHelp = "a directory, file:///PATH or s3://BUCKET/PREFIX[?endpoint=https://HOST&region=NAME]"
)

var errNoStore = errors.New("the flags for backups need a store; name one with --backup")

// storeFlags name a store for backups.
type storeFlags struct {
	url, keyFile string
	workDir      string
	retention    map[string]string
}

func (f *storeFlags) addTo(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&f.url, backupFlag, "", usage)
	cmd.Flags().StringVar(&f.keyFile, keyFlag, "", "`FILE` with the key that encrypts the backups")
}

func (f *storeFlags) addRetentionTo(cmd *cobra.Command) {
	cmd.Flags().StringToStringVar(&f.retention, retentionFlag, nil,
		"`DURATIONS` for which backups are kept (default: continuous=24h,daily=168h,weekly=744h,deleted=72h)")
	cmd.Flags().Lookup(retentionFlag).DefValue = ""
}

func (f *storeFlags) addWorkDirTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.workDir, "backup-work-dir", "",
		"`DIR` in which the process keeps snapshots and restored data on their way; no other process may use it "+
			"(default: among the system's temporary files)")
}

// ownWorkDir returns a subfolder of --backup-work-dir, or "" without that flag. The keeper empties its folder, so it
// must not get the one that the user has named.
func (f *storeFlags) ownWorkDir() string {
	if f.workDir == "" {
		return ""
	}
	return filepath.Join(f.workDir, "espalier-backup-work")
}

func (f *storeFlags) open() (backup.Store, error) {
	if f.url == "" && (f.keyFile != "" || f.retention != nil) {
		return backup.Store{}, errNoStore
	}
	return backupconfig.Open(f.url, f.keyFile, f.retention)
}

// moment is a flag with a time, or with how long ago that was. It is zero if it is not given.
type moment struct{ time.Time }

const momentHelp = "such as 2026-06-01T12:00:00Z, or 10m for ten minutes ago (default: the latest)"

func (m *moment) Set(text string) error {
	at, err := time.Parse(time.RFC3339, text)
	if ago, durationErr := time.ParseDuration(text); durationErr == nil && ago > 0 {
		at, err = time.Now().Add(-ago).Truncate(time.Microsecond), nil
	}
	switch {
	case err != nil, at.IsZero():
		return errors.New("give a time with its zone, such as 2026-06-01T12:00:00Z, or how long ago, such as 10m or 48h")
	case at.After(time.Now()):
		return errors.New("that is in the future")
	}
	m.Time = at.UTC()
	return nil
}

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return backup.FormatTime(m.Time)
}

func (*moment) Type() string { return "TIME" }

// keeperOptions chooses a folder among the system's temporary files if workDir is empty.
func keeperOptions(workDir string) (backups.Options, error) {
	self, err := os.Executable()
	if workDir == "" {
		workDir = filepath.Join(os.TempDir(), "espalier-"+randomID())
	}
	return backups.Options{WorkDir: workDir, Etcd: []string{self, childCommand, string(shoot.Etcd)}}, err
}

// withBackups gives the controllers their backups. garden is nil unless the process backs up the garden too.
func withBackups(keeper *backups.Keeper, stores app.Backups, garden func() time.Time) fx.Option {
	stores.Backups, stores.Stores = keeper, keeper
	return fx.Options(
		fx.Provide(func(planes ports.ControlPlanes) (app.Backups, error) { return stores, keeper.Attach(planes) }),
		fx.Invoke(func(registry *prometheus.Registry) error {
			return registry.Register(metrics.BackupAges{Shoots: keeper.Complete, Garden: garden})
		}),
	)
}
