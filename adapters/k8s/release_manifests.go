package k8s

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
)

// adapt returns a chart's objects as YAML documents that fit into one Secret.
func (r releases) adapt(i extension.Installation, rendering installation.Rendering) ([]byte, error) {
	var all []byte
	for _, name := range slices.Sorted(maps.Keys(rendering.Files)) {
		objects, err := install.Parse(strings.NewReader(rendering.Files[name]))
		for n := 0; err == nil && n < len(objects); n++ {
			var text []byte
			text, err = r.adaptOne(objects[n], i, rendering.NeedsGarden)
			all = append(all, text...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(all) > corev1.MaxSecretSize {
		return nil, fmt.Errorf("the chart renders to %d bytes, and the limit is %d", len(all), corev1.MaxSecretSize)
	}
	return all, nil
}

func (r releases) adaptOne(o *unstructured.Unstructured, i extension.Installation, needsGarden bool) ([]byte, error) {
	if o.GetName() == "" {
		return nil, errors.New("an object has no metadata.name")
	}
	if strings.Contains(o.GetAnnotations()["helm.sh/hook"], "test") {
		return nil, nil
	}
	// A kind that the Seed does not know yet comes from the chart's own CRDs; a namespace does it no harm.
	if namespaced, err := r.seed.live.IsObjectNamespaced(o); o.GetNamespace() == "" && (namespaced || err != nil) {
		o.SetNamespace(i.Namespace())
	}
	optedOut := o.GetLabels()[constants.LabelInjectGardenKubeconfig] != "" && o.GetLabels()[constants.LabelInjectGardenKubeconfig] != "true"
	if o.GetNamespace() == i.Namespace() {
		if err := editPods(o, func(pod *corev1.PodSpec) { equip(pod, i, needsGarden && !optedOut) }); err != nil {
			return nil, fmt.Errorf("%s: %w", install.Describe(o), err)
		}
	}
	text, err := yaml.Marshal(o.Object)
	return append([]byte("---\n"), text...), err
}

// editPods does nothing to an object that is no workload.
func editPods(o *unstructured.Unstructured, edit func(*corev1.PodSpec)) error {
	template := []string{"spec", "template", "spec"}
	path, isWorkload := map[string][]string{
		"Deployment.apps": template, "StatefulSet.apps": template, "DaemonSet.apps": template, "ReplicaSet.apps": template, "Job.batch": template,
		"CronJob.batch": {"spec", "jobTemplate", "spec", "template", "spec"}, "Pod": {"spec"},
	}[o.GroupVersionKind().GroupKind().String()]
	if !isWorkload {
		return nil
	}
	fields, _, err := unstructured.NestedMap(o.Object, path...)
	if err != nil {
		return err
	}
	var pod corev1.PodSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod); err != nil {
		return err
	}
	edit(&pod)
	if fields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&pod); err != nil {
		return err
	}
	return unstructured.SetNestedMap(o.Object, fields, path...)
}

// equip tells every container its Seed and, unless the chart has seen to that, how to reach the garden.
func equip(pod *corev1.PodSpec, i extension.Installation, withGarden bool) {
	has := func(name string) func(corev1.EnvVar) bool {
		return func(v corev1.EnvVar) bool { return v.Name == name }
	}
	withGarden = withGarden && !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return object.First(c.Env, has(constants.EnvGenericGardenKubeconfig)).Name != ""
	})
	if withGarden {
		pod.Volumes = append(pod.Volumes, gardenVolume())
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for n := range containers {
			c := &containers[n]
			c.Env = append(slices.DeleteFunc(c.Env, has(constants.EnvSeedName)), corev1.EnvVar{Name: constants.EnvSeedName, Value: string(i.Seed)})
			if withGarden {
				c.Env = append(c.Env, corev1.EnvVar{Name: constants.EnvGenericGardenKubeconfig, Value: gardenMount + "/" + kubeconfigKey})
				c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: gardenVolume().Name, MountPath: gardenMount, ReadOnly: true})
			}
		}
	}
}
