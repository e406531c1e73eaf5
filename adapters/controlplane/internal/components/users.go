package components

import (
	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

// These certificates belong to no component. Only a garden has those of its API server and of Espalier.
const (
	GardenAPIServer certificates.Pair = "garden-apiserver"

	admin    certificates.Pair = "admin"
	espalier certificates.Pair = "espalier"
)

// The kubeconfigs of the cluster's admin and, in a garden, of Espalier.
const (
	AdminKubeconfig    = "admin.kubeconfig"
	EspalierKubeconfig = "espalier.kubeconfig"
)

// GardenAPIService is the Service in kube-system through which a garden's
// kube-apiserver reaches the garden's own API server.
const GardenAPIService = "espalier-apiserver"

// userCertificates returns the certificates of those who use the control plane without being part of it.
func (p Plane) userCertificates() []certificates.Leaf {
	masters := []string{"system:masters"}
	leaves := []certificates.Leaf{{
		Pair:       admin,
		CA:         certificates.ClientCA,
		Subject:    pki.Subject{Name: "admin", Groups: masters},
		Kubeconfig: AdminKubeconfig,
		Portable:   true,
	}}
	if !p.Garden {
		return leaves
	}
	hosts := []string{loopback, "localhost", GardenAPIService + ".kube-system.svc"}
	return append(leaves,
		certificates.Leaf{
			Pair:    GardenAPIServer,
			CA:      certificates.ClusterCA,
			Subject: pki.Subject{Name: GardenAPIService, Hosts: hosts},
			Outward: true,
		},
		certificates.Leaf{
			Pair:       espalier,
			CA:         certificates.ClientCA,
			Subject:    pki.Subject{Name: "espalier", Groups: masters},
			Kubeconfig: EspalierKubeconfig,
		},
	)
}

// Access returns what the garden needs to let users into the control plane.
func (p Plane) Access(files certificates.Files) shoot.Access {
	return shoot.Access{
		URL:         p.URL(shoot.APIServer),
		Issuer:      p.Issuers()[0],
		NewTokenKey: files.NewTokenKey(),
		ClusterCA:   string(files[certificates.ClusterCA.Cert()]),
		ClientCA:    string(files[certificates.ClientCA.Cert()]),
		ClientCAKey: string(files.Signer(certificates.ClientCA).Key),
		Tunnel:      p.tunnelAccess(files),
	}
}
