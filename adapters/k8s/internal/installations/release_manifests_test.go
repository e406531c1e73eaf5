package installations

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/domain/extension"
)

func TestEveryContainerLearnsItsSeedAndTheWayToTheGarden(t *testing.T) {
	stale := corev1.EnvVar{Name: "SEED_NAME", Value: "from-the-chart"}
	pod := &corev1.PodSpec{
		InitContainers: []corev1.Container{{}},
		Containers:     []corev1.Container{{Env: []corev1.EnvVar{stale}}},
	}

	injectEnvironment(pod, extension.Installation{Seed: "local"}, true)

	want := []corev1.EnvVar{
		{Name: "SEED_NAME", Value: "local"},
		{Name: "GARDEN_KUBECONFIG", Value: "/var/run/secrets/gardener.cloud/garden/generic-kubeconfig/kubeconfig"},
	}
	assert.Equal(t, want, pod.InitContainers[0].Env)
	assert.Equal(t, want, pod.Containers[0].Env)
	assert.Equal(t, []corev1.Volume{gardenVolume()}, pod.Volumes)
}

func TestAChartThatHasItsOwnWayToTheGardenKeepsIt(t *testing.T) {
	own := corev1.EnvVar{Name: "GARDEN_KUBECONFIG", Value: "/own"}
	pod := &corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{own}}}}

	injectEnvironment(pod, extension.Installation{Seed: "local"}, true)

	assert.Equal(t, []corev1.EnvVar{own, {Name: "SEED_NAME", Value: "local"}}, pod.Containers[0].Env)
	assert.Empty(t, pod.Volumes)
}
