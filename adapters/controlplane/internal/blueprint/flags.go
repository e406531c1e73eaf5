package blueprint

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Where components find their files and keep their data, relative to their
// working directory. So a control plane can be moved.
const (
	FilesDir = "pki"
	DataDir  = "etcd"
)

const issuer = "https://kubernetes.default.svc"

type flags map[string]string

// EtcdProbePort is where etcd, in a pod, answers probes without TLS.
const EtcdProbePort = 2381

// Flags returns a component's command line. Each flag is one argument, so no
// value can add another.
func (p Plane) Flags(component shoot.Component) []string {
	set := p.flags(component)
	var args []string
	for _, name := range slices.Sorted(maps.Keys(set)) {
		args = append(args, "--"+name+"="+set[name])
	}
	return args
}

// Reads returns the names of the files that a component needs, sorted.
func (p Plane) Reads(component shoot.Component) []string {
	var names []string
	for _, value := range p.flags(component) {
		if name, isFile := strings.CutPrefix(value, FilesDir+"/"); isFile {
			names = append(names, name)
		}
	}
	if component == shoot.ControllerManager { // Its kubeconfig names these.
		names = append(names, controllerManagerClient.Cert(), controllerManagerClient.Key())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p Plane) flags(component shoot.Component) flags {
	var set flags
	switch component {
	case shoot.Etcd:
		if set = p.etcdFlags(); p.Pods != nil {
			set["listen-metrics-urls"] = "http://" + p.listenOn(EtcdProbePort)
		}
		if p.Pods != nil && p.Pods.HasData {
			// With its data, etcd ignores this flag. Without, it looks for a cluster to join, and fails.
			set["initial-cluster-state"] = "existing"
		}
		return set
	case shoot.APIServer:
		if set = p.apiServerFlags(); p.Pods != nil {
			delete(set, "anonymous-auth")
			set["authentication-config"] = file(authenticationConfigFile)
			set["shutdown-delay-duration"] = "3s" // Its Service needs a moment to stop sending it requests.
		}
	default:
		set = p.controllerManagerFlags()
	}
	maps.Copy(set, p.chosen(component))
	return set
}

func file(name string) string { return path.Join(FilesDir, name) }

func (p Plane) etcdFlags() flags {
	return flags{
		"data-dir":              DataDir,
		"listen-client-urls":    "https://" + p.listenOn(p.Ports[shoot.Etcd]),
		"advertise-client-urls": p.URL(shoot.Etcd),
		"cert-file":             file(etcdServer.Cert()),
		"key-file":              file(etcdServer.Key()),
		"trusted-ca-file":       file(EtcdCA.Cert()),
		"client-cert-auth":      "true",
		"enable-grpc-gateway":   "false",
		"log-level":             "warn",

		// A single member has no peers, but etcd insists on listening for them.
		"listen-peer-urls":      "https://" + loopback + ":0",
		"peer-cert-file":        file(etcdServer.Cert()),
		"peer-key-file":         file(etcdServer.Key()),
		"peer-trusted-ca-file":  file(EtcdCA.Cert()),
		"peer-client-cert-auth": "true",
	}
}

func (p Plane) apiServerFlags() flags {
	return flags{
		"bind-address":             p.bindAddress(),
		"advertise-address":        loopback,
		"secure-port":              strconv.Itoa(p.Ports[shoot.APIServer]),
		"endpoint-reconciler-type": "none", // Endpoints may not be loopback addresses.
		"service-cluster-ip-range": shoot.DefaultServiceRange,
		"tls-cert-file":            file(apiServer.Cert()),
		"tls-private-key-file":     file(apiServer.Key()),
		"profiling":                "false",
		"allow-privileged":         "true",
		// Without this, open watches hold up a shutdown for a minute.
		"shutdown-watch-termination-grace-period": "1s",

		"etcd-servers":               p.URL(shoot.Etcd),
		"etcd-cafile":                file(EtcdCA.Cert()),
		"etcd-certfile":              file(EtcdClient.Cert()),
		"etcd-keyfile":               file(EtcdClient.Key()),
		"encryption-provider-config": file(EncryptionConfig),

		"admission-control-config-file":    file(admissionConfigFile),
		"anonymous-auth":                   "false",
		"authorization-mode":               "RBAC",
		"client-ca-file":                   file(ClientCA.Cert()),
		"service-account-issuer":           issuer,
		"service-account-key-file":         file(serviceAccountKey),
		"service-account-signing-key-file": file(serviceAccountKey),

		"proxy-client-cert-file":             file(frontProxy.Cert()),
		"proxy-client-key-file":              file(frontProxy.Key()),
		"requestheader-client-ca-file":       file(FrontProxyCA.Cert()),
		"requestheader-allowed-names":        string(frontProxy),
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",
	}
}

func (p Plane) controllerManagerFlags() flags {
	return flags{
		"bind-address":         p.bindAddress(),
		"secure-port":          strconv.Itoa(p.Ports[shoot.ControllerManager]),
		"tls-cert-file":        file(controllerManagerServer.Cert()),
		"tls-private-key-file": file(controllerManagerServer.Key()),
		"profiling":            "false",

		"kubeconfig":                       file(controllerManagerKubeconfig),
		"kube-api-qps":                     "200",
		"kube-api-burst":                   "400",
		"leader-elect":                     "false",
		"controllers":                      strings.Join(p.controllers(), ","),
		"use-service-account-credentials":  "true",
		"root-ca-file":                     file(ClusterCA.Cert()),
		"service-account-private-key-file": file(serviceAccountKey),
	}
}
