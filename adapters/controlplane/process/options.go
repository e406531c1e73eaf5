package process

import (
	"cmp"
	"path/filepath"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

// Options are what the operator chooses for the control planes in a directory. None of it is stored.
type Options struct {
	// Address is that of the shared port, if there is one. Each API server's certificate gets its name there.
	Address tenant.Address
	Limits  tenant.Limits

	// The rest is for the garden's kube-apiserver.

	// AuthenticationFile is the absolute path of an AuthenticationConfiguration, if there is one.
	// FileSetsAnonymous says whether that has the field "anonymous".
	AuthenticationFile string
	FileSetsAnonymous  bool
	// AuditPolicy is the text of one. Without it, nothing is recorded.
	AuditPolicy string
	// LoginsPath is set if the caller reviews unknown tokens for kube-apiserver, at Garden.WebhookAddress.
	LoginsPath string
}

// Configure must be called before the directory's first control plane is opened.
func (d *Directory) Configure(o Options) { d.options = o }

// plane returns the control plane that a record describes, in the folder at the path.
func (r record) plane(path string) components.Plane {
	name, o := filepath.Base(path), r.options
	plane := r.Plane(name)
	plane.Ports = r.Ports
	if !plane.Garden {
		plane.Operator.Networks = o.Limits.Networks()
		if o.Address.Host != "" {
			plane.Operator.SharedName = o.Address.ServerName(shoot.TechnicalID(name))
		}
		return plane
	}
	plane.Settings.AuditPolicy = cmp.Or(o.AuditPolicy, plane.Settings.AuditPolicy)
	plane.Operator.SharedName = o.Address.Host
	plane.Operator.AuthenticationFile, plane.Operator.FileSetsAnonymous = o.AuthenticationFile, o.FileSetsAnonymous
	if o.LoginsPath != "" {
		plane.Operator.LoginsURL = "https://" + address(r.Ports[webhookPort]) + o.LoginsPath
	}
	return plane
}
