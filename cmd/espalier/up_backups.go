package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/backups"
	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/backupconfig"
	"github.com/espalier-project/espalier/cmd/espalier/internal/sandbox"
	"github.com/espalier-project/espalier/domain/backup"
)

// upBackupFlags are those of `up` about backups.
type upBackupFlags struct {
	storeFlags
	restore string
	to      moment
}

func (f *upBackupFlags) addTo(cmd *cobra.Command) {
	f.storeFlags.addTo(cmd, "`URL` of the store to which the garden and its Shoots are backed up: "+storeHelp+
		"; '' is none (default: as at the last start)")
	cmd.Flags().Lookup(keyFlag).Usage += "; it is created if it is missing (default: as at the last start)"
	f.addRetentionTo(cmd)
	cmd.Flags().StringVar(&f.restore, "restore", "",
		"`URL` of a store from which to rebuild the garden in an empty directory; it becomes the default of --backup")
	cmd.Flags().Var(&f.to, "restore-to", "`TIME` to which --restore takes the garden, "+momentHelp)
}

// settings returns what the directory remembers, with the flags applied.
func (f *upBackupFlags) settings(cmd *cobra.Command, dir *process.Directory) (s backupconfig.Settings, err error) {
	if s, err = backupconfig.Load(dir.Path()); err != nil {
		return s, err
	}
	from, fromErr := backupconfig.Locate(f.restore)
	to, toErr := backupconfig.Locate(f.url)
	isRepeated := from == s.RestoredFrom
	switch {
	case fromErr != nil, toErr != nil:
		return s, cmp.Or(fromErr, toErr)
	case from == "" && !f.to.IsZero():
		return s, errors.New("--restore-to needs a store; name one with --restore")
	case from != "" && dir.HasGarden() && !isRepeated:
		return s, fmt.Errorf("--restore needs an empty directory, and %s has a garden; choose another with --dir", dir.Path())
	case from != "" && dir.HasGarden() && !f.to.Equal(s.RestoredTo):
		// This is no error, because a service repeats its command, and a time like 10m means another moment each time.
		cmd.PrintErrf("Warning: the garden in %s was restored at an earlier start, and goes on from there. "+
			"To restore another moment, choose an empty directory with --dir.\n", dir.Path())
	case from != "" && !dir.HasGarden():
		s.RestoredFrom, s.RestoredTo, s.URL = from, f.to.Time, from
	}
	if cmd.Flags().Changed(backupFlag) {
		s.URL = to
	}
	if cmd.Flags().Changed(retentionFlag) {
		s.Retention = f.retention
	}
	if f.keyFile != "" {
		s.KeyFile, err = filepath.Abs(f.keyFile)
	}
	if s.URL+s.RestoredFrom == "" && (f.keyFile != "" || f.retention != nil) && !cmd.Flags().Changed(backupFlag) {
		return s, errNoStore
	}
	return s, cmp.Or(err, s.Check())
}

// gardenBackups is the part of one run of `up` that has to do with backups.
type gardenBackups struct {
	settings backupconfig.Settings
	stores   app.Backups
	options  backups.Options
}

// prepare checks and stores the settings, and restores the garden if they ask for that.
func (f *upBackupFlags) prepare(cmd *cobra.Command, dir *process.Directory, say func(string)) (*gardenBackups, error) {
	settings, err := f.settings(cmd, dir)
	if err != nil {
		return nil, err
	}
	b := &gardenBackups{settings: settings}
	if err := b.openStores(cmd.Context(), dir, say); err != nil {
		return nil, err
	}
	if b.options, err = keeperOptions(dir.WorkDir()); err != nil {
		return nil, err
	}
	if err := b.settings.Save(); err != nil {
		return nil, err
	}
	if b.stores.RestoredFrom.Exists() && !dir.HasGarden() {
		err := b.restore(cmd.Context(), dir, say)
		if err != nil && cmd.Context().Err() == nil { // After an interruption, the next start goes on with it.
			err = errors.Join(err, b.settings.Forget())
		}
		if err != nil {
			return nil, err
		}
	}
	b.options.GardenStore, b.options.GardenCopy = b.settings.URL, b.settings.Copy()
	return b, nil
}

func (b *gardenBackups) openStores(ctx context.Context, dir *process.Directory, say func(string)) (err error) {
	s := b.settings
	before, _ := backupconfig.Load(dir.Path()) // upBackupFlags.settings has reported a damaged file.
	// A new key would be of no use for a store that has been written to.
	isNewStore := s.URL != "" && s.URL != before.URL && s.URL != s.RestoredFrom
	isRestoring := s.RestoredFrom != "" && !dir.HasGarden()
	if isNewStore && !isRestoring && s.KeyFile != "" {
		created, err := backupconfig.CreateKey(ctx, s.KeyFile, s.URL)
		if err != nil {
			return err
		}
		if created {
			say(fmt.Sprintf("Created the backup key %s. Keep a copy of it safe, away from this machine: "+
				"without it, no backup can be restored.", s.KeyFile))
		}
	}
	if isNewStore && before.URL != "" {
		say(fmt.Sprintf("The store has changed. The backups so far stay in %s; switch back to restore them.", before.URL))
	}
	b.stores.Default, err = backupconfig.Open(s.URL, s.KeyFile, s.Retention)
	if err != nil && !isRestoring {
		err = fmt.Errorf("%w; or start without backups, with --backup ''", err)
	}
	if err != nil {
		return err
	}
	b.stores.RestoredFrom, err = backupconfig.Open(s.RestoredFrom, s.KeyFile, s.Retention)
	if err != nil && dir.HasGarden() { // Only a Shoot that has not got its data yet would miss it, and says so.
		b.stores.RestoredFrom, err = backup.Store{}, nil
	}
	return err
}

func (b *gardenBackups) restore(ctx context.Context, dir *process.Directory, say func(string)) error {
	if err := backupconfig.RequireBackups(ctx, b.stores.RestoredFrom); err != nil {
		return err
	}
	say("Restoring the garden from " + b.settings.RestoredFrom)
	keeper := backups.NewKeeper(b.options)
	defer keeper.Close()
	from := backups.GardenRestore{Store: b.stores.RestoredFrom, To: b.settings.RestoredTo, Progress: throttled(say)}
	moment, err := keeper.RestoreGarden(ctx, from, dir, func(epoch int) error {
		b.settings.Epoch = epoch
		return b.settings.Save()
	})
	if err == nil {
		say("Restored the garden as it was at " + backup.FormatTime(moment) + ". Its Shoots get their latest data.")
	}
	return err
}

// throttled passes on progress only for what takes long, and then every few seconds.
func throttled(say func(string)) func(string) {
	const interval = 2 * time.Second
	limit := rate.NewLimiter(rate.Every(interval), 1)
	limit.Allow()
	return func(progress string) {
		if limit.Allow() {
			say("Restoring: " + progress)
		}
	}
}

// record backs up the garden. It returns nil if backups are off.
func (b *gardenBackups) record(
	keeper *backups.Keeper, garden *sandbox.Sandbox, log *slog.Logger,
) (*backups.GardenRecording, error) {
	if !b.stores.Default.Exists() {
		return nil, nil
	}
	return keeper.RecordGarden(b.stores.Default, garden.ControlPlane(), log)
}

// followRecording reports, until the context ends, when the garden's backup has begun, fails and works again.
func followRecording(ctx context.Context, recording *backups.GardenRecording, report func(cause error)) {
	var reported, failing bool
	wait.UntilWithContext(ctx, func(context.Context) {
		state := recording.State()
		fails := state.IsFailing(time.Now()) || state.SnapshotFailure != nil
		works := state.Started && state.Failure == nil && !fails
		switch {
		case fails && !failing:
			report(fmt.Errorf("the garden's backup is failing: %w", cmp.Or(state.Failure, state.SnapshotFailure)))
		case works && (failing || !reported):
			report(nil)
		default:
			return
		}
		reported, failing = true, fails
	}, time.Second/4)
}
