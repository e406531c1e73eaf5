package components

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	controllerManagerServing certificates.Pair = "kube-controller-manager-server"
	controllerManagerClient  certificates.Pair = "kube-controller-manager"

	controllerManagerKubeconfig = "kube-controller-manager.kubeconfig"
)

var kubeControllerManager = Component{
	Name:         shoot.ControllerManager,
	Needs:        []shoot.Component{shoot.APIServer},
	Replicas:     2,
	Flags:        controllerManagerFlags,
	Certificates: controllerManagerCertificates,
	Probe: Probe{
		ReadyPath: "/healthz",
		LivePath:  "/healthz",
		CA:        certificates.ClusterCA,
		Client:    admin,
	},
	Pod: Pod{
		Name:          "kube-controller-manager",
		AppLabel:      "kubernetes",
		RoleLabel:     "controller-manager",
		PriorityClass: "gardener-system-300",
		CPU:           "20m",
		Memory:        "64Mi",
		Port:          10257,
	},
	Singleton: true,
}

func controllerManagerFlags(p Plane) Flags {
	flags := Flags{
		"bind-address":         p.bindAddress(),
		"secure-port":          strconv.Itoa(p.Ports[shoot.ControllerManager]),
		"tls-cert-file":        file(controllerManagerServing.Cert()),
		"tls-private-key-file": file(controllerManagerServing.Key()),
		"profiling":            "false",

		"kubeconfig":                       file(controllerManagerKubeconfig),
		"kube-api-qps":                     "200",
		"kube-api-burst":                   "400",
		leaderElectFlag:                    strconv.FormatBool(p.IsReplicated()),
		"controllers":                      strings.Join(controllers(p), ","),
		"use-service-account-credentials":  "true",
		"root-ca-file":                     file(certificates.ClusterCA.Cert()),
		"service-account-private-key-file": file(certificates.ServiceAccountKey),
	}
	if !p.Garden {
		maps.Copy(flags, signingFlags())
	}
	if p.Nodes.Enabled {
		maps.Copy(flags, controllerManagerNodeFlags(p))
	}
	minor, _ := p.emulation()
	flags.setUnlessEmpty("emulated-version", minor)
	flags.setUnlessEmpty("feature-gates", joinSwitches(p.Settings.ControllerManagerGates))
	return flags
}

// signingFlags give each of Kubernetes' signers the CA for its purpose.
func signingFlags() Flags {
	flags := Flags{"cluster-signing-duration": "720h"}
	for signer, ca := range map[string]certificates.Pair{
		"kube-apiserver-client": certificates.ClientCA,
		"kubelet-client":        certificates.ClientCA,
		"kubelet-serving":       certificates.ClusterCA,
	} {
		flags["cluster-signing-"+signer+"-cert-file"] = file(signerCert(ca))
		flags["cluster-signing-"+signer+"-key-file"] = file(ca.Key())
	}
	return flags
}

// signerCert names a file with the CA that is in use alone. A signer refuses the two that a rotation has.
func signerCert(ca certificates.Pair) string { return string(ca) + "-signer.crt" }

func controllerManagerNodeFlags(p Plane) Flags {
	// No folder can be made here, so the search for FlexVolume drivers neither writes nor runs anything.
	flags := Flags{"flex-volume-plugin-dir": "/dev/null/none"}
	if p.Pods == nil {
		flags["bind-volumes"] = "true" // Only the espalier binary has this flag.
	}
	// Each node gets a /24. kube-controller-manager does not start with a range that holds none, or too many.
	pods, err := netip.ParsePrefix(p.Nodes.PodRange)
	if err == nil && pods.Addr().Is4() && pods.Bits() >= 8 && pods.Bits() <= 24 {
		flags["allocate-node-cidrs"] = "true"
		flags["cluster-cidr"] = pods.Masked().String()
	}
	return flags
}

func controllerManagerCertificates(p Plane) []certificates.Leaf {
	return []certificates.Leaf{
		{
			Pair:    controllerManagerServing,
			CA:      certificates.ClusterCA,
			Subject: pki.Subject{Name: "kube-controller-manager", Hosts: p.hosts(shoot.ControllerManager)},
		},
		{
			Pair:       controllerManagerClient,
			CA:         certificates.ClientCA,
			Subject:    pki.Subject{Name: "system:kube-controller-manager"},
			Kubeconfig: controllerManagerKubeconfig,
		},
	}
}

// commonControllers are those that make sense without nodes. Every supported release must know each name, or its
// kube-controller-manager does not start.
var commonControllers = []string{
	"clusterrole-aggregation-controller",
	"garbage-collector-controller",
	"namespace-controller",
	"resourcequota-controller",
	"root-ca-certificate-publisher-controller",
	"serviceaccount-controller",
	"serviceaccount-token-controller",
	"validatingadmissionpolicy-status-controller",

	"cronjob-controller",
	"daemonset-controller",
	"deployment-controller",
	"job-controller",
	"replicaset-controller",
	"replicationcontroller-controller",
	"statefulset-controller",
	"ttl-after-finished-controller",

	"disruption-controller",
	"endpoints-controller",
	"endpointslice-controller",
	"pod-garbage-collector-controller",

	// These only remove finalizers that admission adds. Without them, such objects could never be deleted.
	"persistentvolume-protection-controller",
	"persistentvolumeclaim-protection-controller",
	"volumeattributesclass-protection-controller",
}

// controllers returns the names of those that the control plane's kube-controller-manager runs.
func controllers(p Plane) []string {
	if p.Nodes.Enabled {
		all := []string{"*", "token-cleaner-controller"}
		if p.Pods != nil {
			return all
		}
		// Its hostPath deleter would let a cluster's admin remove files on the host. --bind-volumes takes its place.
		return append(all, "-persistentvolume-binder-controller")
	}
	names := slices.Clone(commonControllers)
	if !p.Garden {
		names = append(names, "certificatesigningrequest-signing-controller", "certificatesigningrequest-cleaner-controller")
	}
	v, err := version.ParseMajorMinor(p.KubernetesVersion)
	if err != nil || v.LessThan(version.MajorMinor(1, 37)) || !p.Settings.ControllerManagerGates["GenericWorkload"] {
		return names
	}
	// This controller removes the finalizer from PodGroups.
	return append(names, "podgroup-protection-controller")
}
