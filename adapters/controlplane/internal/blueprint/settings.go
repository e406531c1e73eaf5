package blueprint

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Only the servers in the espalier binary have this flag.
const reportedVersionFlag = "reported-version"

// chosen returns the flags that the version and the settings call for.
func (p Plane) chosen(component shoot.Component) flags {
	set := p.versionFlags(component)
	if component == shoot.ControllerManager {
		set["feature-gates"] = switches(p.Settings.ControllerManagerGates)
	} else {
		plugins := map[bool][]string{}
		for _, plugin := range p.Settings.AdmissionPlugins {
			plugins[plugin.Disabled] = append(plugins[plugin.Disabled], plugin.Name)
		}
		set["feature-gates"], set["runtime-config"] = switches(p.Settings.APIServerGates), switches(p.Settings.RuntimeConfig)
		set["enable-admission-plugins"], set["disable-admission-plugins"] = strings.Join(plugins[false], ","), strings.Join(plugins[true], ",")
		// The API server's address is IPv4, and its Services' must be so too.
		if services, err := netip.ParsePrefix(p.Settings.ServiceRange); err == nil && services.Addr().Is4() {
			set["service-cluster-ip-range"] = services.String()
		}
	}
	maps.DeleteFunc(set, func(_, value string) bool { return value == "" })
	return set
}

// versionFlags have the embedded release stand for another. In pods, each release has an image of its own.
func (p Plane) versionFlags(component shoot.Component) flags {
	set := flags{}
	embedded := version.MustParseGeneric(controlplane.KubernetesVersion)
	wanted, err := version.ParseGeneric(p.KubernetesVersion)
	if err != nil || p.Pods != nil || wanted.EqualTo(embedded) {
		return set
	}
	if wanted.Minor() != embedded.Minor() {
		set["emulated-version"] = fmt.Sprintf("%d.%d", wanted.Major(), wanted.Minor())
	}
	if component == shoot.APIServer {
		set[reportedVersionFlag] = fmt.Sprintf("%d.%d.%d", wanted.Major(), wanted.Minor(), wanted.Patch())
	}
	return set
}

// restartFlags are those whose change is worth a restart. Every patch of a minor runs the same
// code, so a new patch is reported only from the next start on.
func (p Plane) restartFlags(component shoot.Component) flags {
	set := p.flags(component)
	delete(set, reportedVersionFlag)
	return set
}

func switches(all map[string]bool) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		items = append(items, fmt.Sprintf("%s=%t", name, all[name]))
	}
	return strings.Join(items, ",")
}

func (p Plane) admissionConfig() ([]byte, error) {
	type configured struct {
		Name          string          `json:"name"`
		Configuration json.RawMessage `json:"configuration"`
	}
	file := struct {
		APIVersion string       `json:"apiVersion"`
		Kind       string       `json:"kind"`
		Plugins    []configured `json:"plugins"`
	}{APIVersion: "apiserver.config.k8s.io/v1", Kind: "AdmissionConfiguration"}
	for _, plugin := range p.Settings.AdmissionPlugins {
		if plugin.Config != "" && !plugin.Disabled {
			file.Plugins = append(file.Plugins, configured{plugin.Name, json.RawMessage(plugin.Config)})
		}
	}
	return json.Marshal(file)
}
