// Package shootca names the objects in which the garden keeps a Shoot's
// certificate authorities: the Shoot controller writes them, the API server
// issues kubeconfigs from them.
package shootca

// The roles of the objects, which are also the suffixes of their names.
const (
	Client  = "ca-client"
	Cluster = "ca-cluster"
)

// The keys of their data.
const (
	CertKey       = "ca.crt"
	PrivateKeyKey = "ca.key"
	// EndpointKey has the URL that the API server's certificate is for.
	EndpointKey = "endpoint"
)

// Name returns the name of a Shoot's object of a role.
func Name(shoot, role string) string { return shoot + "." + role }
