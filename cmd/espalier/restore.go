package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// A Seed puts a deleted Shoot's manifest on record just after the Shoot has gone.
const manifestPatience = 10 * time.Second

type restoreFlags struct {
	waitFlags
	to          moment
	as, from    string
	yes, dryRun bool
}

func newRestoreCommand() *cobra.Command {
	var f restoreFlags
	cmd := &cobra.Command{
		Use:   "restore shoot/NAME",
		Short: "Bring back a damaged or deleted Shoot, or an earlier state of one",
		Long: "Bring back a damaged or deleted Shoot, or an earlier state of one, from its backups. " +
			"Data that are replaced are backed up first. Pods' volumes are not part of a backup.\n" + shootHelp,
		Example: "  espalier restore shoot/demo -n garden-dev\n  espalier restore garden-dev/demo --to 10m --as demo-before",
		Args:    needsTarget,
		RunE:    f.run,

		ValidArgsFunction: f.completeShoot,
	}
	f.addConnectionTo(cmd, namespaceOfShoot)
	flags := cmd.Flags()
	flags.Var(&f.to, "to", "`TIME` to go back to, "+momentHelp)
	flags.StringVar(&f.as, "as", "", "`NAME` of a new, hibernated Shoot that is to be a copy; the original stays as it is")
	flags.StringVar(&f.from, "from", "", "`UID` of the Shoot whose backup is meant, if several have had the name")
	flags.BoolVarP(&f.yes, "yes", "y", false, "replace a cluster's data without asking")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the Shoot that would be written, and change nothing")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Minute, "how long to wait")
	return cmd
}

func (f *restoreFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	target, err := f.connectAndLocate(ctx, args, parseShoot)
	if err != nil {
		return err
	}
	switch {
	case cmd.Flags().Changed("as") && (f.as == "" || f.as == target.Key.Name):
		return errors.New("--as needs another name than the original's")
	case strings.Contains(f.as, "/"):
		return errors.New("--as takes only a name, because a copy is in the original's namespace")
	case f.timeout <= 0:
		return errTimeoutNotPositive
	}
	c, err := newGardenClient(f.garden)
	if err != nil {
		return err
	}
	s, request, err := f.shootToWrite(cmd, c, target.Key)
	if err != nil {
		return err
	}
	if f.dryRun {
		manifest := k8s.ShootManifest(s)
		metav1.SetMetaDataAnnotation(&manifest.ObjectMeta, backup.RestoreAnnotation, request.String())
		return screen.Data(cmd.OutOrStdout(), screen.YAML, manifest)
	}
	replaces := s.UID != ""
	if replaces {
		err = f.replace(cmd, c, s, request)
	} else {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, backup.RestoreAnnotation, request.String())
		err = c.Create(ctx, s)
	}
	if err != nil {
		return err
	}
	if err := f.follow(cmd, s); err != nil {
		return fmt.Errorf("%s. %s", strings.TrimSuffix(err.Error(), "."), afterFailure(ctx, c, s, replaces))
	}
	return nil
}

// shootToWrite returns the stored Shoot that is to get the data, or one without a UID that is to be created for them.
func (f *restoreFlags) shootToWrite(
	cmd *cobra.Command, c client.Client, key object.Key,
) (*gardenv1beta1.Shoot, backup.Restore, error) {
	ctx, living := cmd.Context(), &gardenv1beta1.Shoot{}
	if err := c.Get(ctx, client.ObjectKey(key), living); client.IgnoreNotFound(err) != nil {
		return nil, backup.Restore{}, err
	}
	options := insight.RestoreOptions{Shoot: key, Living: object.UID(living.UID), From: f.from, To: f.to.Time}
	source, err := chooseBackup(ctx, c, options)
	request := backup.Restore{ID: randomID(), Shoot: key.Name, UID: source.UID, To: source.Nearest(f.to.Time)}
	if !request.To.Equal(f.to.Time) {
		cmd.PrintErrf("The backups have nothing of %s. The last moment before it that they have is %s.\n",
			&f.to, backup.FormatTime(request.To))
		f.to.Time = request.To
	}
	if err != nil || living.UID != "" && f.as == "" {
		return living, request, err
	}
	created := k8s.ShootManifest(living)
	if source.UID != object.UID(living.UID) {
		created = &gardenv1beta1.Shoot{}
		if err := json.Unmarshal([]byte(source.Manifest), created); err != nil {
			return nil, request, fmt.Errorf("the ShootBackup of %s has no manifest yet; is Seed %q served?", key, source.Seed)
		}
	}
	if f.as != "" {
		makeCopy(created, f.as)
	}
	return created, request, nil
}

// chooseBackup waits a moment for the manifest of a Shoot that has just been deleted.
func chooseBackup(ctx context.Context, c client.Client, o insight.RestoreOptions) (found backup.Record, err error) {
	err = wait.PollUntilContextTimeout(ctx, waitInterval, manifestPatience, true, func(context.Context) (bool, error) {
		records, err := k8s.ListBackupRecords(ctx, c, o.Shoot.Namespace)
		if err == nil {
			found, err = o.Choose(records)
		}
		return found.UID == o.Living || found.Manifest != "", err
	})
	if wait.Interrupted(err) { // The caller says that the manifest is missing.
		err = ctx.Err()
	}
	return found, err
}

// makeCopy takes from a manifest what only one Shoot can have, and keeps the copy from waking by itself.
func makeCopy(s *gardenv1beta1.Shoot, name string) {
	s.Name = name
	s.Spec.Hibernation = &gardenv1beta1.Hibernation{Enabled: new(true)}
	s.Spec.DNS = nil
	delete(s.Annotations, shoot.UseAsSeed)
	delete(s.Annotations, shoot.AsleepSinceAnnotation)
}

func (f *restoreFlags) replace(cmd *cobra.Command, c client.Client, s *gardenv1beta1.Shoot, r backup.Restore) error {
	if r.UID == object.UID(s.UID) {
		if err := checkBackedUp(s); err != nil && s.Annotations[backup.RestoreAnnotation] == "" {
			return err
		}
	}
	if !f.yes {
		source := cmp.Or(f.to.String(), "its last backup")
		if r.UID != object.UID(s.UID) {
			source = fmt.Sprintf("an earlier Shoot of that name (%.8s), as of %s", r.UID, cmp.Or(f.to.String(), "its end"))
		}
		cmd.PrintErrf("This stops Shoot %s/%s for a moment, and replaces its data with those of %s.\n"+
			"What it has now is backed up first, unless that is damaged. Go on? [y/N] ",
			s.Namespace, s.Name, source)
		if !isConfirmed(cmd.Context(), cmd.InOrStdin()) {
			return errors.New("nothing has been changed; --yes restores without asking")
		}
	}
	return annotate(cmd.Context(), c, s, backup.RestoreAnnotation, new(r.String()))
}

// isConfirmed reads a yes or a no. The end of the input means no, and so does an interrupt, which cannot end a read.
func isConfirmed(ctx context.Context, in io.Reader) bool {
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}

func (f *restoreFlags) follow(cmd *cobra.Command, s *gardenv1beta1.Shoot) error {
	f.goal = string(insight.Ready)
	if h := s.Spec.Hibernation; h != nil && ptr.Deref(h.Enabled, false) {
		f.goal = string(insight.Hibernated)
	}
	say := printer(cmd.OutOrStdout())
	target := object.Ref{Kind: object.Shoot, Key: object.Key(client.ObjectKeyFromObject(s))}
	if _, err := f.await(cmd.Context(), target, say); err != nil {
		return err
	}
	say(fmt.Sprintf("%s is restored, and %s.", target, f.goal))
	return nil
}

// afterFailure takes back a request that has failed before it touched anything, so that it does not hold up the
// Shoot's next operations. It returns what the user should know.
func afterFailure(ctx context.Context, c client.Client, s *gardenv1beta1.Shoot, replaces bool) string {
	const stands = "The request stands. Until the step \"Replacing the data\" has begun, " +
		"removing the Shoot's annotation " + backup.RestoreAnnotation + " takes it back."
	request := s.Annotations[backup.RestoreAnnotation]
	if c.Get(ctx, client.ObjectKeyFromObject(s), s) != nil {
		return stands
	}
	isBeforeReplace := func(e gardenv1beta1.LastError) bool {
		step := shoot.StepName(ptr.Deref(e.TaskID, ""))
		return step == shoot.FetchBackup || step == shoot.SaveBeforeReplace
	}
	last := ptr.Deref(s.Status.LastOperation, gardenv1beta1.LastOperation{})
	hasFailed := last.State == gardenv1beta1.LastOperationStateFailed
	switch {
	case s.Annotations[backup.RestoreAnnotation] != request:
		return "The restore itself is over."
	case !hasFailed || !slices.ContainsFunc(s.Status.LastErrors, isBeforeReplace):
		return stands
	case !replaces:
		return "The new Shoot has no cluster. Once the cause is put right, retry it; to choose another moment, delete it."
	case annotate(ctx, c, s, backup.RestoreAnnotation, nil) != nil:
		return stands
	}
	return "The cluster's data are as they were."
}
