package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/espalier-project/espalier/adapters/backups"
	"github.com/espalier-project/espalier/cmd/espalier/internal/backupconfig"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

// This file has what `backup` does with a store alone, as after the loss of a garden.

func (f *backupFlags) readsStore() bool { return f.store.url != "" || f.store.keyFile != "" }

func (f *backupFlags) withStore(ctx context.Context, use func(*backups.Keeper, backup.Store) error) error {
	store, storeErr := f.store.open()
	options, optionsErr := keeperOptions("")
	if err := cmp.Or(storeErr, optionsErr); err != nil {
		return err
	}
	if err := backupconfig.RequireBackups(ctx, store); err != nil {
		return err
	}
	keeper := backups.NewKeeper(options)
	defer keeper.Close()
	return use(keeper, store)
}

// eachSeries calls use for the Shoots that the arguments and -n select or, without any, for the garden and all Shoots.
func (f *backupFlags) eachSeries(
	ctx context.Context, args []string, use func(*backups.Keeper, backup.Store, backup.Owner, backup.Series),
) error {
	var wanted object.Key
	if len(args) > 0 {
		target, err := parseShoot(args)
		if err != nil {
			return err
		}
		wanted = target.Key
	}
	wanted.Namespace = cmp.Or(wanted.Namespace, f.namespace)
	return f.withStore(ctx, func(keeper *backups.Keeper, store backup.Store) error {
		owners, err := keeper.Owners(ctx, store)
		if err != nil {
			return err
		}
		owners = slices.DeleteFunc(append([]backup.Owner{{}}, owners...), func(o backup.Owner) bool {
			inNamespace := wanted.Namespace == "" || wanted.Namespace == o.Key.Namespace
			return !inNamespace || wanted.Name != "" && wanted.Name != o.Key.Name
		})
		var unread []error
		for _, owner := range owners {
			series, err := keeper.Series(ctx, store, owner)
			if err != nil {
				unread = append(unread, fmt.Errorf("%s: %w", owner, err))
			} else if len(series) > 0 {
				use(keeper, store, owner, series)
			}
		}
		return errors.Join(unread...)
	})
}

func (f *backupFlags) listStore(ctx context.Context, args []string) (items []insight.Backup, err error) {
	err = f.eachSeries(ctx, args, func(_ *backups.Keeper, _ backup.Store, owner backup.Owner, series backup.Series) {
		items = append(items, insight.BackupOf(backup.Record{Owner: owner}.Showing(series, ""), object.Condition{}))
	})
	return items, err
}

// verifyStore goes on after a failure, so that one run names all of them.
func (f *backupFlags) verifyStore(cmd *cobra.Command, args []string) error {
	say := printer(cmd.OutOrStdout())
	var verified, failed int
	err := f.eachSeries(cmd.Context(), args, func(k *backups.Keeper, s backup.Store, owner backup.Owner, _ backup.Series) {
		result, err := k.Verify(cmd.Context(), s, owner, f.to.Time)
		verified++
		if err != nil {
			failed++
			result = "FAILED: " + err.Error()
		}
		name := owner.String()
		if owner.UID != "" {
			name += fmt.Sprintf(" (%.8s)", owner.UID)
		}
		say(name + ": " + result)
	})
	switch {
	case err != nil:
		return err
	case verified == 0:
		return errors.New("the store has no such backup")
	case failed > 0:
		return fmt.Errorf("%d of %d backups cannot be restored", failed, verified)
	}
	return nil
}

func newBackupObjectsCommand() *cobra.Command {
	var f backupFlags
	cmd := &cobra.Command{
		Use:   "objects",
		Short: "Print what a garden of the chart had in its cluster",
		Long: "Print the namespaces, Secrets and other objects that a garden of the Helm chart kept in its cluster, " +
			"and not in its own etcd. Apply them before you install the chart with backup.restore. They hold credentials.",
		Example: "  espalier backup objects --backup URL --backup-key FILE | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.withStore(cmd.Context(), func(keeper *backups.Keeper, store backup.Store) error {
				objects, err := keeper.GardenObjects(cmd.Context(), store, f.to.Time)
				if err == nil {
					err = writePrivately(cmd.OutOrStdout(), []byte(objects+"\n"))
				}
				return err
			})
		},
	}
	f.store.addTo(cmd, "`URL` of the store: "+storeHelp)
	cmd.Flags().Var(&f.to, "to", "`TIME` of which to print them, "+momentHelp)
	cobra.CheckErr(cmd.MarkFlagRequired(backupFlag))
	return cmd
}
