package pods

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestAnElectedControllerStartsOnlyAfterTheUnelectedOneHasEnded(t *testing.T) {
	s := sampleState(t, Service{}, shoot.NodeSupport{})
	controllers := replica{Component: s.plane().Components()[2]}
	unelected := s.podTemplate(controllers, "image")
	s.record.Tolerance = shoot.NodeFailure
	elected := s.podTemplate(controllers, "image")
	strategy := func(template, pod corev1.PodTemplateSpec) appsv1.DeploymentStrategyType {
		return s.strategyOf(controllers.Component, workload{template: template, pods: []corev1.Pod{{Spec: pod.Spec}}}).Type
	}

	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, strategy(unelected, unelected))
	assert.Equal(t, appsv1.RecreateDeploymentStrategyType, strategy(elected, unelected))
	assert.Equal(t, appsv1.RollingUpdateDeploymentStrategyType, strategy(elected, elected))
}
