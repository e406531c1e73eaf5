package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

const directHelp = "`URL` of a store to read directly, without a garden"

// backupFlags are those of the commands under `backup`.
type backupFlags struct {
	reportFlags
	store   storeFlags
	to      moment
	timeout time.Duration
}

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "List, take and verify backups",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newBackupListCommand(), newBackupNowCommand(), newBackupVerifyCommand(), newBackupObjectsCommand())
	return cmd
}

func newBackupListCommand() *cobra.Command {
	var f backupFlags
	cmd := &cobra.Command{
		Use:   "list [shoot/NAME]",
		Short: "Show which moments can be restored",
		Long: "Show which moments can be restored, also of deleted Shoots. " +
			"With --backup, it reads a store directly, and shows the garden's own backups too.\n" + shootHelp,
		Example: "  espalier backup list -n garden-dev\n  espalier backup list --backup /mnt/backups --backup-key backup.key",
		Args:    cobra.MaximumNArgs(2),
		RunE:    f.list,

		ValidArgsFunction: f.completeShoot,
	}
	f.addTo(cmd, "`NAMESPACE` to show (default: the context's, or else all)")
	f.store.addTo(cmd, directHelp)
	return cmd
}

func newBackupNowCommand() *cobra.Command {
	var f backupFlags
	cmd := &cobra.Command{
		Use:     "now shoot/NAME",
		Short:   "Take a snapshot of a Shoot",
		Long:    "Return once the store has a snapshot with all of a Shoot's writes so far.\n" + shootHelp,
		Example: "  espalier backup now shoot/demo -n garden-dev",
		Args:    needsTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.requestTask(cmd, args, backup.TakeSnapshot)
		},

		ValidArgsFunction: f.completeShoot,
	}
	f.addConnectionTo(cmd, namespaceOfShoot)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 10*time.Minute, "how long to wait")
	return cmd
}

func newBackupVerifyCommand() *cobra.Command {
	var f backupFlags
	cmd := &cobra.Command{
		Use:   "verify [shoot/NAME]",
		Short: "Restore a backup into a scratch etcd",
		Long: "Have a Shoot's Seed restore its backup into a scratch etcd, and read every key back. " +
			"With --backup, this command does that itself, and without a name for all that the store has.\n" + shootHelp,
		Example: "  espalier backup verify shoot/demo -n garden-dev\n" +
			"  espalier backup verify --backup /mnt/backups --backup-key backup.key",
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.readsStore() {
				return f.verifyStore(cmd, args)
			}
			if len(args) == 0 {
				return errors.New("name a Shoot, as in `espalier backup verify garden-dev/demo`, or a store with --backup")
			}
			return f.requestTask(cmd, args, backup.Verify)
		},

		ValidArgsFunction: f.completeShoot,
	}
	f.addConnectionTo(cmd, namespaceOfShoot)
	f.store.addTo(cmd, directHelp)
	cmd.Flags().Var(&f.to, "to", "`TIME` to verify, "+momentHelp)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 10*time.Minute, "how long to wait for the Seed")
	return cmd
}

func (f *backupFlags) list(cmd *cobra.Command, args []string) error {
	gather := f.listGarden
	if f.readsStore() {
		gather = f.listStore
	}
	items, err := gather(cmd.Context(), args)
	if err != nil && len(items) == 0 { // A series that cannot be read does not hide the others.
		return err
	}
	report := insight.Backups{Items: append([]insight.Backup{}, items...)}
	if f.output != "" {
		return cmp.Or(screen.Data(cmd.OutOrStdout(), f.output, report), err)
	}
	if len(items) == 0 && len(args) > 0 {
		return fmt.Errorf("there is no backup of %q; `espalier backup list` shows those that there are", args[0])
	}
	return cmp.Or(screen.New(cmd.OutOrStdout()).Backups(report), err)
}

func (f *backupFlags) listGarden(ctx context.Context, args []string) (items []insight.Backup, err error) {
	target, err := f.connectAndLocate(ctx, args, parseShoot)
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(target.Key.Namespace, f.scope())
	c, clientErr := newGardenClient(f.garden)
	g, readErr := f.read(k8s.SnapshotOptions{Namespace: namespace})
	if err := cmp.Or(clientErr, readErr); err != nil {
		return nil, err
	}
	records, err := k8s.ListBackupRecords(ctx, c, namespace)
	if apierrors.IsForbidden(err) && namespace == "" {
		return nil, errors.New("you may not list the backups of every namespace; name yours with -n")
	}
	shoots, shootsErr := g.Inventory.Shoots(ctx, namespace)
	if err := cmp.Or(err, shootsErr); err != nil {
		return nil, err
	}
	ready := map[object.UID]object.Condition{}
	for _, s := range shoots {
		ready[s.UID] = object.Find(s.Health.Conditions, shoot.BackupReady)
	}
	for _, r := range records {
		condition, lives := ready[r.UID]
		isAskedFor := target.Key.Name == "" || target.Key == r.Key
		if isAskedFor && (lives || len(r.Spans) > 0) {
			items = append(items, insight.BackupOf(r, condition))
		}
	}
	return items, nil
}

func randomID() string { return strings.ToLower(rand.Text()[:12]) }

// annotate sets one annotation of a Shoot, or removes it if value is nil. It fails if the Shoot has been deleted and
// created again since it was read.
func annotate(ctx context.Context, c client.Client, s *gardenv1beta1.Shoot, key string, value *string) error {
	annotations, err := json.Marshal(map[string]*string{key: value})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":%s}}`, s.UID, annotations)
	return c.Patch(ctx, s, client.RawPatch(types.MergePatchType, patch))
}

// requestTask has the Shoot's Seed do a task, and prints its answer.
func (f *backupFlags) requestTask(cmd *cobra.Command, args []string, action backup.Action) error {
	ctx := cmd.Context()
	target, err := f.connectAndLocate(ctx, args, parseShoot)
	if err != nil {
		return err
	}
	c, err := newGardenClient(f.garden)
	if err != nil {
		return err
	}
	s := &gardenv1beta1.Shoot{}
	err = c.Get(ctx, client.ObjectKey(target.Key), s)
	if apierrors.IsNotFound(err) && action == backup.Verify {
		return fmt.Errorf("the garden has no %s; to verify a deleted one, name its store with --backup", target)
	}
	if err != nil {
		return err
	}
	if err := checkBackedUp(s); err != nil {
		return err
	}
	task := backup.Task{ID: randomID(), Action: action, To: f.to.Time}
	if err := annotate(ctx, c, s, backup.TaskAnnotation, new(task.String())); err != nil {
		return err
	}
	answer, err := f.awaitAnswer(ctx, c, s, task)
	switch {
	case wait.Interrupted(err):
		return fmt.Errorf("the Seed of %s has not answered; `espalier explain %s` says how it stands", target, target.Key)
	case err != nil:
		return err
	case answer.Failed:
		return fmt.Errorf("%s: %s", target, answer.Message)
	}
	printer(cmd.OutOrStdout())(fmt.Sprintf("%s: %s", target, answer.Message))
	return nil
}

func checkBackedUp(s *gardenv1beta1.Shoot) error {
	isBackupReady := func(c gardenv1beta1.Condition) bool { return object.ConditionType(c.Type) == shoot.BackupReady }
	if slices.ContainsFunc(s.Status.Conditions, isBackupReady) {
		return nil
	}
	return fmt.Errorf("there are no backups of Shoot %s/%s: it is still being created, or its Seed takes none; "+
		"`up --backup` or the Seed's spec.backup switches them on", s.Namespace, s.Name)
}

func (f *backupFlags) awaitAnswer(
	ctx context.Context, c client.Client, s *gardenv1beta1.Shoot, task backup.Task,
) (answer backup.Answer, err error) {
	err = wait.PollUntilContextTimeout(ctx, waitInterval, f.timeout, false, func(ctx context.Context) (bool, error) {
		// The Seed answers before it removes the request, so the request is read first.
		shootErr := c.Get(ctx, client.ObjectKeyFromObject(s), s)
		records, recordsErr := k8s.ListBackupRecords(ctx, c, s.Namespace)
		err := cmp.Or(shootErr, recordsErr)
		answer = object.First(records, func(r backup.Record) bool { return r.Answer.ID == task.ID }).Answer
		switch {
		case answer.ID != "":
			return true, nil
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return false, err
		case err == nil && s.Annotations[backup.TaskAnnotation] != task.String():
			return false, errors.New("another request has taken the place of this one; try again")
		}
		return false, nil // The garden may be restarting.
	})
	return answer, err
}
