package shootspec

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// List returns the items of an annotation that separates them by commas.
func List(annotation string) []string {
	if annotation == "" {
		return nil
	}
	return strings.FieldsFunc(annotation, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// Choices returns whether each listed type of Extension is enabled.
func Choices(listed []gardenv1beta1.Extension) map[string]bool {
	if len(listed) == 0 {
		return nil
	}
	choices := map[string]bool{}
	for _, e := range listed {
		choices[e.Type] = !value(e.Disabled)
	}
	return choices
}

// Domain returns the Shoot's domain, with its primary DNS provider if it has one.
func Domain(s *gardenv1beta1.Shoot) seed.Domain {
	dns := value(s.Spec.DNS)
	domain := seed.Domain{Name: value(dns.Domain)}
	for _, p := range dns.Providers {
		isPrimary := value(p.Primary) || len(dns.Providers) == 1 && p.Primary == nil
		if !isPrimary {
			continue
		}
		ref := value(p.CredentialsRef)
		domain.Provider = value(p.Type)
		if name := cmp.Or(ref.Name, value(p.SecretName)); name != "" {
			domain.Credentials.Kind = cmp.Or(object.Kind(ref.Kind), object.Secret)
			domain.Credentials.Key = object.Key{Namespace: s.Namespace, Name: name}
		}
		if zones := value(p.Zones).Include; len(zones) == 1 {
			domain.Zone = zones[0]
		}
	}
	return domain
}

// Pools returns the Shoot's pools of workers.
func Pools(s *gardenv1beta1.Shoot) []shoot.Pool {
	var pools []shoot.Pool
	for _, w := range s.Spec.Provider.Workers {
		pool := shoot.Pool{
			Name:              w.Name,
			OperatingSystem:   value(w.Machine.Image).Name,
			ImageVersion:      value(value(w.Machine.Image).Version),
			KubernetesVersion: value(value(w.Kubernetes).Version),
			Hash:              machineHash(s, w),
			Minimum:           int(w.Minimum),
		}
		for _, runtime := range value(w.CRI).ContainerRuntimes {
			pool.Runtimes = append(pool.Runtimes, runtime.Type)
		}
		pools = append(pools, pool)
	}
	return pools
}

// PoolVersion returns the Kubernetes version of a pool's nodes.
func PoolVersion(s *gardenv1beta1.Shoot, w gardenv1beta1.Worker) string {
	return cmp.Or(value(value(w.Kubernetes).Version), s.Spec.Kubernetes.Version)
}

// PoolKubelet returns the settings of a pool's kubelets, if there are any.
func PoolKubelet(s *gardenv1beta1.Shoot, w gardenv1beta1.Worker) *gardenv1beta1.KubeletConfig {
	return cmp.Or(value(w.Kubernetes).Kubelet, s.Spec.Kubernetes.Kubelet)
}

// machineHash is a stored format: a different result replaces every machine of every Shoot.
func machineHash(s *gardenv1beta1.Shoot, w gardenv1beta1.Worker) string {
	version := PoolVersion(s, w)
	image, volume := value(w.Machine.Image), value(w.Volume)
	kubelet := value(PoolKubelet(s, w))
	minor := version[:max(strings.LastIndex(version, "."), 0)]
	reserved, eviction := value(kubelet.KubeReserved), value(kubelet.EvictionHard)
	hash := digest.Of(minor, w.Machine.Type, image.Name, image.Version, volume.VolumeSize, volume.Type, value(w.CRI).Name,
		reserved.CPU, reserved.Memory, reserved.EphemeralStorage, reserved.PID, kubelet.CPUManagerPolicy,
		eviction.MemoryAvailable, eviction.ImageFSAvailable, eviction.ImageFSInodesFree,
		eviction.NodeFSAvailable, eviction.NodeFSInodesFree)
	// New machines bring new certificates for their kubelets, and new tokens for their pods.
	rotated := Rotation(s.Status.Credentials)
	if cas, tokens := rotated.CAs.ID(), rotated.ServiceAccountKey.ID(); cas != 0 || tokens != 0 {
		return digest.Of(hash, cas, tokens)
	}
	return hash
}

// WithTasks returns the annotation shoot.gardener.cloud/tasks with more tasks.
func WithTasks(annotation string, tasks ...shoot.Task) string {
	all := List(annotation)
	for _, task := range tasks {
		if !slices.Contains(all, string(task)) {
			all = append(all, string(task))
		}
	}
	return strings.Join(all, ",")
}
