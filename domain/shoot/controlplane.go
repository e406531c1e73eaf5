package shoot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Component is one program of a control plane.
type Component string

// The components of a control plane. adapters/controlplane/internal/components describes each, and how to add one.
const (
	Etcd              Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	Tunnel            Component = "konnectivity-server"
)

// Components returns those that every control plane has, each after those that it needs. NodeSupport adds others.
func Components() []Component { return []Component{Etcd, APIServer, ControllerManager} }

// AllComponents returns every component that a control plane can have, each after those that it needs.
func AllComponents() []Component { return NodeSupport{Enabled: true, Tunnel: true}.Components() }

// KubeletClients is the group of the certificate with which an API server calls kubelets.
const KubeletClients = "espalier.dev:kubelet-clients"

// DefaultServiceRange is the range of Service addresses of a Shoot that chooses none.
const DefaultServiceRange = "10.96.0.0/16"

// FirstIssuer is the issuer of ServiceAccount tokens in all Shoots of the first release. Every cluster accepts it.
const FirstIssuer = "https://kubernetes.default.svc"

// InternalDomain has names that only tell clusters apart. ICANN has reserved ".internal", so nobody can register them.
const InternalDomain = "espalier.internal"

// ControlPlaneID says whose control plane is meant. The UID keeps a new Shoot
// from inheriting the cluster of an earlier one with the same name.
type ControlPlaneID struct {
	Name  TechnicalID
	Shoot object.Key
	UID   object.UID
	Seed  seed.Name
}

// ControlPlaneSpec is the control plane that a Shoot wants.
type ControlPlaneSpec struct {
	ID                ControlPlaneID
	KubernetesVersion string
	Settings          Settings
	// Nodes may be ignored by a host, which then does not report the components that it adds.
	Nodes NodeSupport
	// Tolerance is ignored by a host that cannot replicate. A control plane that has one keeps it.
	Tolerance FailureTolerance
	// Names are the API server's DNS names.
	Names []string
	// Issuer is that of its ServiceAccount tokens unless the Settings have one. Empty stands for FirstIssuer.
	Issuer string
	// Hibernated control planes keep their data and run nothing.
	Hibernated bool
	// KeepEtcd lets a hibernated control plane run etcd alone, so that its data can be saved while nothing writes.
	KeepEtcd bool
	// Established is true if the control plane has been created before. Its
	// absence is then an error, and no reason to start an empty cluster.
	Established bool
}

// Settings are what a Shoot chooses about its components. All of it is user input, and must be checked.
type Settings struct {
	APIServerGates         map[string]bool
	ControllerManagerGates map[string]bool
	RuntimeConfig          map[string]bool
	AdmissionPlugins       []AdmissionPlugin
	// ServiceRange is a CIDR, or empty for the default. Only a cluster's first one counts.
	ServiceRange string
	// Authentication is the text of an AuthenticationConfiguration, and AuditPolicy that of a Policy. Both may be empty.
	Authentication, AuditPolicy string
	ServiceAccounts             ServiceAccounts
}

// ServiceAccounts is a Shoot's serviceAccountConfig. The zero value has Kubernetes' defaults.
type ServiceAccounts struct {
	Issuer          string
	AcceptedIssuers []string
	// NoExtension keeps the tokens of pods from being valid for longer than was asked for.
	NoExtension   bool
	MaxExpiration time.Duration
}

// AdmissionPlugin switches one of kube-apiserver's plugins on or off.
type AdmissionPlugin struct {
	Name     string
	Disabled bool
	// Config is JSON, or empty.
	Config string
}

// ErrNoRoom marks a control plane that may not start because too many run.
var ErrNoRoom = errors.New("the Seed has no room")

// ControlPlane is a control plane as observed. The zero value is an absent one.
type ControlPlane struct {
	Exists bool
	// Running is true from when it is told to run until its last process has ended.
	Running bool
	// NoRoom is set for a control plane that does not run, if the Seed has no room to start it. It says why.
	NoRoom string
	// HalfRestored is true if its Damage is only that a restore has begun to replace its data.
	HalfRestored bool
	// KubernetesVersion trails the spec's while an upgrade passes through the minors in between.
	KubernetesVersion string
	// Components has an entry for each optional component that the host runs, ready or not.
	Components map[Component]Readiness
	Access     Access
	Expiry     Expiry
	// Failures says how often in a row each component has failed to start with the present settings.
	Failures map[Component]int
	// HasServed is true once its API server has been ready, so that etcd may hold users' data. A deletion saves
	// a stopped control plane only then.
	HasServed bool
	// LastServed are the settings with which all components were last ready. It is nil if the control plane has never
	// been ready, if its version has since come to refuse those settings, or if they are not known.
	LastServed *Settings
	// Damage names the keys or data that are missing or damaged, and the cure. It may be set
	// while Exists is false, if too little is left to tell whose control plane it was.
	Damage string
	// EtcdMaintenanceFailure says why the last check whether etcd needs defragmenting has failed, if it has.
	EtcdMaintenanceFailure string
	// CanReplicate is true if the host acts on a spec's Tolerance.
	CanReplicate bool
	// Quiesced is true once a spec with KeepEtcd has stopped every other component.
	Quiesced bool
	// Seed is the one that has last ensured it, if the host knows. Copy tells its data from those before a restore.
	Seed seed.Name
	Copy backup.Copy
}

// Has reports whether the component is part of the control plane.
func (p ControlPlane) Has(component Component) bool {
	_, reported := p.Components[component]
	return reported || slices.Contains(Components(), component)
}

// Parts returns the control plane's components, each after those that it needs.
func (p ControlPlane) Parts() []Component {
	return slices.DeleteFunc(AllComponents(), func(c Component) bool { return !p.Has(c) })
}

// Expiry is when a control plane's CAs and its API server's certificate end. Zero means unknown.
type Expiry struct{ CAs, Server time.Time }

// Readiness is the state of one component.
type Readiness struct {
	Ready bool
	// Problem is what last kept it from being ready, if that is known.
	Problem string
	// Degraded is set for a component that is ready with fewer replicas than it should have. It says why.
	Degraded string
}

// Access is what it takes to reach a Shoot's API server and to let others in.
// Certificates and keys are PEM.
type Access struct {
	// URL is empty until the control plane has been given an address.
	URL string
	// SharedURL is where users on other machines reach it, if URL is on the loopback of a shared garden.
	SharedURL string
	// Issuer is the issuer of its ServiceAccount tokens.
	Issuer string
	// NewTokenKey is the ID, as a token's header has it, of the key that signs while older ones are still accepted.
	NewTokenKey string
	// ClusterCA has signed the API server's certificate. During a rotation, it and ClientCA have two certificates.
	ClusterCA string
	// ClientCAKey, which belongs to the first certificate of ClientCA, signs the certificates that it accepts.
	ClientCA    string
	ClientCAKey string
	// Tunnel is the zero value unless the control plane has one.
	Tunnel TunnelAccess
}

// TunnelAccess is what the tunnel's agent needs to reach its server, whose certificate the ClusterCA has signed.
type TunnelAccess struct {
	// Address is a host and a port.
	Address   string
	Cert, Key string
}

// ControlPlaneID returns the identity of the Shoot's control plane. It is
// complete once an operation has started.
func (s Shoot) ControlPlaneID() ControlPlaneID {
	return ControlPlaneID{Name: s.Status.TechnicalID, Shoot: s.Key, UID: s.UID, Seed: s.Seed}
}

// ControlPlaneSpec returns the control plane that the Shoot wants, awake or not.
func (f Facts) ControlPlaneSpec(hibernated bool) ControlPlaneSpec {
	s := f.Shoot
	return ControlPlaneSpec{
		ID:                s.ControlPlaneID(),
		KubernetesVersion: s.KubernetesVersion,
		Settings:          s.Settings,
		Nodes:             f.nodeSupport(),
		Tolerance:         s.Availability.inEffect(),
		Names:             s.hosts(f.Seed.DNS),
		Issuer:            s.defaultIssuer(),
		Hibernated:        hibernated,
		Established:       s.nextType() != Create || s.hadControlPlane(),
	}
}

// defaultIssuer leaves a cluster of the first release its issuer, which other systems may have been told to trust.
// The name has no UID, so that tokens stay valid when a deleted Shoot is restored.
func (s Shoot) defaultIssuer() string {
	isChosen := s.Settings.ServiceAccounts.Issuer == FirstIssuer
	if s.hadControlPlane() && cmp.Or(s.Status.Issuer, FirstIssuer) == FirstIssuer && !isChosen {
		return ""
	}
	return fmt.Sprintf("https://%s.%s", s.Status.TechnicalID, InternalDomain)
}

// hadControlPlane reads the Shoot's status, which survives the loss of the control plane. It asks for the address,
// because users can work in a cluster from then on, long before its creation succeeds.
func (s Shoot) hadControlPlane() bool { return s.Status.URL != "" }
