package components

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Components find their files and keep their data in these folders. The paths are relative to the working directory,
// so that a control plane can be moved.
const (
	FilesDir = "pki"
	DataDir  = "etcd"
)

// file returns the value of a flag that names a file.
func file(name string) string { return path.Join(FilesDir, name) }

// Reads returns the sorted names of the files that the component reads: those that its flags name, and those that
// its kubeconfig names.
func (c Component) Reads(p Plane) []string {
	var names []string
	for _, value := range c.Flags(p) {
		if name, isFile := strings.CutPrefix(value, FilesDir+"/"); isFile {
			names = append(names, name)
		}
	}
	for _, leaf := range c.Certificates(p) {
		if slices.Contains(names, leaf.Kubeconfig) {
			names = append(names, leaf.Pair.Cert(), leaf.Pair.Key())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// RestartsFor returns the keys and certificates whose change a process of the component, or its Prober, would miss.
func (c Component) RestartsFor(p Plane) []string {
	names := append(c.Reads(p), c.Probe.CA.Cert(), c.Probe.Client.Cert())
	stored := p.Stored()
	return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(stored, name) })
}

// CheckConfigs fails if a configuration file cannot be made from the settings.
func (p Plane) CheckConfigs() error {
	_, err := apiServerConfigs(p)
	return err
}

// Leaves returns every certificate that the control plane's CAs sign.
func (p Plane) Leaves() []certificates.Leaf {
	var leaves []certificates.Leaf
	for _, c := range p.Components() {
		leaves = append(leaves, c.Certificates(p)...)
	}
	return append(leaves, p.userCertificates()...)
}

// Stored returns the names of the files that Complete reads. It makes the others from these.
func (p Plane) Stored() []string {
	names := certificates.Roots()
	for _, leaf := range p.Leaves() {
		names = append(names, leaf.Pair.Cert(), leaf.Pair.Key())
	}
	return names
}

// Complete returns a copy of the files with every certificate, kubeconfig and configuration file up to date.
// It fails if a root is missing or damaged.
func (p Plane) Complete(have certificates.Files, now time.Time) (certificates.Files, error) {
	cluster := certificates.Cluster{Name: p.Name, URL: p.URL(shoot.APIServer)}
	files, err := have.WithLeaves(p.Leaves(), cluster, now)
	if err != nil {
		return nil, err
	}
	if !p.Garden {
		for _, ca := range []certificates.Pair{certificates.ClusterCA, certificates.ClientCA} {
			files[signerCert(ca)] = files.Signer(ca).Cert
		}
	}
	for _, c := range p.Components() {
		if c.Configs == nil {
			continue
		}
		configs, err := c.Configs(p)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, configs)
	}
	return files, nil
}

// Expiry returns when the CAs and the API server's certificate expire. The CAs are all of the same age.
func Expiry(files certificates.Files) shoot.Expiry {
	return shoot.Expiry{CAs: files.NotAfter(certificates.ClusterCA), Server: files.NotAfter(APIServerServing)}
}
