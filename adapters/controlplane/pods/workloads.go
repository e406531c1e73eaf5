package pods

import (
	"cmp"
	"path"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/digest"
)

const (
	workingDir = "/srv"
	nobody     = 65532
)

func selectorOf(c components.Component) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{componentLabel: string(c.Name)}}
}

func labelsOf(c components.Component) map[string]string {
	return map[string]string{
		componentLabel:       string(c.Name),
		constants.GardenRole: constants.GardenRoleControlPlane,
		constants.LabelApp:   c.Pod.AppLabel,
		constants.LabelRole:  c.Pod.RoleLabel,
	}
}

// replica names a workload: a component's Deployment, or the StatefulSet of one of etcd's members.
type replica struct {
	components.Component
	member member
}

// replicasOf returns the workloads that a component is to have.
func (s *state) replicasOf(c components.Component) []replica {
	if !c.StoresData {
		return []replica{{Component: c}}
	}
	var all []replica
	for _, m := range s.members() {
		all = append(all, replica{c, m})
	}
	return all
}

// blankWorkload returns the StatefulSet or Deployment, with only its name set.
func (r replica) blankWorkload(namespace string) client.Object {
	if r.StoresData {
		return &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: r.member.workloadName()}}
	}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: r.Pod.Name}}
}

// workloadOf leaves a Deployment's strategy to the caller, because that depends on the pods that run.
func (s *state) workloadOf(r replica, image string) client.Object {
	c, template := r.Component, s.podTemplate(r, image)
	o := r.blankWorkload(s.namespace)
	o.SetLabels(labelsOf(c))
	o.SetAnnotations(map[string]string{recordAnnotation: s.record.digest()})
	switch o := o.(type) {
	case *appsv1.StatefulSet:
		// The members share a selector. A StatefulSet takes only the pods that are named after it.
		o.Spec = appsv1.StatefulSetSpec{
			Replicas:    new(int32(1)),
			Selector:    selectorOf(c),
			Template:    template,
			ServiceName: c.Pod.Service,
			// Under the default policy, a pod that never gets ready is never replaced.
			PodManagementPolicy: appsv1.ParallelPodManagement,
		}
		if s.isReplicated() {
			o.Annotations[templateAnnotation] = digest.Of(template)
		}
	case *appsv1.Deployment:
		o.Spec = appsv1.DeploymentSpec{
			Replicas:             new(s.plane().ReplicasOf(c)),
			Selector:             selectorOf(c),
			Template:             template,
			RevisionHistoryLimit: new(int32(1)),
		}
	}
	return o
}

// podTemplate mounts only the files that the component reads. It changes only with them, the flags or the image.
func (s *state) podTemplate(r replica, image string) corev1.PodTemplateSpec {
	c, plane := r.Component, s.plane()
	plane.Pods.Member = int(r.member)
	files := c.Reads(plane)
	var contents [][]byte
	for _, name := range files {
		contents = append(contents, s.secret.Data[name])
	}
	volumes := volumesOf(r, files)
	container := containerOf(c, image, c.Args(plane))
	if s.hasPeers(c) {
		container.Env = []corev1.EnvVar{r.member.initialClusterVariable()}
	}
	for _, volume := range volumes {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{
			Name:      volume.Name,
			MountPath: path.Join(workingDir, volume.Name),
			ReadOnly:  volume.Secret != nil,
		})
	}
	user := new(int64(nobody))
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      labelsOf(c),
			Annotations: map[string]string{digestAnnotation: digest.Of(contents)},
		},
		Spec: corev1.PodSpec{
			Containers:                   []corev1.Container{container},
			Volumes:                      volumes,
			ImagePullSecrets:             s.pullSecretRefs(),
			PriorityClassName:            c.Pod.PriorityClass,
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:        new(true),
				RunAsUser:           user,
				RunAsGroup:          user,
				FSGroup:             user,
				FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
				SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	s.spread(c, &template.Spec)
	return template
}

// volumesOf names each volume after the folder at which it is mounted.
func volumesOf(r replica, files []string) []corev1.Volume {
	secret := &corev1.SecretVolumeSource{SecretName: stateName, DefaultMode: new(int32(0o440))}
	for _, name := range files {
		secret.Items = append(secret.Items, corev1.KeyToPath{Key: name, Path: name})
	}
	volumes := []corev1.Volume{{Name: components.FilesDir, VolumeSource: corev1.VolumeSource{Secret: secret}}}
	if !r.StoresData {
		return volumes
	}
	claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: r.member.claimName()}
	data := corev1.VolumeSource{PersistentVolumeClaim: claim}
	return append(volumes, corev1.Volume{Name: components.DataDir, VolumeSource: data})
}

func containerOf(c components.Component, image string, args []string) corev1.Container {
	capabilities := &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
	for _, name := range c.Pod.Capabilities {
		capabilities.Add = append(capabilities.Add, corev1.Capability(name))
	}
	port := corev1.ContainerPort{Name: "https", ContainerPort: int32(c.Pod.Port), Protocol: corev1.ProtocolTCP}
	return corev1.Container{
		Name:           string(c.Name),
		Image:          image,
		Command:        []string{cmp.Or(c.Pod.Command, "/usr/local/bin/"+string(c.Name))},
		Args:           args,
		WorkingDir:     workingDir,
		Ports:          []corev1.ContainerPort{port},
		StartupProbe:   probeOf(c, c.Probe.ReadyPath, 1, 600),
		ReadinessProbe: probeOf(c, c.Probe.ReadyPath, 5, 3),
		LivenessProbe:  probeOf(c, c.Probe.LivePath, 10, 6),
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse(c.Pod.CPU),
			corev1.ResourceMemory: resource.MustParse(c.Pod.Memory),
		}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             capabilities,
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func probeOf(c components.Component, path string, periodSeconds, failureThreshold int32) *corev1.Probe {
	get := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt(c.Pod.Port), Path: path}
	if plain := cmp.Or(c.Probe.PlainPort, c.OtherPorts[c.Probe.OwnPort]); plain != 0 {
		get.Scheme = corev1.URISchemeHTTP
		get.Port = intstr.FromInt(plain)
	}
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: get},
		PeriodSeconds:    periodSeconds,
		FailureThreshold: failureThreshold,
		TimeoutSeconds:   10,
	}
}
