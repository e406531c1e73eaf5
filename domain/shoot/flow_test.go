package shoot

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryStepIDThatTheFirstReleaseStoresIsStillInAFlow(t *testing.T) {
	var hibernated, deleted, forced Facts
	hibernated.Shoot.Hibernation.Enabled = true
	deleted.Shoot.Terminating = true
	forced.Shoot.Terminating, forced.Shoot.Forced = true, true
	var ids []StepName
	for _, f := range []Facts{{}, hibernated, deleted, forced} {
		for _, step := range Flow(f) {
			ids = append(ids, step.Name)
		}
	}

	released := []StepName{
		"Describing the cluster to extensions",
		"Waiting for the extensions to be installed",
		"Creating the namespace on the Seed",
		"Copying credentials and resources to the Seed",
		"Preparing the control plane",
		"Publishing the certificate authorities",
		"Deploying the control plane",
		"Waiting for etcd",
		"Waiting for kube-apiserver",
		"Waiting for kube-controller-manager",
		"Granting access to admins, viewers and extensions",
		"Stopping the control plane",
		"Waking the control plane for the extensions",
		"Cleaning the cluster",
		"Withdrawing the certificate authorities",
		"Removing the control plane",
		"Deleting the namespace on the Seed",
		"Removing the Cluster object",
		"Reconciling the Infrastructure",
		"Reconciling the DNSRecords",
		"Reconciling the Extensions before kube-apiserver",
		"Reconciling the ControlPlane",
		"Reconciling the ContainerRuntimes",
		"Reconciling the Extensions",
		"Reconciling the Network",
		"Reconciling the OperatingSystemConfigs",
		"Reconciling the Worker",
		"Reconciling the Extensions after the Worker",
		"Deleting unwanted Extensions",
		"Deleting unwanted OperatingSystemConfigs and ContainerRuntimes",
		"Deleting the Network",
		"Deleting the ContainerRuntimes",
		"Deleting the Worker",
		"Deleting the OperatingSystemConfigs",
		"Deleting the Extensions",
		"Deleting the ControlPlane",
		"Deleting the Infrastructure",
		"Deleting the Extensions after kube-apiserver",
		"Deleting the external DNSRecord",
		"Deleting the DNSRecords",
		"Deleting all extension objects by force",
	}
	assert.Subset(t, ids, released, "An ID is stored, and never changes. To reword a step, change its Title.")
}

func TestNewTitlesChangeWhatUsersReadAndNothingThatIsStored(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	var f Facts
	f.Attempt = Attempt{Started: now, Number: 1, Done: []StepName{DescribeCluster, AwaitExtensions}}
	flow := []Step{
		{Name: DescribeCluster, Title: "First"},
		{Name: AwaitExtensions, Title: "Second"},
		{Name: CreateNamespace, Title: "Third"},
		{Name: ShareSecrets, Title: "Fourth"},
		{Name: PrepareControlPlane, Title: "Fifth"},
	}
	outcomes := f.Attempt.Outcomes()
	assert.False(t, outcomes.Permit(flow[1]), "a step that was done under its old title stays done")
	outcomes[CreateNamespace] = Outcome{}
	outcomes[ShareSecrets] = Outcome{Err: errors.New("it broke")}
	outcomes[PrepareControlPlane] = Outcome{WaitingFor: "it is slow"}

	d := concludeFlow(flow, f, Pass{Outcomes: outcomes}, Policy{}, now)

	require.Len(t, d.Changes, 2)
	attempt, status := d.Changes[0].(SaveAttempt).Attempt, d.Changes[1].(SetStatus).Status
	assert.Equal(t, []StepName{DescribeCluster, AwaitExtensions, CreateNamespace}, attempt.Done)
	assert.Equal(t, 60, status.Operation.Progress)
	assert.Equal(t, "Fifth: it is slow", status.Operation.Description)
	assert.Equal(t, []StepError{{Step: ShareSecrets, Description: "Fourth: it broke", Updated: now}}, status.Errors)
}
