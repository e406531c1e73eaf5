package blueprint

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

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

// NewRoots returns the files that a control plane keeps for life: without
// them, its users are locked out and its Secrets unreadable.
func (p Plane) NewRoots(now time.Time) (Files, error) {
	files := Files{EncryptionConfig: newEncryptionConfig()}
	for _, name := range []Pair{ClusterCA, ClientCA, EtcdCA, FrontProxyCA} {
		ca, err := pki.NewCA(p.Name+"-"+string(name), now, caValidity)
		if err != nil {
			return nil, err
		}
		files.put(name, ca)
	}
	var err error
	files[serviceAccountKey], err = keyutil.MakeEllipticPrivateKeyPEM()
	return files, err
}

// Complete returns the files with everything that derives from the roots.
// A certificate is issued only if it is missing, damaged, about to expire or short of a name.
func (p Plane) Complete(have Files, now time.Time) (Files, error) {
	for _, root := range []string{EncryptionConfig, serviceAccountKey} {
		if len(have[root]) == 0 {
			return nil, fmt.Errorf("%s is missing; restore it from a backup", root)
		}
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
	if _, err := f.pair(l.ca).Parse(); err != nil {
		return fmt.Errorf("%s or %s is missing or damaged; restore them from a backup: %w", l.ca.Cert(), l.ca.Key(), err)
	}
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

// newEncryptionConfig serves kube-apiserver and the garden's API server alike;
// each ignores the resources that it does not store.
func newEncryptionConfig() []byte {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return fmt.Appendf(nil, `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources:
  - secrets
  - internalsecrets.core.gardener.cloud
  - controllerdeployments.core.gardener.cloud
  - shootstates.core.gardener.cloud
  providers:
  - secretbox:
      keys:
      - name: key1
        secret: %s
`, base64.StdEncoding.EncodeToString(key))
}
