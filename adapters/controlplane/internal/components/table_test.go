package components_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/domain/shoot"
)

// A test in cmd/espalier/internal/servers compares shoot.AllComponents with what `espalier child` can run.
func TestTheTableHasTheDomainsComponents(t *testing.T) {
	var rows []shoot.Component
	for _, c := range components.All() {
		rows = append(rows, c.Name)
		assert.Contains(t, shoot.AllComponents(), c.Name,
			"add %s to the components in domain/shoot, and its program to cmd/espalier/internal/servers", c.Name)
	}
	for _, name := range shoot.AllComponents() {
		assert.Contains(t, rows, name, "describe %s in a file of this package, and add it to the table in table.go", name)
	}
	if !t.Failed() {
		assert.Equal(t, shoot.AllComponents(), rows, "list each component once, and in the same order in both places")
	}
}

func TestAnUnknownComponentIsAnError(t *testing.T) {
	found, err := components.Plane{}.Lookup(shoot.APIServer)
	require.NoError(t, err)
	assert.Equal(t, shoot.APIServer, found.Name)

	_, err = components.Plane{}.Lookup("coffee-maker")
	assert.EqualError(t, err, `there is no component "coffee-maker"`)
}

// This order also rules out a cycle.
func TestEachComponentIsListedAfterThoseThatItNeeds(t *testing.T) {
	var earlier []shoot.Component
	for _, c := range components.All() {
		for _, needed := range c.Needs {
			assert.Contains(t, earlier, needed,
				"%s needs %s, which must be above it in the table and must not need it in turn", c.Name, needed)
		}
		earlier = append(earlier, c.Name)
	}
}

func TestAComponentStartsOnceAllThatItNeedsIsReady(t *testing.T) {
	c := components.Component{Needs: []shoot.Component{"a", "b"}}
	health := map[shoot.Component]shoot.Readiness{"a": {Ready: true}, "other": {Problem: "it exited"}}
	assert.False(t, c.CanStart(health))

	health["b"] = shoot.Readiness{Ready: true}
	assert.True(t, c.CanStart(health))
}

func TestEveryRowIsFilledIn(t *testing.T) {
	for _, c := range components.All() {
		for field, isSet := range map[string]bool{
			"Replicas":          c.Replicas > 0,
			"Flags":             c.Flags != nil,
			"Certificates":      c.Certificates != nil,
			"Probe.ReadyPath":   c.Probe.ReadyPath != "",
			"Probe.LivePath":    c.Probe.LivePath != "",
			"Probe.CA":          c.Probe.CA != "",
			"Probe.Client":      c.Probe.Client != "",
			"Pod.Name":          c.Pod.Name != "",
			"Pod.AppLabel":      c.Pod.AppLabel != "",
			"Pod.RoleLabel":     c.Pod.RoleLabel != "",
			"Pod.PriorityClass": c.Pod.PriorityClass != "",
			"Pod.Port":          c.Pod.Port > 0,
		} {
			assert.True(t, isSet, "set %s in the row of %s", field, c.Name)
		}
		for field, quantity := range map[string]string{"Pod.CPU": c.Pod.CPU, "Pod.Memory": c.Pod.Memory} {
			_, err := resource.ParseQuantity(quantity)
			assert.NoError(t, err, "set %s in the row of %s to a quantity", field, c.Name)
		}
		if len(samplePlanes(t)["nodes"].Dependents(c)) > 0 {
			assert.True(t, c.Pod.Service != "" && c.Pod.ServicePort > 0,
				"other components need %s, so set Pod.Service and Pod.ServicePort in its row", c.Name)
		}
	}
}

func TestTheRowsAskForNothingThatTheHostsCannotDo(t *testing.T) {
	var storeData, serveAPI []shoot.Component
	for _, c := range components.All() {
		if c.StoresData {
			storeData = append(storeData, c.Name)
		}
		if c.ServesAPI {
			serveAPI = append(serveAPI, c.Name)
		}
		if c.Singleton && c.Replicas > 1 {
			const why = "%s must elect a leader before it can have more replicas"
			assert.Contains(t, c.Args(components.Plane{}), components.Unelected, why, c.Name)
			replicated := components.Plane{Pods: &components.InPods{Replicated: true}}
			assert.Contains(t, c.Args(replicated), "--leader-elect=true", why, c.Name)
		}
	}
	assert.Equal(t, []shoot.Component{shoot.Etcd}, storeData, "the hosts guard one data folder, which is etcd's")
	assert.Equal(t, []shoot.Component{shoot.APIServer}, serveAPI, "a control plane has one address for its users")
}

func TestNoTwoRowsShareAName(t *testing.T) {
	var names []string
	claim := func(name string) {
		assert.False(t, slices.Contains(names, name), "%s is in the table twice; give each its own name", name)
		names = append(names, name)
	}
	for _, c := range components.All() {
		claim("the workload " + c.Pod.Name)
		if c.Pod.Service != "" {
			claim("the Service " + c.Pod.Service)
		}
	}
	for _, root := range certificates.Roots() {
		claim("the file " + root)
	}
	for _, leaf := range samplePlanes(t)["nodes"].Leaves() {
		claim("the file " + leaf.Pair.Cert())
		if leaf.Kubeconfig != "" {
			claim("the file " + leaf.Kubeconfig)
		}
	}
}

func TestEveryFileThatAComponentReadsIsMade(t *testing.T) {
	for host, plane := range samplePlanes(t) {
		files := newFiles(t, plane)
		for _, c := range plane.Components() {
			require.NotEmpty(t, c.Reads(plane), "the flags of %s must name its serving certificate", c.Name)
			probeFiles := []string{c.Probe.CA.Cert(), c.Probe.Client.Cert(), c.Probe.Client.Key()}
			for _, name := range slices.Concat(c.Reads(plane), probeFiles) {
				assert.True(t, len(files[name]) > 0,
					"the flags or the probe of %s name %s, but nothing makes it (%s); add it to Certificates or Configs",
					c.Name, name, host)
			}
		}
	}
}

func TestEveryComponentHasACertificateThatItsProbeTrusts(t *testing.T) {
	plane := samplePlanes(t)["nodes"]
	for _, c := range components.All() {
		serves := func(leaf certificates.Leaf) bool {
			return leaf.CA == c.Probe.CA && slices.Contains(leaf.Subject.Hosts, "127.0.0.1")
		}
		assert.True(t, slices.ContainsFunc(c.Certificates(plane), serves),
			"give %s a certificate from %s whose Subject.Hosts are p.hosts(its name)", c.Name, c.Probe.CA)
	}
}
