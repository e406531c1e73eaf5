package pods

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/quorum"
	"github.com/espalier-project/espalier/domain/shoot"
)

const initialClustersName = "etcd-main-peers"

// clientService leads to one member while that is ready. A learner is not, and would end its clients' watches.
func (s *state) clientService(c components.Component, m member) *corev1.Service {
	service := s.serviceOf(c)
	service.Name = m.name()
	service.Spec.Selector = map[string]string{appsv1.StatefulSetPodNameLabel: m.podName()}
	return service
}

// peerService leads to one member, ready or not, because members must find each other to become ready.
func (s *state) peerService(c components.Component, m member) *corev1.Service {
	service := s.clientService(c, m)
	service.Name = m.peerService()
	service.Spec.PublishNotReadyAddresses = true
	service.Spec.Ports[0].Port = components.EtcdPeerPort
	service.Spec.Ports[0].TargetPort = intstr.FromInt(components.EtcdPeerPort)
	return service
}

// initialClusters has, for each member, the peers that it asks if it starts without data. Only a member that is
// joining gets any. One that has lost its data would otherwise rejoin as itself, and vote with an empty log.
func (s *state) initialClusters() *corev1.ConfigMap {
	lists := &corev1.ConfigMap{ObjectMeta: s.meta(initialClustersName, shoot.Etcd), Data: map[string]string{}}
	all := s.plane().EtcdPeers()
	for _, m := range s.members() {
		lists.Data[m.name()] = etcd.InitialCluster(all[m : m+1])
		if s.volumeOf(m) == quorum.Joining {
			lists.Data[m.name()] = etcd.InitialCluster(all)
		}
	}
	return lists
}

// initialClusterVariable is read anew by the kubelet at each start of the container.
func (m member) initialClusterVariable() corev1.EnvVar {
	from := &corev1.ConfigMapKeySelector{Key: m.name()}
	from.Name = initialClustersName
	return corev1.EnvVar{Name: "ETCD_INITIAL_CLUSTER", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: from}}
}
