package shoot

// StepName is the stable ID of a step. It selects the step's handler, and it is stored: in Attempt.Done, and as
// the taskID of an entry in status.lastErrors. An ID therefore never changes. To reword what a description or an
// error says about a step, change its Step.Title in flow.go.
//
// Most IDs below read like titles, because the first release stored titles. Give a new step a short ID, such as
// "fetch-backup".
type StepName string

// The steps that Espalier carries out itself.
const (
	DescribeCluster        StepName = "Describing the cluster to extensions"
	AwaitExtensions        StepName = "Waiting for the extensions to be installed"
	CreateNamespace        StepName = "Creating the namespace on the Seed"
	ShareSecrets           StepName = "Copying credentials and resources to the Seed"
	PrepareControlPlane    StepName = "Preparing the control plane"
	PublishCAs             StepName = "Publishing the certificate authorities"
	DeployControlPlane     StepName = "Deploying the control plane"
	AwaitEtcd              StepName = "Waiting for etcd"
	AwaitAPIServer         StepName = "Waiting for kube-apiserver"
	AwaitControllerManager StepName = "Waiting for kube-controller-manager"
	PrepareForNodes        StepName = "prepare-for-nodes"
	GrantAccess            StepName = "Granting access to admins, viewers and extensions"
	AwaitReplicas          StepName = "await-replicas"
	StopControlPlane       StepName = "Stopping the control plane"

	WakeControlPlane   StepName = "Waking the control plane for the extensions"
	CleanCluster       StepName = "Cleaning the cluster"
	WithdrawCAs        StepName = "Withdrawing the certificate authorities"
	RemoveControlPlane StepName = "Removing the control plane"
	DeleteNamespace    StepName = "Deleting the namespace on the Seed"
	RemoveCluster      StepName = "Removing the Cluster object"
)

// The steps that save, restore and move a Shoot's data.
const (
	SaveBeforeSleep    StepName = "save-before-sleep"
	SaveBeforeDeletion StepName = "save-before-deletion"
	MarkDeleted        StepName = "mark-deleted"
	SaveState          StepName = "save-extensions-state"

	FetchBackup       StepName = "fetch-backup"
	SaveBeforeReplace StepName = "save-before-replace"
	ReplaceData       StepName = "replace-data"
	SaveRestored      StepName = "save-restored"
	FinishRestore     StepName = "finish-restore"

	CheckStore             StepName = "check-store"
	KeepManagedObjects     StepName = "keep-managed-objects"
	MigrateExtensions      StepName = "migrate-extensions"
	HandOverData           StepName = "hand-over-data"
	DeleteExtensionObjects StepName = "delete-migrated-objects"
)

// The steps that rotate a Shoot's credentials.
const (
	TrustNewKeys        StepName = "trust-new-keys"
	UseNewKeys          StepName = "use-new-keys"
	RewriteSecrets      StepName = "rewrite-secrets"
	RetireOldKeys       StepName = "retire-old-keys"
	RetireEncryptionKey StepName = "retire-encryption-key"
	DropOldCredentials  StepName = "drop-old-credentials"
)

// The steps that extensions carry out.
const (
	DeployInfrastructure  StepName = "Reconciling the Infrastructure"
	DeployDNSRecords      StepName = "Reconciling the DNSRecords"
	DeployEarlyExtensions StepName = "Reconciling the Extensions before kube-apiserver"
	DeployProvider        StepName = "Reconciling the ControlPlane"
	DeployRuntimes        StepName = "Reconciling the ContainerRuntimes"
	DeployExtensions      StepName = "Reconciling the Extensions"
	DeployNetwork         StepName = "Reconciling the Network"
	DeploySystems         StepName = "Reconciling the OperatingSystemConfigs"
	DeployWorker          StepName = "Reconciling the Worker"
	DeployLateExtensions  StepName = "Reconciling the Extensions after the Worker"
	PruneExtensions       StepName = "Deleting unwanted Extensions"
	PrunePools            StepName = "Deleting unwanted OperatingSystemConfigs and ContainerRuntimes"

	DeleteNetwork        StepName = "Deleting the Network"
	DeleteRuntimes       StepName = "Deleting the ContainerRuntimes"
	DeleteWorker         StepName = "Deleting the Worker"
	DeleteSystems        StepName = "Deleting the OperatingSystemConfigs"
	DeleteExtensions     StepName = "Deleting the Extensions"
	DeleteProvider       StepName = "Deleting the ControlPlane"
	DeleteInfrastructure StepName = "Deleting the Infrastructure"
	DeleteLateExtensions StepName = "Deleting the Extensions after kube-apiserver"
	DeleteExternalRecord StepName = "Deleting the external DNSRecord"
	DeleteDNSRecords     StepName = "Deleting the DNSRecords"
	DeleteEverything     StepName = "Deleting all extension objects by force"
)

// AwaitStep returns the ID of the step that waits for the component, such as AwaitEtcd.
func (c Component) AwaitStep() StepName { return StepName("Waiting for " + c) }
