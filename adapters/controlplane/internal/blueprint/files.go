package blueprint

import (
	"crypto/x509"
	"maps"
	"slices"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Files are a control plane's keys, certificates and configuration, by file name.
type Files map[string][]byte

// Pair names a certificate and its key. The names are a stored format.
type Pair string

// Cert returns the name of the certificate's file.
func (p Pair) Cert() string { return string(p) + ".crt" }

// Key returns the name of the key's file.
func (p Pair) Key() string { return string(p) + ".key" }

// Each trust has its own CA, so that no certificate opens a second door.
const (
	ClusterCA    Pair = "ca"
	ClientCA     Pair = "ca-client"
	EtcdCA       Pair = "ca-etcd"
	FrontProxyCA Pair = "ca-front-proxy"
)

// The certificates that the CAs sign.
const (
	EtcdClient      Pair = "etcd-client"
	Admin           Pair = "admin"
	GardenAPIServer Pair = "garden-apiserver"

	etcdServer              Pair = "etcd-server"
	apiServer               Pair = "kube-apiserver"
	frontProxy              Pair = "front-proxy"
	controllerManagerServer Pair = "kube-controller-manager-server"
	controllerManagerClient Pair = "kube-controller-manager"
	espalier                Pair = "espalier"
)

// The other files.
const (
	AdminKubeconfig    = "admin.kubeconfig"
	EspalierKubeconfig = "espalier.kubeconfig"
	EncryptionConfig   = "encryption.yaml"

	controllerManagerKubeconfig = "kube-controller-manager.kubeconfig"
	admissionConfigFile         = "admission.json"
	authenticationConfigFile    = "authentication.yaml"
	serviceAccountKey           = "service-account.key"
)

// GardenAPIService is the Service in kube-system through which a garden's
// kube-apiserver reaches the garden's own API server.
const GardenAPIService = "espalier-apiserver"

const (
	caValidity   = 10 * 365 * 24 * time.Hour
	leafValidity = 365 * 24 * time.Hour
	renewBefore  = leafValidity / 5
)

type leaf struct {
	pair, ca Pair
	subject  pki.Subject
	// kubeconfig names the file that gives this identity access to the API server, if any.
	kubeconfig string
}

func (p Plane) leaves() []leaf {
	masters := []string{"system:masters"}
	leaves := []leaf{
		{pair: etcdServer, ca: EtcdCA, subject: pki.Subject{Name: "etcd", Hosts: p.hosts(shoot.Etcd)}},
		{pair: EtcdClient, ca: EtcdCA, subject: pki.Subject{Name: "etcd-client"}},
		{pair: apiServer, ca: ClusterCA, subject: pki.Subject{Name: "kube-apiserver", Hosts: p.hosts(shoot.APIServer)}},
		{pair: frontProxy, ca: FrontProxyCA, subject: pki.Subject{Name: string(frontProxy)}},
		{pair: controllerManagerServer, ca: ClusterCA, subject: pki.Subject{Name: "kube-controller-manager", Hosts: p.hosts(shoot.ControllerManager)}},
		{pair: controllerManagerClient, ca: ClientCA, subject: pki.Subject{Name: "system:kube-controller-manager"}, kubeconfig: controllerManagerKubeconfig},
		{pair: Admin, ca: ClientCA, subject: pki.Subject{Name: "admin", Groups: masters}, kubeconfig: AdminKubeconfig},
	}
	if !p.Garden {
		return leaves
	}
	return append(leaves,
		leaf{pair: GardenAPIServer, ca: ClusterCA, subject: pki.Subject{Name: GardenAPIService, Hosts: []string{loopback, "localhost", GardenAPIService + ".kube-system.svc"}}},
		leaf{pair: espalier, ca: ClientCA, subject: pki.Subject{Name: "espalier", Groups: masters}, kubeconfig: EspalierKubeconfig},
	)
}

// Stored returns the names of the files that Complete reads. It makes the others from these.
func (p Plane) Stored() []string {
	names := Roots()
	for _, l := range p.leaves() {
		names = append(names, l.pair.Cert(), l.pair.Key())
	}
	return names
}

// RecallLeaves replaces each certificate and key that cannot be used with the earlier one, if there is one.
// That spares the components which run with it a restart.
func (p Plane) RecallLeaves(files, earlier Files) {
	for _, l := range p.leaves() {
		if _, err := files.pair(l.pair).Parse(); err != nil {
			files.put(l.pair, earlier.pair(l.pair))
		}
	}
}

// Complete returns the files with everything that derives from the roots.
// A certificate is issued only if it is missing, damaged, about to expire or short of a name.
func (p Plane) Complete(have Files, now time.Time) (Files, error) {
	if err := have.CheckRoots(); err != nil {
		return nil, err
	}
	files := maps.Clone(have)
	var err error
	if files[admissionConfigFile], err = p.admissionConfig(); err != nil {
		return nil, err
	}
	if p.Pods != nil {
		files[authenticationConfigFile] = []byte(anonymousProbes)
	}
	for _, l := range p.leaves() {
		if err := files.issue(l, now); err != nil {
			return nil, err
		}
		if l.kubeconfig == "" {
			continue
		}
		// The admin's goes elsewhere. The others name their files, so that running clients pick up a renewal.
		user := &clientcmdapi.AuthInfo{ClientCertificate: l.pair.Cert(), ClientKey: l.pair.Key()}
		if l.pair == Admin {
			user = files.pair(Admin).User()
		}
		if files[l.kubeconfig], err = pki.Kubeconfig(p.Name, p.URL(shoot.APIServer), files[ClusterCA.Cert()], user); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (f Files) issue(l leaf, now time.Time) error {
	if current, err := f.pair(l.pair).Parse(); err == nil && l.isServedBy(current.Leaf, now) {
		return nil
	}
	issued, err := f.pair(l.ca).Issue(l.subject, now, leafValidity)
	f.put(l.pair, issued)
	return err
}

func (l leaf) isServedBy(cert *x509.Certificate, now time.Time) bool {
	return now.After(cert.NotBefore) && now.Add(renewBefore).Before(cert.NotAfter) &&
		!slices.ContainsFunc(l.subject.Hosts, func(host string) bool { return cert.VerifyHostname(host) != nil })
}

func (f Files) pair(name Pair) pki.Pair { return pki.Pair{Cert: f[name.Cert()], Key: f[name.Key()]} }

func (f Files) put(name Pair, pair pki.Pair) { f[name.Cert()], f[name.Key()] = pair.Cert, pair.Key }

// Expiry lets one CA stand for all, which are of one age.
func (f Files) Expiry() shoot.Expiry {
	end := func(name Pair) time.Time {
		certs, err := certutil.ParseCertsPEM(f[name.Cert()])
		if err != nil {
			return time.Time{}
		}
		return certs[0].NotAfter
	}
	return shoot.Expiry{CAs: end(ClusterCA), Server: end(apiServer)}
}

// Access returns what the garden needs to let users into the control plane.
func (p Plane) Access(files Files) shoot.Access {
	return shoot.Access{
		URL: p.URL(shoot.APIServer), Issuer: issuer, ClusterCA: string(files[ClusterCA.Cert()]),
		ClientCA: string(files[ClientCA.Cert()]), ClientCAKey: string(files[ClientCA.Key()]),
	}
}

// A kubelet's probes have no credentials.
const anonymousProbes = `apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
anonymous:
  enabled: true
  conditions: [{path: /livez}, {path: /readyz}]
`
