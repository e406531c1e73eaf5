package boot

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"path"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/adapters/machines/internal/rootfs"
	"github.com/espalier-project/espalier/domain/machine"
)

const (
	containerdConfig = "/etc/containerd/config.toml"
	containerdSocket = "/run/containerd/containerd.sock"
	registriesDir    = "/etc/containerd/certs.d"
	cniConfig        = "/etc/cni/net.d/10-espalier.conflist"
	// No registry has this image. Each machine makes its own.
	sandboxImage = "espalier.invalid/pause:1"

	clusterCAFile       = "/etc/kubernetes/ca.crt"
	clientCAFile        = "/etc/kubernetes/ca-client.crt"
	bootstrapKubeconfig = "/etc/kubernetes/bootstrap.kubeconfig"
	kubeletConfig       = "/etc/kubernetes/kubelet.yaml"
	// The kubelet writes these two. The second has its certificate and its key, and is replaced at each rotation.
	kubeletKubeconfig = "/var/lib/kubelet/kubeconfig"
	kubeletIdentity   = "/var/lib/kubelet/pki/kubelet-client-current.pem"

	proxyConfig        = "/etc/kubernetes/kube-proxy.yaml"
	proxyKubeconfig    = "/etc/kubernetes/kube-proxy.kubeconfig"
	proxyHealthAddress = "127.0.0.1:10256"
)

// APIServerName is in the API server's certificate, which the gateway's address is not. /etc/hosts must map the one to
// the other, because the kubelet drops tls-server-name when it writes its own kubeconfig.
const APIServerName = "kubernetes"

// Kubeconfig returns one that leads to the API server through the gateway.
func Kubeconfig(caFile string, user *clientcmdapi.AuthInfo) clientcmdapi.Config {
	const name = "default"
	server := fmt.Sprintf("https://%s:%d", APIServerName, machine.APIPort)
	cluster := &clientcmdapi.Cluster{Server: server, CertificateAuthority: caFile}
	return clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
	}
}

func (s *system) writeFiles() error {
	id := sha256.Sum256([]byte(s.ClusterCA + string(s.Machine.Name)))
	hosts := fmt.Sprintln("127.0.0.1 localhost") +
		fmt.Sprintln(s.Ranges.AddressOf(s.Machine), s.Machine.Name) +
		fmt.Sprintln(s.Ranges.Gateway(), APIServerName)
	files := map[string]string{
		"/etc/os-release":  "ID=espalier\nPRETTY_NAME=\"Espalier\"\n",
		"/etc/machine-id":  fmt.Sprintf("%x\n", id[:16]),
		"/etc/passwd":      "root:x:0:0::/root:/bin/sh\n",
		"/etc/group":       "root:x:0:\n",
		"/etc/hosts":       hosts,
		"/etc/resolv.conf": fmt.Sprintf("nameserver %s\n", s.Ranges.Router()),
		clusterCAFile:      s.ClusterCA,
		clientCAFile:       s.ClientCA,
		containerdConfig:   containerdSettings,
		kubeletConfig:      s.kubeletSettings(),
		proxyConfig:        s.proxySettings(),
	}
	for name, port := range s.Registries {
		server := "http://" + netip.AddrPortFrom(s.Ranges.Gateway(), port).String()
		files[path.Join(registriesDir, name, "hosts.toml")] = fmt.Sprintf("server = %q\n", server)
	}
	for path, content := range files {
		if err := rootfs.Write(path, content); err != nil {
			return err
		}
	}
	for path, user := range map[string]*clientcmdapi.AuthInfo{
		bootstrapKubeconfig: {Token: s.Token},
		proxyKubeconfig:     {ClientCertificate: kubeletIdentity, ClientKey: kubeletIdentity},
	} {
		if err := clientcmd.WriteToFile(Kubeconfig(clusterCAFile, user), path); err != nil {
			return err
		}
	}
	return nil
}

// renewCAs needs no restart of the kubelet, which reads the CAs of its clients again by itself.
func renewCAs(keys protocol.Keys) error {
	beside := renameio.WithTempDir(path.Dir(clusterCAFile))
	return errors.Join(
		renameio.WriteFile(clusterCAFile, []byte(keys.ClusterCA), 0o644, beside),
		renameio.WriteFile(clientCAFile, []byte(keys.ClientCA), 0o644, beside),
	)
}

const containerdSettings = `version = 3

[plugins.'io.containerd.cri.v1.images']
pinned_images = {sandbox = '` + sandboxImage + `'}
registry = {config_path = '` + registriesDir + `'}

[plugins.'io.containerd.cri.v1.runtime']
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
enable_cdi = false
cni = {bin_dirs = ['` + rootfs.CNIDir + `'], use_internal_loopback = true}
`

// kubeletArgs begin with the version that it is to run as.
func (s *system) kubeletArgs() []string {
	template := s.Machine.Template
	return []string{
		template.KubernetesVersion,
		"--config=" + kubeletConfig,
		"--bootstrap-kubeconfig=" + bootstrapKubeconfig,
		"--kubeconfig=" + kubeletKubeconfig,
		"--node-ip=" + s.Ranges.AddressOf(s.Machine).String(),
		"--feature-gates=" + template.FeatureGates,
	}
}

// kubeletSettings leave cgroups alone. They also switch off evictions and the collection of images, because the disk
// and the memory that the kubelet sees are the host's.
func (s *system) kubeletSettings() string {
	const defaultMaxPods = 110
	return fmt.Sprintf(`apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://%s
authentication: {x509: {clientCAFile: %s}}
featureGates: {KubeletInUserNamespace: true}
rotateCertificates: true
serverTLSBootstrap: true
clusterDomain: cluster.local
clusterDNS: [%s]
maxPods: %d
volumePluginDir: /var/lib/kubelet/volume-plugins
serializeImagePulls: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
evictionHard: {nodefs.available: "0%%"}
imageGCHighThresholdPercent: 100
`, containerdSocket, clientCAFile, s.Ranges.Router(), cmp.Or(s.Machine.Template.MaxPods, defaultMaxPods))
}

// proxySettings leave the limits of connection tracking alone, which are the host's.
func (s *system) proxySettings() string {
	return fmt.Sprintf(`apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
clientConnection: {kubeconfig: %s}
clusterCIDR: %s
healthzBindAddress: %s
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
`, proxyKubeconfig, s.Ranges.Pods, proxyHealthAddress)
}

// cniConfig gives each pod a routed link. Unlike a bridge, that needs no kernel module for Services to work.
func (s *system) cniConfig() string {
	return fmt.Sprintf(`{"cniVersion": "0.4.0", "name": "espalier", "plugins": [
  {"type": "ptp", "ipam": {
    "type": "host-local", "dataDir": "/run/cni-ipam", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]
  }},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}
`, s.Ranges.PodsOf(s.Machine).String())
}
