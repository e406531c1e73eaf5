package sandbox

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// firstStartMark is the first object that a garden gets, and goes once a start has applied its manifest. So a first
// start that failed is still the first when it is repeated, and a garden that an earlier release made is past it.
func firstStartMark() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "espalier-first-start"},
	}
}

// noteFirstStart must run before anything is installed.
func (s *Sandbox) noteFirstStart(ctx context.Context) error {
	port, err := s.registeredPort(ctx)
	if err != nil {
		return err
	}
	// An admin may have deleted the APIService or the cluster's identity, so only a garden that lacks both is new.
	hasIdentity, err := s.exists(ctx, clusterIdentity())
	if err != nil {
		return err
	}
	if port == 0 && !hasIdentity {
		s.empty, s.firstStart = true, true
		return s.createIfMissing(ctx, firstStartMark())
	}
	s.firstStart, err = s.exists(ctx, firstStartMark())
	return err
}

func (s *Sandbox) endFirstStart(ctx context.Context) error {
	return client.IgnoreNotFound(s.admin.Delete(ctx, firstStartMark()))
}
