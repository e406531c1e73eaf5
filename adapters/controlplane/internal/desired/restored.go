package desired

import (
	"maps"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Describe returns what a backup needs to know of a control plane with this spec.
func (s Spec) Describe(files certificates.Files, servedAs string) planedata.Description {
	return planedata.Description{
		CA:           string(files[certificates.ClusterCA.Cert()]),
		Identity:     files.Identity(),
		Encryption:   files[certificates.EncryptionConfig],
		ServedAs:     servedAs,
		ServiceRange: s.Settings.ServiceRange,
		Copy:         s.Copy,
	}
}

// Restored returns the spec of a hibernated control plane that has been given a backup's data.
func Restored(wanted shoot.ControlPlaneSpec, d planedata.Description) (Spec, error) {
	wanted.Hibernated, wanted.KeepEtcd = true, false
	wanted.Settings.ServiceRange = d.ServiceRange // The cluster's Services have their addresses from it.
	s, err := Spec{}.Next(wanted, d.ServedAs)
	s.Settings.ServiceRange, s.Copy = d.ServiceRange, d.Copy
	return s, err
}

// RestoredRoots returns the keys that go with a backup's data. It makes an identity if the description has none.
func RestoredRoots(name string, d planedata.Description) (certificates.Files, error) {
	roots, err := certificates.NewRoots(name, time.Now())
	if err != nil {
		return nil, err
	}
	if d.Identity != nil {
		maps.Copy(roots, certificates.Files(d.Identity).Identity()) // Only names that we know become paths.
	}
	roots[certificates.EncryptionConfig] = d.Encryption
	return roots, roots.CheckRoots()
}
