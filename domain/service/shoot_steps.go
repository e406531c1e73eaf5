package service

import (
	"context"
	"fmt"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// stepHandler carries out one step. It observes, acts and returns at once: if the step cannot finish yet, the
// outcome says what it waits for, and a later pass calls the handler again. The zero Outcome means done.
type stepHandler func(steps, context.Context) shoot.Outcome

// stepHandlers has the handler of every step in domain/shoot/flow.go. The handlers are in shoot_step_handlers.go,
// shoot_sharing.go, shoot_data_steps.go and shoot_rotation_steps.go.
var stepHandlers = withAwaitHandlers(map[shoot.StepName]stepHandler{
	shoot.DescribeCluster: steps.describeCluster,
	shoot.AwaitExtensions: steps.awaitExtensions,
	shoot.CreateNamespace: steps.createNamespace,
	shoot.ShareSecrets:    steps.shareSecrets,
	shoot.WithdrawCAs:     steps.withdrawCAs,
	shoot.DeleteNamespace: steps.deleteNamespace,
	shoot.RemoveCluster:   steps.removeCluster,

	shoot.PrepareControlPlane: withControlPlane(steps.prepareControlPlane),
	shoot.PublishCAs:          withControlPlane(steps.publishCAs),
	shoot.DeployControlPlane:  withControlPlane(steps.deployControlPlane),
	shoot.PrepareForNodes:     withControlPlane(steps.prepareForNodes),
	shoot.GrantAccess:         withControlPlane(steps.grantAccess),
	shoot.AwaitReplicas:       withControlPlane(steps.awaitReplicas),
	shoot.StopControlPlane:    withControlPlane(steps.stopControlPlane),
	shoot.WakeControlPlane:    withControlPlane(steps.wakeControlPlane),
	shoot.CleanCluster:        withControlPlane(steps.cleanCluster),
	shoot.RemoveControlPlane:  withControlPlane(steps.removeControlPlane),

	shoot.FetchBackup:        withControlPlane(steps.fetchBackup),
	shoot.ReplaceData:        withControlPlane(steps.replaceData),
	shoot.FinishRestore:      steps.finishRestore,
	shoot.MarkDeleted:        steps.markDeleted,
	shoot.SaveState:          steps.saveState,
	shoot.KeepManagedObjects: steps.keepManagedObjects,

	shoot.TrustNewKeys:        steps.rotateKeys,
	shoot.UseNewKeys:          steps.rotateKeys,
	shoot.RetireOldKeys:       steps.rotateKeys,
	shoot.RewriteSecrets:      withControlPlane(steps.rewriteSecrets),
	shoot.RetireEncryptionKey: steps.rotateKeys,
	shoot.DropOldCredentials:  withControlPlane(steps.dropOldCredentials),

	// shoot.Facts.SavingFor says how these differ.
	shoot.SaveBeforeSleep:    withControlPlane(steps.saveData),
	shoot.SaveBeforeDeletion: withControlPlane(steps.saveData),
	shoot.SaveBeforeReplace:  withControlPlane(steps.saveData),
	shoot.SaveRestored:       withControlPlane(steps.saveData),
	shoot.CheckStore:         withControlPlane(steps.saveData),
	shoot.HandOverData:       withControlPlane(steps.saveData),

	// These steps share one handler. Their rows in the flow say which objects it reconciles or deletes.
	shoot.DeployInfrastructure:  steps.syncExtensionObjects,
	shoot.DeployDNSRecords:      steps.syncExtensionObjects,
	shoot.DeployEarlyExtensions: steps.syncExtensionObjects,
	shoot.DeployProvider:        steps.syncExtensionObjects,
	shoot.DeployRuntimes:        steps.syncExtensionObjects,
	shoot.DeployExtensions:      steps.syncExtensionObjects,
	shoot.DeployNetwork:         steps.syncExtensionObjects,
	shoot.DeploySystems:         steps.syncExtensionObjects,
	shoot.DeployWorker:          steps.syncExtensionObjects,
	shoot.DeployLateExtensions:  steps.syncExtensionObjects,
	shoot.PruneExtensions:       steps.syncExtensionObjects,
	shoot.PrunePools:            steps.syncExtensionObjects,
	shoot.DeleteNetwork:         steps.syncExtensionObjects,
	shoot.DeleteRuntimes:        steps.syncExtensionObjects,
	shoot.DeleteWorker:          steps.syncExtensionObjects,
	shoot.DeleteSystems:         steps.syncExtensionObjects,
	shoot.DeleteExtensions:      steps.syncExtensionObjects,
	shoot.DeleteProvider:        steps.syncExtensionObjects,
	shoot.DeleteInfrastructure:  steps.syncExtensionObjects,
	shoot.DeleteLateExtensions:  steps.syncExtensionObjects,
	shoot.DeleteExternalRecord:  steps.syncExtensionObjects,
	shoot.DeleteDNSRecords:      steps.syncExtensionObjects,
	shoot.DeleteEverything:      steps.syncExtensionObjects,

	shoot.MigrateExtensions:      steps.syncExtensionObjects,
	shoot.DeleteExtensionObjects: steps.syncExtensionObjects,
})

// withAwaitHandlers adds the handlers of the steps that wait for the control plane's components.
func withAwaitHandlers(handlers map[shoot.StepName]stepHandler) map[shoot.StepName]stepHandler {
	for _, component := range shoot.AllComponents() {
		handlers[component.AwaitStep()] = awaitComponent(component)
	}
	return handlers
}

// steps runs one pass over the flow of a Shoot's open attempt. Steps share nothing in memory: a later step
// observes what an earlier one has done.
type steps struct {
	facts    shoot.Facts
	site     ports.Site
	cas      ports.ShootCAs
	clusters ports.ShootClusters
	backups  *Backups
	clock    ports.Clock
	apply    func(context.Context, shoot.Change) error

	// current is the row of the flow whose handler is running.
	current shoot.Step
}

// run calls the handler of each step that is due. A step's failure is its outcome. run itself fails only if the
// pass must be repeated: after a conflict, at a shutdown, or if it cannot observe the control plane at the end.
func (s steps) run(ctx context.Context) (shoot.Pass, error) {
	outcomes := s.facts.Attempt.Outcomes()
	for _, step := range shoot.Flow(s.facts) {
		if !outcomes.Permit(step) {
			continue
		}
		outcome := s.runStep(ctx, step)
		if outcome.Err != nil && !isFailure(outcome.Err) {
			return shoot.Pass{}, outcome.Err
		}
		outcomes[step.Name] = outcome
	}
	plane, err := s.observe(ctx)
	return shoot.Pass{Outcomes: outcomes, Plane: plane}, err
}

func (s steps) runStep(ctx context.Context, step shoot.Step) shoot.Outcome {
	handle, found := stepHandlers[step.Name]
	if !found {
		return shoot.Outcome{Err: fmt.Errorf("step %q has no handler, which is a bug in Espalier", step.Name)}
	}
	s.current = step
	return handle(s, ctx)
}

// withControlPlane observes the control plane anew for a handler, because an earlier step may have changed it.
func withControlPlane(handle func(steps, context.Context, shoot.ControlPlane) shoot.Outcome) stepHandler {
	return func(s steps, ctx context.Context) shoot.Outcome {
		plane, err := s.observe(ctx)
		if err != nil {
			return shoot.Outcome{Err: err}
		}
		return handle(s, ctx, plane)
	}
}

func (s steps) observe(ctx context.Context) (shoot.ControlPlane, error) {
	return s.site.ControlPlanes.Observe(ctx, s.facts.Shoot.ControlPlaneID())
}

// until is the outcome of a step that is over once done is true.
func until(done bool, waitingFor string, err error) shoot.Outcome {
	if done || err != nil {
		return shoot.Outcome{Err: err}
	}
	return shoot.Outcome{WaitingFor: waitingFor}
}
