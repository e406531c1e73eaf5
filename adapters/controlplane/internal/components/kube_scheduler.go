package components

import (
	"strconv"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	schedulerServing certificates.Pair = "kube-scheduler-server"
	schedulerClient  certificates.Pair = "kube-scheduler"

	schedulerKubeconfig = "kube-scheduler.kubeconfig"
)

var kubeScheduler = Component{
	Name:         shoot.Scheduler,
	Needs:        []shoot.Component{shoot.APIServer},
	Replicas:     2,
	Flags:        schedulerFlags,
	Certificates: schedulerCertificates,
	// /readyz would never pass in a Shoot that has switched off one of the APIs that the scheduler watches.
	Probe: Probe{
		ReadyPath: "/healthz",
		LivePath:  "/healthz",
		CA:        certificates.ClusterCA,
		Client:    admin,
	},
	Pod: Pod{
		Name:          "kube-scheduler",
		AppLabel:      "kubernetes",
		RoleLabel:     "scheduler",
		PriorityClass: "gardener-system-300",
		CPU:           "10m",
		Memory:        "32Mi",
		Port:          10259,
	},
	Singleton: true,
}

func schedulerFlags(p Plane) Flags {
	flags := Flags{
		"bind-address":         p.bindAddress(),
		"secure-port":          strconv.Itoa(p.Ports[shoot.Scheduler]),
		"tls-cert-file":        file(schedulerServing.Cert()),
		"tls-private-key-file": file(schedulerServing.Key()),
		"profiling":            "false",

		"kubeconfig":     file(schedulerKubeconfig),
		"kube-api-qps":   "200",
		"kube-api-burst": "400",
		leaderElectFlag:  strconv.FormatBool(p.IsReplicated()),
	}
	minor, _ := p.emulation()
	flags.setUnlessEmpty("emulated-version", minor)
	return flags
}

func schedulerCertificates(p Plane) []certificates.Leaf {
	return []certificates.Leaf{
		{
			Pair:    schedulerServing,
			CA:      certificates.ClusterCA,
			Subject: pki.Subject{Name: "kube-scheduler", Hosts: p.hosts(shoot.Scheduler)},
		},
		{
			Pair:       schedulerClient,
			CA:         certificates.ClientCA,
			Subject:    pki.Subject{Name: "system:kube-scheduler"},
			Kubeconfig: schedulerKubeconfig,
		},
	}
}
