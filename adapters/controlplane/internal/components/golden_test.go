package components_test

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/golden"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

// samplePlanes returns control planes that, between them, take every branch of the flags and files.
func samplePlanes(t *testing.T) map[string]components.Plane {
	for _, c := range components.All() {
		require.True(t, c.Flags != nil && c.Certificates != nil, "set Flags and Certificates in the row of %s", c.Name)
	}
	ports := map[shoot.Component]int{}
	for i, name := range shoot.Components() {
		ports[name] = 12001 + i
	}
	for _, c := range components.All() {
		for _, name := range c.PortNames() {
			ports[name] = cmp.Or(ports[name], 12001+len(ports))
		}
	}
	garden := components.Plane{
		Name: "garden", Garden: true, KubernetesVersion: controlplane.KubernetesVersion, Ports: ports,
	}
	customised := components.Plane{
		Name: "shoot--dev--demo", KubernetesVersion: "1.35.4", Ports: ports,
		Settings: shoot.Settings{
			APIServerGates:         map[string]bool{"B": false, "A": true},
			ControllerManagerGates: map[string]bool{"GenericWorkload": true},
			RuntimeConfig:          map[string]bool{"batch/v1": false},
			AdmissionPlugins: []shoot.AdmissionPlugin{
				{Name: "PodNodeSelector", Config: `{"podNodeSelectorPluginConfig":{"a":"disk=ssd"}}`},
				{Name: "AlwaysPullImages"},
				{Name: "ResourceQuota", Config: "{}", Disabled: true},
			},
			ServiceRange: "10.1.0.0/16",
		},
	}
	inPods := customised
	inPods.KubernetesVersion = "1.37.0"
	inPods.Pods = &components.InPods{
		Services: map[shoot.Component]string{shoot.Etcd: "etcd.demo.svc:2379", shoot.APIServer: "api.demo.svc:443"},
		Names:    []string{"203.0.113.1", "api.example.com"},
	}
	withNodes, withNodesInPods := customised, inPods
	withNodes.Nodes = shoot.NodeSupport{Enabled: true, Tunnel: true}
	withNodesInPods.Nodes = shoot.NodeSupport{Enabled: true, PodRange: "10.2.0.0/16"}
	sharedGarden, tenants := garden, customised
	sharedGarden.Settings.AuditPolicy = "rules: []"
	sharedGarden.Operator = components.Operator{
		SharedName: "garden.example.com", AuthenticationFile: "/etc/oidc.yaml", LoginsURL: "https://127.0.0.1:1/logins",
	}
	tenants.Issuer = "https://shoot--dev--demo.espalier.internal"
	tenants.Operator = components.Operator{
		SharedName: "shoot--dev--demo.garden.example.com",
		Networks:   tenant.Networks{Limited: true, Exceptions: "10.1.0.0/16"},
	}
	tenants.Settings = shoot.Settings{
		Authentication: "{kind: AuthenticationConfiguration, jwt: [{issuer: {url: 'https://id.example.com'}}]}",
		AuditPolicy:    "rules: []",
		ServiceAccounts: shoot.ServiceAccounts{
			Issuer: "https://new.example.com", AcceptedIssuers: []string{"https://old.example.com"},
			NoExtension: true, MaxExpiration: 30 * day,
		},
	}
	return map[string]components.Plane{
		"shared-garden": sharedGarden, "shared-shoot": tenants,
		"garden": garden, "shoot": customised, "pods": inPods, "nodes": withNodes, "nodes-pods": withNodesInPods,
	}
}

// A change of flags or files restarts the components of every control plane when Espalier is upgraded.
func TestFlagsAndFilesMatchTheGoldenFiles(t *testing.T) {
	for name, plane := range samplePlanes(t) {
		var text strings.Builder
		for _, c := range plane.Components() {
			fmt.Fprintf(&text, "%s\n  %s\n", c.Name, strings.Join(c.Args(plane), "\n  "))
			fmt.Fprintf(&text, "  reads %s\n\n", strings.Join(c.Reads(plane), " "))
		}
		files := newFiles(t, plane)
		for _, file := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(&text, "%s: %s\n", file, describe(t, file, files[file]))
		}
		fmt.Fprintf(&text, "\nstored: %s\n", strings.Join(plane.Stored(), " "))
		golden.Equal(t, name+".txt", text.String())
	}
}

// describe returns what a file says, without its random parts.
func describe(t *testing.T, name string, content []byte) string {
	switch {
	case path.Ext(name) == ".key", name == certificates.EncryptionConfig:
		return "secret"
	case path.Ext(name) == ".crt":
		certs, err := certutil.ParseCertsPEM(content)
		require.NoError(t, err)
		c := certs[0]
		return fmt.Sprintf("%s, from %s, until %d, for %v %v",
			c.Subject, c.Issuer, c.NotAfter.Year(), c.DNSNames, c.IPAddresses)
	case path.Ext(name) == ".kubeconfig" && name != "logins.kubeconfig":
		config, err := clientcmd.Load(content)
		require.NoError(t, err)
		user, cluster := config.AuthInfos[config.CurrentContext], config.Clusters[config.CurrentContext]
		return fmt.Sprintf("%s at %s, files [%s %s], embedded %t",
			config.CurrentContext, cluster.Server, user.ClientCertificate, user.ClientKey, len(user.ClientKeyData) > 0)
	}
	return fmt.Sprintf("%q", content)
}
