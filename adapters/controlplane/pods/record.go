package pods

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/domain/shoot"
)

// These names are a stored format. The ConfigMap of stateName has the record and the settings
// that last served, and the Secret has the files.
const (
	stateName   = "control-plane"
	recordKey   = "controlplane.json"
	servedKey   = "served-with.json"
	claimName   = "main-etcd-etcd-main-0"
	etcdService = "etcd-main-client"

	// componentLabel is on every object of a control plane, and keeps all others out of the cache.
	componentLabel = "espalier.dev/control-plane"
	// ownerAnnotation has the UID of the Shoot whose keys or data an object holds.
	ownerAnnotation = "espalier.dev/shoot-uid"
	// servedAnnotation has the version as which kube-apiserver was last ready with a volume's data.
	servedAnnotation = "espalier.dev/served-as"
	// initialisedAnnotation is on a volume once etcd has been ready with it.
	initialisedAnnotation = "espalier.dev/initialised"
	// recordAnnotation has the digest of the record that an object was made from.
	recordAnnotation = "espalier.dev/record"
	// digestAnnotation sums up the fields that we set on an object or, on a pod, its files.
	digestAnnotation = "espalier.dev/digest"
)

const (
	formatVersion = 1
	httpsPort     = 443
)

var listenPorts = map[shoot.Component]int{shoot.Etcd: 2379, shoot.APIServer: 6443, shoot.ControllerManager: 10257}

// record is all that a control plane's objects are made from. It is a stored format.
type record struct {
	Format int `json:"format"`
	order.Order
	Images  map[shoot.Component]string `json:"images"`
	Service Service                    `json:"service,omitzero"`
	Names   []string                   `json:"names,omitempty"`
	// Removing is set by a confirmed deletion, and by nothing else.
	Removing bool `json:"removing,omitempty"`
}

func (r record) digest() string { return digest.Of(r) }

// state is what a control plane keeps in its namespace. An object that is absent has no UID.
type state struct {
	namespace string
	record    record
	stored    corev1.ConfigMap
	files     corev1.Secret
	claim     corev1.PersistentVolumeClaim
	service   corev1.Service
}

func read(ctx context.Context, from client.Reader, namespace string) (*state, error) {
	s := &state{namespace: namespace}
	for o, name := range map[client.Object]string{&s.stored: stateName, &s.files: stateName, &s.claim: claimName, &s.service: string(shoot.APIServer)} {
		if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, o); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	if !s.exists() {
		return s, nil
	}
	if err := json.Unmarshal([]byte(s.stored.Data[recordKey]), &s.record); err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s is damaged; delete it and reconcile the Shoot: %w", namespace, stateName, err)
	}
	if s.record.Format > formatVersion {
		return nil, fmt.Errorf("ConfigMap %s/%s has format %d, but this Espalier reads only up to %d; use a newer one", namespace, stateName, s.record.Format, formatVersion)
	}
	return s, nil
}

func (s *state) exists() bool { return s.stored.UID != "" }

// hasData also goes by the mark that earlier releases have left.
func (s *state) hasData() bool {
	return s.claim.Annotations[initialisedAnnotation] != "" || s.claim.Annotations[servedAnnotation] != ""
}

func (s *state) belongsTo(id shoot.ControlPlaneID) bool {
	return s.exists() && s.record.Owner.UID == id.UID
}

func (s *state) meta(name string, component shoot.Component) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{componentLabel: string(component)}}
}

// store writes the record, unless it is the stored one. It fails if another has come between.
func (s *state) store(ctx context.Context, c client.Client, r record) error {
	if s.exists() && r.digest() == s.record.digest() {
		return nil
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if s.stored.Data[servedKey] == "" && s.served() != nil { // The record is about to stop standing in for them.
		if err := s.setServed(); err != nil {
			return err
		}
	}
	s.stored.Data = labels.Merge(s.stored.Data, labels.Set{recordKey: string(text)})
	if s.exists() {
		return c.Update(ctx, &s.stored)
	}
	s.stored.ObjectMeta = s.meta(stateName, shoot.APIServer)
	return c.Create(ctx, &s.stored)
}

// served returns the settings with which all components were last ready, or nil. Earlier releases
// did not store them, so the record's own are the best that is known of a cluster from then.
func (s *state) served() *order.Served {
	var served *order.Served
	if json.Unmarshal([]byte(s.stored.Data[servedKey]), &served) == nil {
		return served
	}
	if s.exists() && s.claim.Annotations[servedAnnotation] != "" {
		return s.record.Served()
	}
	return nil
}

func (s *state) setServed() error {
	text, err := json.Marshal(s.record.Served())
	s.stored.Data[servedKey] = string(text)
	return err
}

// noteServed stores that all components are ready with the record's settings, unless that is known.
func (s *state) noteServed(ctx context.Context, c client.Client) error {
	before := s.stored.Data[servedKey]
	if err := s.setServed(); err != nil || s.stored.Data[servedKey] == before {
		return err
	}
	return c.Update(ctx, &s.stored)
}

func (s *state) plane() blueprint.Plane {
	plane := s.record.Plane(s.namespace)
	plane.Ports, plane.Pods = listenPorts, &blueprint.Network{Names: s.record.Names, Services: map[shoot.Component]string{
		shoot.Etcd:      hostPort(s.inCluster(etcdService), listenPorts[shoot.Etcd]),
		shoot.APIServer: hostPort(s.inCluster(string(shoot.APIServer)), httpsPort),
	}}
	plane.Pods.HasData = s.hasData()
	if host, _ := s.address(); host != "" {
		plane.Pods.Names = append([]string{host}, s.record.Names...)
	}
	return plane
}

// inCluster leaves the cluster's domain to each pod's search path.
func (s *state) inCluster(service string) string { return service + "." + s.namespace + ".svc" }

// address is where users reach the API server. It has no host until the Service has its address.
func (s *state) address() (host string, port int) {
	switch spec, balancers := s.service.Spec, s.service.Status.LoadBalancer.Ingress; {
	case spec.Type != s.record.Service.kind():
	case spec.Type == corev1.ServiceTypeClusterIP:
		return s.inCluster(s.service.Name), httpsPort
	case spec.Type == corev1.ServiceTypeNodePort && len(spec.Ports) > 0:
		return s.record.Service.NodeAddress, int(spec.Ports[0].NodePort)
	case len(balancers) > 0:
		return cmp.Or(balancers[0].Hostname, balancers[0].IP), httpsPort
	}
	return "", 0
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
