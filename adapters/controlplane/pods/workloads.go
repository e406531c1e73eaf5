package pods

import (
	"path"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	workingDir = "/srv"
	nobody     = 65532
)

// traits is how the components' pods differ. Names, apps, roles and priority classes are Gardener's.
var traits = map[shoot.Component]struct {
	name, app, role, priority string
	cpu, memory               string
	ready, alive              string
}{
	shoot.Etcd:              {"etcd-main", "etcd-statefulset", "main", "gardener-system-500", "30m", "100Mi", "/readyz", "/livez"},
	shoot.APIServer:         {"kube-apiserver", "kubernetes", "apiserver", "gardener-system-500", "100m", "300Mi", "/readyz", "/livez?exclude=etcd"},
	shoot.ControllerManager: {"kube-controller-manager", "kubernetes", "controller-manager", "gardener-system-300", "20m", "64Mi", "/healthz", "/healthz"},
}

func selecting(component shoot.Component) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{componentLabel: string(component)}}
}

func labelsOf(component shoot.Component) map[string]string {
	return map[string]string{
		componentLabel: string(component), constants.GardenRole: constants.GardenRoleControlPlane,
		constants.LabelApp: traits[component].app, constants.LabelRole: traits[component].role,
	}
}

func blankWorkload(namespace string, component shoot.Component) client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: traits[component].name}
	if component == shoot.Etcd {
		return &appsv1.StatefulSet{ObjectMeta: meta}
	}
	return &appsv1.Deployment{ObjectMeta: meta}
}

func (s *state) workloadOf(component shoot.Component) client.Object {
	o, one := blankWorkload(s.namespace, component), new(int32(1))
	o.SetLabels(labelsOf(component))
	o.SetAnnotations(map[string]string{recordAnnotation: s.record.digest()})
	switch o := o.(type) {
	case *appsv1.StatefulSet:
		// Under the other policy, a pod that never gets ready is never replaced.
		o.Spec = appsv1.StatefulSetSpec{
			Replicas: one, Selector: selecting(component), Template: s.pod(component), ServiceName: etcdService, PodManagementPolicy: appsv1.ParallelPodManagement,
		}
	case *appsv1.Deployment:
		o.Spec = appsv1.DeploymentSpec{Replicas: one, Selector: selecting(component), Template: s.pod(component), RevisionHistoryLimit: one}
		if component == shoot.ControllerManager { // It elects no leader.
			o.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		}
	}
	return o
}

// pod gets only the files that the component reads, and changes only with them, its flags or its image.
func (s *state) pod(component shoot.Component) corev1.PodTemplateSpec {
	plane, files := s.plane(), &corev1.SecretVolumeSource{SecretName: stateName, DefaultMode: new(int32(0o440))}
	var contents [][]byte
	for _, name := range plane.Reads(component) {
		files.Items, contents = append(files.Items, corev1.KeyToPath{Key: name, Path: name}), append(contents, s.files.Data[name])
	}
	volumes := []corev1.Volume{{Name: blueprint.FilesDir, VolumeSource: corev1.VolumeSource{Secret: files}}}
	if component == shoot.Etcd {
		// A claim from a template would be replaced by an empty one if it got lost.
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}
		volumes = append(volumes, corev1.Volume{Name: blueprint.DataDir, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	container := containerOf(component, s.record.Images[component], plane.Flags(component))
	for _, v := range volumes {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: v.Name, MountPath: path.Join(workingDir, v.Name), ReadOnly: v.Secret != nil})
	}
	user := new(int64(nobody))
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labelsOf(component), Annotations: map[string]string{digestAnnotation: digest.Of(contents)}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{container}, Volumes: volumes, PriorityClassName: traits[component].priority,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: user, RunAsGroup: user, FSGroup: user, FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
}

func containerOf(component shoot.Component, image string, flags []string) corev1.Container {
	t, capabilities := traits[component], &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
	if component == shoot.APIServer {
		// Upstream's binary has this as a file capability, and cannot be executed without it.
		capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
	}
	probe := func(path string, seconds, failures int32) *corev1.Probe {
		get := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt(listenPorts[component]), Path: path}
		if component == shoot.Etcd {
			get.Scheme, get.Port = corev1.URISchemeHTTP, intstr.FromInt(blueprint.EtcdProbePort)
		}
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, PeriodSeconds: seconds, FailureThreshold: failures, TimeoutSeconds: 10}
	}
	return corev1.Container{
		Name: string(component), Image: image, Command: []string{"/usr/local/bin/" + string(component)}, Args: flags, WorkingDir: workingDir,
		Ports:        []corev1.ContainerPort{{Name: "https", ContainerPort: int32(listenPorts[component]), Protocol: corev1.ProtocolTCP}},
		StartupProbe: probe(t.ready, 1, 600), ReadinessProbe: probe(t.ready, 5, 3), LivenessProbe: probe(t.alive, 10, 6),
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse(t.cpu), corev1.ResourceMemory: resource.MustParse(t.memory),
		}},
		SecurityContext:          &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: capabilities},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func (s *state) newClaim(o Options) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.meta(claimName, shoot.Etcd), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: o.volumeSize()}},
	}}
	if o.StorageClass != "" {
		claim.Spec.StorageClassName = &o.StorageClass
	}
	return claim
}
