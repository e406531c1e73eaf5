// Package extension holds the values of Gardener's extension contract: the kinds
// of object that third parties' controllers serve on a Seed, their
// registrations and installations (extension.go), and which extension serves a
// type and whether it is ready (catalog.go). Package installation has the rules
// for installing extensions and for the condition Required.
package extension

import (
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Kind is a kind of extension object.
type Kind string

// The kinds that the rules name.
const (
	BackupBucket          Kind = "BackupBucket"
	BackupEntry           Kind = "BackupEntry"
	ContainerRuntime      Kind = "ContainerRuntime"
	ControlPlane          Kind = "ControlPlane"
	DNSRecord             Kind = "DNSRecord"
	Extension             Kind = "Extension"
	Infrastructure        Kind = "Infrastructure"
	Network               Kind = "Network"
	OperatingSystemConfig Kind = "OperatingSystemConfig"
	Worker                Kind = "Worker"
	// DNSProvider is of the group dns.gardener.cloud, which most Seeds do not serve.
	DNSProvider Kind = "DNSProvider"
)

// ShootKinds returns the kinds of which a Shoot's operations make objects.
func ShootKinds() []Kind {
	return []Kind{
		ContainerRuntime, ControlPlane, DNSRecord, Extension, Infrastructure, Network, OperatingSystemConfig, Worker,
	}
}

// ProviderKinds returns the kinds that Espalier's own provider answers.
func ProviderKinds() []Kind {
	return []Kind{ControlPlane, Infrastructure, Network, OperatingSystemConfig, Worker}
}

// Kinds returns every kind that an extension can be registered for.
func Kinds() []Kind {
	return append(ShootKinds(), BackupBucket, BackupEntry, "Bastion", "SelfHostedShootExposure", DNSProvider)
}

// Resource is a kind with one value of spec.type. Types are case-sensitive.
type Resource struct {
	Kind Kind
	Type string
}

// String returns "Kind/type".
func (r Resource) String() string { return string(r.Kind) + "/" + r.Type }

// CountsOnSeed reports whether objects of a spec.class need the Seed's extension.
func CountsOnSeed(class string) bool { return class == "" || class == "shoot" || class == "seed" }

// Usage says whether a Seed holds objects of a Resource.
type Usage int

// The zero Usage is NotYetKnown, so that a missing answer is never taken for "unused".
const (
	NotYetKnown Usage = iota
	Unused
	InUse
)

// Policy says when an extension is installed although no Shoot needs it.
type Policy string

// The policies. Any other means only on demand.
const (
	Always               Policy = "Always"
	AlwaysExceptNoShoots Policy = "AlwaysExceptNoShoots"
)

// Moment is a place in a Shoot's flow.
type Moment string

// The moments at which an Extension object can be reconciled or, for the first two, deleted.
const (
	BeforeAPIServer Moment = "BeforeKubeAPIServer"
	AfterAPIServer  Moment = "AfterKubeAPIServer"
	AfterWorker     Moment = "AfterWorker"
)

// Traits are what a registration says about one resource. All but Secondary
// are for the kind Extension. The zero value has the defaults.
type Traits struct {
	// Secondary extensions only assist the one that answers the objects.
	Secondary bool
	// ForShoots and ForSeeds enable it wherever it is not disabled.
	ForShoots, ForSeeds bool
	Workerless          bool
	Timeout             time.Duration
	Reconcile, Delete   Moment
}

// Registration says which resources an extension serves.
type Registration struct {
	object.Meta
	Resources []Resource
	Traits    map[Resource]Traits
	// Deployment names its ControllerDeployment. Without one, it is run by hand.
	Deployment string
	Policy     Policy
}

// Serves reports whether the extension is registered for any of the resources.
func (r Registration) Serves(resources ...Resource) bool {
	return slices.ContainsFunc(r.Resources, func(own Resource) bool { return slices.Contains(resources, own) })
}

// The conditions of an installation.
const (
	Required    object.ConditionType = "Required"
	Valid       object.ConditionType = "Valid"
	Installed   object.ConditionType = "Installed"
	Healthy     object.ConditionType = "Healthy"
	Progressing object.ConditionType = "Progressing"
)

// Installation puts a registered extension on one Seed.
type Installation struct {
	object.Meta
	Seed         seed.Name
	Registration string
	Conditions   []object.Condition
}

// Condition returns the condition of a type, or an absent one.
func (i Installation) Condition(t object.ConditionType) object.Condition {
	return object.Find(i.Conditions, t)
}

// Namespace returns the extension's own namespace on the Seed.
func (i Installation) Namespace() string { return "extension-" + i.Key.Name }
