package components

import (
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

// APIServerServing is the certificate that users' clients check.
const APIServerServing certificates.Pair = "kube-apiserver"

const (
	frontProxy    certificates.Pair = "front-proxy"
	kubeletClient certificates.Pair = "kube-apiserver-kubelet"

	admissionConfigFile = "admission.json"

	nodeRestriction = "NodeRestriction"
)

var kubeAPIServer = Component{
	Name:         shoot.APIServer,
	Needs:        []shoot.Component{shoot.Etcd, shoot.Tunnel},
	Replicas:     2,
	Flags:        apiServerFlags,
	RepeatedArgs: acceptedIssuerArgs,
	Certificates: apiServerCertificates,
	Configs:      apiServerConfigs,
	Probe: Probe{
		ReadyPath: "/readyz",
		LivePath:  "/livez?exclude=etcd",
		CA:        certificates.ClusterCA,
		Client:    admin,
	},
	Pod: Pod{
		Name:          "kube-apiserver",
		AppLabel:      "kubernetes",
		RoleLabel:     "apiserver",
		PriorityClass: "gardener-system-500",
		CPU:           "100m",
		Memory:        "300Mi",
		// Upstream's binary has this as a file capability, and cannot be executed without it.
		Capabilities:  []string{"NET_BIND_SERVICE"},
		Port:          6443,
		Service:       APIService,
		ServicePort:   APIServicePort,
		CallsWebhooks: true,
	},
	ServesAPI:   true,
	CostlyStart: true,
}

// Users reach an API server that runs in pods through this Service.
const (
	APIService     = "kube-apiserver"
	APIServicePort = 443
)

func apiServerFlags(p Plane) Flags {
	flags := Flags{
		"bind-address":             p.bindAddress(),
		"advertise-address":        loopback,
		"secure-port":              strconv.Itoa(p.Ports[shoot.APIServer]),
		"endpoint-reconciler-type": "none", // Endpoints may not be loopback addresses.
		"service-cluster-ip-range": serviceRange(p.Settings),
		"tls-cert-file":            file(APIServerServing.Cert()),
		"tls-private-key-file":     file(APIServerServing.Key()),
		"profiling":                "false",
		"allow-privileged":         "true",
		// Without this, open watches hold up a shutdown for a minute.
		"shutdown-watch-termination-grace-period": "1s",

		"etcd-servers":               strings.Join(p.etcdURLs(), ","),
		"etcd-cafile":                file(certificates.EtcdCA.Cert()),
		"etcd-certfile":              file(EtcdClient.Cert()),
		"etcd-keyfile":               file(EtcdClient.Key()),
		"encryption-provider-config": file(certificates.EncryptionConfig),

		"admission-control-config-file":    file(admissionConfigFile),
		"authorization-mode":               "RBAC",
		"client-ca-file":                   file(certificates.ClientCA.Cert()),
		"service-account-key-file":         file(certificates.ServiceAccountKey),
		"service-account-signing-key-file": file(certificates.ServiceAccountKey),

		"proxy-client-cert-file":             file(frontProxy.Cert()),
		"proxy-client-key-file":              file(frontProxy.Key()),
		"requestheader-client-ca-file":       file(certificates.FrontProxyCA.Cert()),
		"requestheader-allowed-names":        string(frontProxy),
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",
	}
	maps.Copy(flags, apiServerAccessFlags(p))
	maps.Copy(flags, apiServerEgressFlags(p))
	if p.Pods != nil {
		maps.Copy(flags, apiServerPodFlags(p))
	}

	minor, reported := p.emulation()
	flags.setUnlessEmpty("emulated-version", minor)
	flags.setUnlessEmpty(reportedVersionFlag, reported)

	enabled, disabled := pluginNames(p.Settings.AdmissionPlugins)
	if p.Nodes.Enabled {
		maps.Copy(flags, apiServerNodeFlags(p))
		if !slices.Contains(enabled, nodeRestriction) {
			enabled = append(enabled, nodeRestriction)
		}
	}
	flags.setUnlessEmpty("enable-admission-plugins", strings.Join(enabled, ","))
	flags.setUnlessEmpty("disable-admission-plugins", strings.Join(disabled, ","))
	flags.setUnlessEmpty("feature-gates", joinSwitches(p.Settings.APIServerGates))
	flags.setUnlessEmpty("runtime-config", joinSwitches(p.Settings.RuntimeConfig))
	return flags
}

func apiServerPodFlags(p Plane) Flags {
	flags := Flags{
		"shutdown-delay-duration": "3s", // The Service needs a moment to stop sending it requests.
	}
	flags.setUnlessEmpty("external-hostname", p.Pods.Address) // OIDC discovery names the keys at this address.
	if address, err := netip.ParseAddr(p.Pods.ClusterIP); err == nil && address.Is4() {
		flags["advertise-address"] = p.Pods.ClusterIP
	}
	if p.IsReplicated() {
		flags["shutdown-delay-duration"] = "15s" // No request may fail, even where a load balancer is slow to follow.
	}
	return flags
}

// apiServerNodeFlags let kubelets join, hold each to its own node's objects, and let the API server call them.
func apiServerNodeFlags(p Plane) Flags {
	flags := Flags{
		"authorization-mode":          "Node,RBAC",
		"enable-bootstrap-token-auth": "true",

		"kubelet-certificate-authority":   file(certificates.ClusterCA.Cert()),
		"kubelet-client-certificate":      file(kubeletClient.Cert()),
		"kubelet-client-key":              file(kubeletClient.Key()),
		"kubelet-preferred-address-types": "InternalIP,Hostname,ExternalIP",
	}
	if p.Pods == nil { // A process advertises loopback, which the Shoot's own pods cannot reach.
		flags["service-account-jwks-uri"] = shoot.FirstIssuer + "/openid/v1/jwks"
	}
	if p.Nodes.Tunnel {
		flags["enable-aggregator-routing"] = "true" // The agent reaches pods, but not the addresses of Services.
	}
	if p.Nodes.Simulated {
		// A simulated node's IP address is made up, and may be that of a stranger. The simulator gives its own address
		// under this type, and has no certificate from the cluster's CA.
		flags["kubelet-preferred-address-types"] = "InternalDNS"
		delete(flags, "kubelet-certificate-authority")
	}
	return flags
}

// serviceRange ignores a range that is not IPv4, because it must be of the family of the API server's own address.
func serviceRange(s shoot.Settings) string {
	prefix, err := netip.ParsePrefix(s.ServiceRange)
	if err != nil || !prefix.Addr().Is4() {
		return shoot.DefaultServiceRange
	}
	return prefix.String()
}

func pluginNames(plugins []shoot.AdmissionPlugin) (enabled, disabled []string) {
	for _, plugin := range plugins {
		if plugin.Disabled {
			disabled = append(disabled, plugin.Name)
		} else {
			enabled = append(enabled, plugin.Name)
		}
	}
	return enabled, disabled
}

func apiServerCertificates(p Plane) []certificates.Leaf {
	hosts := p.hosts(shoot.APIServer, "kubernetes", "kubernetes.default", "kubernetes.default.svc")
	if p.Pods != nil {
		hosts = append(hosts, p.Pods.Names...)
	}
	if p.Operator.SharedName != "" {
		hosts = append(hosts, p.Operator.SharedName)
	}
	if p.Nodes.Enabled {
		// The Service "kubernetes" has the first address of the range.
		address := netip.MustParsePrefix(serviceRange(p.Settings)).Masked().Addr().Next()
		hosts = append(hosts, "kubernetes.default.svc.cluster.local", address.String())
		if p.Issuer != "" { // Pods fetch the OIDC discovery document from there.
			hosts = append(hosts, strings.TrimPrefix(p.Issuer, "https://"))
		}
	}
	leaves := []certificates.Leaf{
		{
			Pair:    APIServerServing,
			CA:      certificates.ClusterCA,
			Subject: pki.Subject{Name: "kube-apiserver", Hosts: hosts},
			Outward: true,
		},
		{Pair: frontProxy, CA: certificates.FrontProxyCA, Subject: pki.Subject{Name: string(frontProxy)}},
	}
	if !p.Nodes.Enabled {
		return leaves
	}
	caller := pki.Subject{Name: string(kubeletClient), Groups: []string{shoot.KubeletClients}}
	toKubelets := certificates.Leaf{Pair: kubeletClient, CA: certificates.ClientCA, Subject: caller, Outward: true}
	return append(leaves, toKubelets)
}

func apiServerConfigs(p Plane) (certificates.Files, error) {
	admission, err := admissionConfig(p.Settings.AdmissionPlugins)
	if err != nil {
		return nil, err
	}
	files, err := apiServerAccessConfigs(p)
	if err != nil {
		return nil, err
	}
	files[admissionConfigFile] = admission
	if p.selectsEgress() {
		files[egressSelectorFile] = egressSelector(p)
	}
	return files, nil
}

func admissionConfig(plugins []shoot.AdmissionPlugin) ([]byte, error) {
	type configured struct {
		Name          string          `json:"name"`
		Configuration json.RawMessage `json:"configuration"`
	}
	config := struct {
		APIVersion string       `json:"apiVersion"`
		Kind       string       `json:"kind"`
		Plugins    []configured `json:"plugins"`
	}{APIVersion: "apiserver.config.k8s.io/v1", Kind: "AdmissionConfiguration"}
	for _, plugin := range plugins {
		if plugin.Config != "" && !plugin.Disabled {
			config.Plugins = append(config.Plugins, configured{plugin.Name, json.RawMessage(plugin.Config)})
		}
	}
	return json.Marshal(config)
}
