package shoot

import "github.com/espalier-project/espalier/domain/object"

// Component is one program of a control plane.
type Component string

// The components of a control plane, each of which needs the one before.
const (
	Etcd              Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
)

// ControlPlaneID says whose control plane is meant. The UID keeps a new Shoot
// from inheriting the cluster of an earlier one with the same name.
type ControlPlaneID struct {
	Name  TechnicalID
	Shoot object.Key
	UID   object.UID
}

// ControlPlaneSpec is the control plane that a Shoot wants.
type ControlPlaneSpec struct {
	ID                ControlPlaneID
	KubernetesVersion string
}

// ControlPlane is a control plane as observed. The zero value is an absent one.
type ControlPlane struct {
	Exists     bool
	Components map[Component]Health
	Access     Access
}

// Health is the state of one component.
type Health struct {
	Ready bool
	// Problem is what last kept it from being ready, if that is known.
	Problem string
}

// Access is what it takes to reach a Shoot's API server and to let others in.
// Certificates and keys are PEM.
type Access struct {
	URL string
	// ClusterCA has signed the API server's certificate.
	ClusterCA string
	// ClientCA and ClientCAKey sign the certificates that it accepts.
	ClientCA    string
	ClientCAKey string
}

// ControlPlaneID returns the identity of the Shoot's control plane. It is
// complete once an operation has started.
func (s Shoot) ControlPlaneID() ControlPlaneID {
	return ControlPlaneID{Name: s.Status.TechnicalID, Shoot: s.Key, UID: s.UID}
}

// ControlPlaneSpec returns the control plane that the Shoot wants, or the
// reason why Espalier cannot provide what it asks for.
func (s Shoot) ControlPlaneSpec() (ControlPlaneSpec, error) {
	switch {
	case s.HasWorkers:
		return ControlPlaneSpec{}, Misconfigured("Espalier runs only workerless Shoots: create one without spec.provider.workers")
	case s.Hibernated:
		return ControlPlaneSpec{}, Misconfigured("Espalier cannot hibernate a Shoot: unset spec.hibernation.enabled")
	}
	return ControlPlaneSpec{ID: s.ControlPlaneID(), KubernetesVersion: s.KubernetesVersion}, nil
}
