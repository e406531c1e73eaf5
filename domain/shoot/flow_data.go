package shoot

import (
	"slices"

	"github.com/espalier-project/espalier/domain/extension"
)

// insertBefore adds steps to a flow. They run one after another, in the place of the named step, which follows them.
func insertBefore(flow []Step, name StepName, steps ...Step) []Step {
	i := slices.IndexFunc(flow, func(step Step) bool { return step.Name == name })
	needs := flow[i].Needs
	for j := range steps {
		steps[j].Needs, needs = needs, after(steps[j].Name)
	}
	flow[i].Needs = needs
	return slices.Insert(flow, i, steps...)
}

// withDataSteps adds to a creation or a reconciliation what its backups and a restore need.
func (f Facts) withDataSteps(flow []Step) []Step {
	s := f.Shoot
	if s.WantsData() {
		// The backup is fetched while the cluster still serves, so that a bad one does it no harm.
		flow = insertBefore(flow, PrepareControlPlane,
			Step{Name: FetchBackup, Title: "Fetching the backup"},
			Step{Name: SaveBeforeReplace, Title: "Saving the data that are to be replaced"},
			Step{Name: ReplaceData, Title: "Replacing the data"},
		)
	}
	if f.BackedUp && s.Hibernation.Enabled {
		flow = insertBefore(flow, StopControlPlane, Step{Name: SaveBeforeSleep, Title: "Saving the last writes"})
	}
	extensionsAreDone := after(DeployRuntimes, DeployNetwork, DeployLateExtensions)
	savesState := f.BackedUp && len(s.Orders(f.Catalog)) > 0
	if savesState {
		flow = append(flow, Step{Name: SaveState, Title: "Saving the extensions' state", Needs: extensionsAreDone})
	}
	if !s.WantsData() {
		return flow
	}
	finish := Step{Name: FinishRestore, Title: "Finishing the restore", Needs: after(StopControlPlane)}
	if !s.Hibernation.Enabled {
		flow = append(flow, Step{Name: SaveRestored, Title: "Backing up the restored data", Needs: after(AwaitEtcd)})
		finish.Needs = after(SaveRestored)
	}
	if s.Restore.IfLost || s.SeedIsOff != "" { // These requests decide which state the extensions get.
		finish.Needs = append(finish.Needs, extensionsAreDone...)
		if savesState { // Without the requests, a retry would take a missing ShootState for a lost one.
			finish.Needs = append(finish.Needs, SaveState)
		}
	}
	return append(flow, finish)
}

// withLastBackup has a deletion save the cluster before the step that leads to its destruction.
func (f Facts) withLastBackup(flow []Step, destructive StepName) []Step {
	if !f.BackedUp {
		return flow
	}
	return insertBefore(flow, destructive,
		Step{Name: SaveBeforeDeletion, Title: "Saving the last writes"},
		Step{Name: MarkDeleted, Title: "Marking the backup as that of a deleted Shoot"},
	)
}

// migrationSteps take a Shoot off its Seed. Nothing is touched before the store has shown that it works, and nothing
// is removed before all of the backup has been read back.
func migrationSteps() []Step {
	return []Step{
		{Name: CheckStore, Title: "Checking the backup", Needs: after(DescribeCluster)},
		{Name: KeepManagedObjects, Title: "Releasing the ManagedResources' objects", Needs: after(CheckStore)},
		{
			Name:     MigrateExtensions,
			Title:    "Migrating the extension objects",
			Needs:    after(KeepManagedObjects),
			Migrates: true,
		},
		{Name: SaveState, Title: "Saving the extensions' state", Needs: after(MigrateExtensions)},
		{Name: HandOverData, Title: "Stopping the cluster and saving its last writes", Needs: after(SaveState)},
		{
			Name:    DeleteExtensionObjects,
			Title:   "Deleting the migrated extension objects",
			Needs:   after(HandOverData),
			Removes: every(extension.ShootKinds()...),
		},
		{Name: RemoveControlPlane, Title: "Removing the control plane", Needs: after(DeleteExtensionObjects)},
		{Name: DeleteNamespace, Title: "Deleting the namespace on the Seed", Needs: after(RemoveControlPlane)},
		{Name: RemoveCluster, Title: "Removing the Cluster object", Needs: after(DeleteNamespace)},
	}
}
