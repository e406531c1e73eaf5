package installations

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
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
)

// manifestsOf returns a chart's objects, adapted to the Seed, and those as YAML documents that fit into one Secret.
func (p releasePort) manifestsOf(
	i extension.Installation, rendering installation.Rendering,
) (chart install.Manifest, all []byte, err error) {
	for _, name := range slices.Sorted(maps.Keys(rendering.Files)) {
		objects, err := install.Parse(strings.NewReader(rendering.Files[name]))
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, o := range objects {
			text, err := p.manifestOf(o, i, rendering.NeedsGarden)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", name, err)
			}
			chart, all = append(chart, o), append(all, text...)
		}
	}
	if len(all) > corev1.MaxSecretSize {
		return nil, nil, fmt.Errorf("the chart renders to %d bytes, and the limit is %d", len(all), corev1.MaxSecretSize)
	}
	return chart, all, nil
}

// manifestOf returns nothing for one of Helm's test hooks.
func (p releasePort) manifestOf(
	o *unstructured.Unstructured, i extension.Installation, needsGarden bool,
) ([]byte, error) {
	if o.GetName() == "" {
		return nil, errors.New("an object has no metadata.name")
	}
	if strings.Contains(o.GetAnnotations()["helm.sh/hook"], "test") {
		return nil, nil
	}
	// A kind that the Seed does not know yet comes from the chart's own CRDs; a namespace does it no harm.
	namespaced, err := p.seed.Live.IsObjectNamespaced(o)
	if o.GetNamespace() == "" && (namespaced || err != nil) {
		o.SetNamespace(i.Namespace())
	}
	if o.GetNamespace() == i.Namespace() {
		inject := o.GetLabels()[constants.LabelInjectGardenKubeconfig]
		withGarden := needsGarden && (inject == "" || inject == "true")
		if err := editPodSpec(o, func(pod *corev1.PodSpec) { injectEnvironment(pod, i, withGarden) }); err != nil {
			return nil, fmt.Errorf("%s: %w", install.Describe(o), err)
		}
	}
	text, err := yaml.Marshal(o.Object)
	return append([]byte("---\n"), text...), err
}

// editPodSpec does nothing to an object that is no workload.
func editPodSpec(o *unstructured.Unstructured, edit func(*corev1.PodSpec)) error {
	path := target.PodSpecPath(o.GroupVersionKind().GroupKind())
	if path == nil {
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

// injectEnvironment tells every container the name of its Seed and, unless the chart has seen to that itself, how to
// reach the garden.
func injectEnvironment(pod *corev1.PodSpec, i extension.Installation, withGarden bool) {
	named := func(name string) func(corev1.EnvVar) bool {
		return func(v corev1.EnvVar) bool { return v.Name == name }
	}
	hasGarden := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Env, named(constants.EnvGenericGardenKubeconfig))
	}
	withGarden = withGarden && !slices.ContainsFunc(pod.Containers, hasGarden)
	if withGarden {
		pod.Volumes = append(pod.Volumes, gardenVolume())
	}
	seedName := corev1.EnvVar{Name: constants.EnvSeedName, Value: string(i.Seed)}
	configPath := corev1.EnvVar{Name: constants.EnvGenericGardenKubeconfig, Value: gardenMount + "/" + kubeconfig.Key}
	mount := corev1.VolumeMount{Name: gardenVolume().Name, MountPath: gardenMount, ReadOnly: true}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for n := range containers {
			c := &containers[n]
			c.Env = append(slices.DeleteFunc(c.Env, named(seedName.Name)), seedName)
			if withGarden {
				c.Env = append(c.Env, configPath)
				c.VolumeMounts = append(c.VolumeMounts, mount)
			}
		}
	}
}
