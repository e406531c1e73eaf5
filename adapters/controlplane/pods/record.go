package pods

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/internal/planelogs"
	"github.com/espalier-project/espalier/domain/quorum"
	"github.com/espalier-project/espalier/domain/shoot"
)

// These names are a stored format. The ConfigMap of stateName has the record and the settings
// that last served, and the Secret has the files.
const (
	stateName = "control-plane"
	recordKey = "controlplane.json"
	servedKey = "served-with.json"

	// componentLabel is on every object of a control plane, and keeps all others out of the cache.
	componentLabel = planelogs.ComponentLabel
	// ownerAnnotation has the UID of the Shoot whose keys or data an object holds.
	ownerAnnotation = "espalier.dev/shoot-uid"
	// servedAnnotation has the version as which kube-apiserver was last ready with a volume's data.
	servedAnnotation = "espalier.dev/served-as"
	// restoredAnnotation has the version that served the data which a restore has put on a volume.
	restoredAnnotation = "espalier.dev/restored-from"
	// copyAnnotation repeats the record's Copy, if a restore has made it, for a record that is made anew.
	copyAnnotation = "espalier.dev/copy"
	// initialisedAnnotation is on a volume once etcd has been ready with it.
	initialisedAnnotation = "espalier.dev/initialised"
	// joiningAnnotation is on the volume of a new member until that votes. quorumAnnotation is on each volume once
	// a second member has voted.
	joiningAnnotation = "espalier.dev/joining"
	quorumAnnotation  = "espalier.dev/quorum-of-three"
	// templateAnnotation sums up the pod template of a member of a highly available etcd.
	templateAnnotation = "espalier.dev/template"
	// recordAnnotation has the digest of the record that an object was made from.
	recordAnnotation = "espalier.dev/record"
	// digestAnnotation sums up the fields that we set on an object or, on a pod, its files.
	digestAnnotation = "espalier.dev/digest"
)

// Only a highly available control plane gets format 2. Releases that know one member would damage it, and refuse it.
const (
	plainFormat      = 1
	replicatedFormat = 2
)

// record is all that a control plane's objects are made from. It is a stored format.
type record struct {
	Format int `json:"format"`
	desired.Spec
	Images      map[shoot.Component]string `json:"images"`
	Service     Service                    `json:"service,omitzero"`
	Names       []string                   `json:"names,omitempty"`
	Tolerance   shoot.FailureTolerance     `json:"tolerance,omitempty"`
	PullSecrets []string                   `json:"pullSecrets,omitempty"`
	// Removing is set by a confirmed deletion, and by nothing else.
	Removing bool `json:"removing,omitempty"`
	// Replacing is set while a restore changes the keys and the volumes, which may then not fit each other.
	Replacing bool `json:"replacing,omitempty"`
}

func (r record) digest() string { return digest.Of(r) }

// imageOf returns a component's image. The record lacks it if an earlier release, which did not have that component,
// wrote it. The vector then stands in, until the Shoot's next operation stores a complete record.
func (r record) imageOf(name shoot.Component, vector ImageVector) (string, error) {
	if image, ok := r.Images[name]; ok {
		return image, nil
	}
	images, err := vector.images(r.Spec)
	return images[name], err
}

// state is what a control plane keeps in its namespace. An object that is absent has no UID.
type state struct {
	namespace string
	record    record
	// configMap holds the record, and secret the keys, certificates and configuration files.
	configMap corev1.ConfigMap
	secret    corev1.Secret
	// claims are those of etcd's members, and service is the API server's.
	claims  [quorum.Size]corev1.PersistentVolumeClaim
	service corev1.Service
}

func read(ctx context.Context, from client.Reader, namespace string) (*state, error) {
	s := &state{namespace: namespace}
	names := map[client.Object]string{
		&s.configMap: stateName,
		&s.secret:    stateName,
		&s.service:   components.APIService,
	}
	for m := range member(quorum.Size) {
		names[&s.claims[m]] = m.claimName()
	}
	for o, name := range names {
		if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, o); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	if !s.exists() {
		return s, s.readCopyOfVolumes()
	}
	if err := json.Unmarshal([]byte(s.configMap.Data[recordKey]), &s.record); err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s is damaged; delete it and reconcile the Shoot: %w",
			namespace, stateName, err)
	}
	if s.record.Format > replicatedFormat {
		return nil, fmt.Errorf("ConfigMap %s/%s has format %d, but this Espalier reads only up to %d; use a newer one",
			namespace, stateName, s.record.Format, replicatedFormat)
	}
	return s, nil
}

func (s *state) exists() bool { return s.configMap.UID != "" }

// isReplicated is true for a highly available control plane.
func (s *state) isReplicated() bool { return s.record.Tolerance != "" }

func (s *state) belongsTo(id shoot.ControlPlaneID) bool {
	return s.exists() && s.record.Owner.UID == id.UID
}

func (s *state) meta(name string, component shoot.Component) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: s.namespace,
		Name:      name,
		Labels:    map[string]string{componentLabel: string(component)},
	}
}

// store writes the record, unless it is the stored one. It fails if the ConfigMap has changed since it was read.
func (s *state) store(ctx context.Context, c client.Client, r record) error {
	if s.exists() && r.digest() == s.record.digest() {
		return nil
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	// Without servedKey, the old record is the only trace of the settings that have served. Keep them before it changes.
	if s.configMap.Data[servedKey] == "" && s.served() != nil {
		if err := s.setServed(); err != nil {
			return err
		}
	}
	s.configMap.Data = labels.Merge(s.configMap.Data, labels.Set{recordKey: string(text)})
	if s.exists() {
		return c.Update(ctx, &s.configMap)
	}
	s.configMap.ObjectMeta = s.meta(stateName, shoot.APIServer)
	return c.Create(ctx, &s.configMap)
}

// served returns the settings with which all components were last ready, or nil. Earlier releases
// did not store them, so for a cluster from then it assumes that the record's settings have served.
func (s *state) served() *desired.Served {
	var served *desired.Served
	if json.Unmarshal([]byte(s.configMap.Data[servedKey]), &served) == nil {
		return served
	}
	if s.exists() && s.dataAnnotation(servedAnnotation) != "" {
		return s.record.Served()
	}
	return nil
}

func (s *state) setServed() error {
	text, err := json.Marshal(s.record.Served())
	s.configMap.Data[servedKey] = string(text)
	return err
}

// recordServed stores that all components are ready with the record's settings, unless that is stored already.
func (s *state) recordServed(ctx context.Context, c client.Client) error {
	before := s.configMap.Data[servedKey]
	if err := s.setServed(); err != nil || s.configMap.Data[servedKey] == before {
		return err
	}
	return c.Update(ctx, &s.configMap)
}

func (s *state) plane() components.Plane {
	plane := s.record.Plane(s.namespace)
	plane.Ports = map[shoot.Component]int{}
	plane.Pods = &components.InPods{Services: map[shoot.Component]string{}, Names: s.record.Names, HasData: s.hasData()}
	for _, c := range plane.Components() {
		plane.Ports[c.Name] = c.Pod.Port
		maps.Copy(plane.Ports, c.OtherPorts)
		if c.Pod.Service != "" {
			plane.Pods.Services[c.Name] = hostPort(s.inCluster(c.Pod.Service), s.servicePortOf(c))
		}
	}
	if host, port := s.address(); host != "" {
		plane.Pods.Names = append([]string{host}, s.record.Names...)
		plane.Pods.Address, plane.Pods.ClusterIP = hostPort(host, port), s.service.Spec.ClusterIP
	}
	if s.isReplicated() {
		plane.Pods.Replicated = true
		for _, m := range s.members() {
			plane.Pods.Members = append(plane.Pods.Members, components.Member{
				Name: m.name(), ClientHost: s.inCluster(m.name()), PeerHost: s.inCluster(m.peerService()),
			})
		}
	}
	return plane
}

func (s *state) servicePortOf(c components.Component) int {
	if c.ServesAPI {
		return s.record.Service.port()
	}
	return c.Pod.ServicePort
}

// inCluster returns a Service's DNS name. It omits the cluster's domain, which each pod's search path supplies.
func (s *state) inCluster(service string) string { return service + "." + s.namespace + ".svc" }

// address is where users reach the API server. It has no host until the Service has its address.
func (s *state) address() (host string, port int) {
	spec := s.service.Spec
	balancers := s.service.Status.LoadBalancer.Ingress
	switch {
	case spec.Type != s.record.Service.kind(): // The Service is absent, or its type is about to change.
	case spec.Type == corev1.ServiceTypeClusterIP:
		return s.inCluster(s.service.Name), s.record.Service.port()
	case spec.Type == corev1.ServiceTypeNodePort && len(spec.Ports) > 0:
		return s.record.Service.NodeAddress, int(spec.Ports[0].NodePort)
	case len(balancers) > 0:
		return cmp.Or(balancers[0].Hostname, balancers[0].IP), s.record.Service.port()
	}
	return "", 0
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
