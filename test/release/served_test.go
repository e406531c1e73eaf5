package release

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"
)

var (
	routePattern = regexp.MustCompile(`\.Handle(?:Func)?\("GET (/[^"{]*)"`)
	ownGroups    = regexp.MustCompile(`(gardener\.cloud|espalier\.dev)/`)
)

// routesIn finds the paths that a version serves beside its metrics. An HTTP server does not list its own.
func routesIn(t *testing.T, v version) []string {
	source := os.DirFS(v.source)
	files, err := fs.Glob(source, "app/*.go")
	require.NoError(t, err)
	var routes []string
	for _, name := range files {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(source, name)
		require.NoError(t, err)
		for _, match := range routePattern.FindAllSubmatch(text, -1) {
			routes = append(routes, string(match[1]))
		}
	}
	require.Contains(t, routes, "/healthz")
	return routes
}

// served lists the routes that answer, the metrics of one scrape, and what the API offers in Gardener's groups.
func (g *garden) served(t require.TestingT, routes []string) []string {
	var items []string
	for _, route := range routes {
		response, err := http.Get(strings.TrimSuffix(g.ready.Metrics, "/metrics") + route)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		if response.StatusCode == http.StatusOK {
			items = append(items, "GET "+route)
		}
	}
	items = append(items, g.scrape(t)...)
	return append(items, g.resources(t)...)
}

func (g *garden) scrape(t require.TestingT) []string {
	response, err := http.Get(g.ready.Metrics)
	require.NoError(t, err)
	defer response.Body.Close() //nolint:errcheck // It was only read.
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	require.NoError(t, err)
	var items []string
	for name, family := range families {
		items = append(items, fmt.Sprintf("%s is a %s", name, family.GetType()))
		for _, label := range family.GetMetric()[0].GetLabel() {
			items = append(items, name+"{"+label.GetName()+"}")
		}
	}
	return items
}

// resources leaves out the groups of Kubernetes, which keeps its own promises.
func (g *garden) resources(t require.TestingT) []string {
	api, err := discovery.NewDiscoveryClientForConfig(g.config)
	require.NoError(t, err)
	_, lists, err := api.ServerGroupsAndResources()
	require.NoError(t, err)
	var items []string
	for _, list := range lists {
		if !ownGroups.MatchString(list.GroupVersion) {
			continue
		}
		for _, resource := range list.APIResources {
			path := list.GroupVersion + "/" + resource.Name
			for _, verb := range resource.Verbs {
				items = append(items, verb+" "+path)
			}
			for _, shortName := range resource.ShortNames {
				items = append(items, shortName+" is short for "+path)
			}
		}
	}
	return items
}
