package pods

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheLossOfOneVolumeIsDamageUnlessTwoOthersHaveTheData(t *testing.T) {
	with := func(annotation string) corev1.PersistentVolumeClaim {
		meta := metav1.ObjectMeta{UID: "1", Annotations: map[string]string{annotation: "true"}}
		return corev1.PersistentVolumeClaim{ObjectMeta: meta}
	}
	check := func(claims ...corev1.PersistentVolumeClaim) error {
		s := &state{namespace: "demo"}
		copy(s.claims[:], claims)
		return s.checkVolumes()
	}
	var lost corev1.PersistentVolumeClaim
	voter, learner := with(quorumAnnotation), with(joiningAnnotation)

	assert.NoError(t, check(with(servedAnnotation)))
	assert.NoError(t, check(lost, voter, voter))
	assert.ErrorContains(t, check(lost, learner, learner), "demo/main-etcd-etcd-main-0, is missing")
	assert.ErrorContains(t, check(voter, lost, lost), "etcd needs two of its three volumes")
}

func TestOnlyAMemberThatIsJoiningIsToldOfItsPeers(t *testing.T) {
	s := &state{namespace: "demo", record: record{Tolerance: "node"}}
	s.claims[0].UID, s.claims[1].UID = "0", "1"
	s.claims[1].Annotations = map[string]string{joiningAnnotation: "true"}

	lists := s.initialClusters().Data

	assert.Equal(t, "etcd-main-0=https://etcd-main-0-peer.demo.svc:2380", lists["etcd-main-0"])
	assert.Regexp(t, `^etcd-main-0=\S+,etcd-main-1=\S+,etcd-main-2=\S+$`, lists["etcd-main-1"])
}
