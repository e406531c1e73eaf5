// Package helm renders the charts of extensions with Helm's engine. It talks to
// no cluster: a template's lookup finds nothing.
package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path"
	"strings"
	"text/template"

	apiutils "github.com/gardener/gardener/pkg/apis/utils"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/ports"
)

// New returns the Charts port. Its requests to registries carry the user agent.
func New(userAgent string) ports.Charts { return charts{userAgent} }

type charts struct{ userAgent string }

// values is a level of a chart's values.
type values = map[string]any

func (c charts) Render(ctx context.Context, chart installation.Chart) (installation.Rendering, error) {
	all, err := valuesOf(chart)
	if err != nil {
		return installation.Rendering{}, err
	}
	if len(chart.Archive) == 0 {
		chart.Archive, err = c.pull(ctx, chart.Registry)
		if err != nil {
			err = installation.Invalid(installation.PullFailed, "pulling %s: %w", chart.Registry.Reference, err)
			return installation.Rendering{}, err
		}
	}
	files, err := render(ctx, chart, all)
	if err != nil {
		return installation.Rendering{}, installation.Invalid(installation.RenderingFailed, "rendering the chart: %w", err)
	}
	return installation.Rendering{Files: files, NeedsGarden: chart.NeedsGarden}, nil
}

func valuesOf(chart installation.Chart) (values, error) {
	var own, overrides values
	for into, text := range map[*values][]byte{&own: chart.Values, &overrides: chart.Overrides} {
		if len(text) == 0 {
			continue
		}
		if err := json.Unmarshal(text, into); err != nil {
			return nil, installation.Invalid(installation.ChartInvalid, "helm.values must be an object: %w", err)
		}
	}
	// Values are expanded only if there are references. Otherwise a template in them is for the chart's own tpl calls.
	if len(chart.References) > 0 && own != nil {
		filled, err := apiutils.WalkStructure(own, func(text string) (any, error) { return fill(text, chart.References) })
		if err != nil {
			return nil, installation.Invalid(installation.ValuesFailed, "helm.values: %w", err)
		}
		own = filled.(values)
	}
	return loader.MergeMaps(own, overrides), nil
}

func fill(text string, references map[string]map[string]string) (string, error) {
	parsed, err := template.New("value").Option("missingkey=error").Parse(text)
	if err != nil {
		return "", err
	}
	resources := values{}
	for name, data := range references {
		resources[name] = values{"data": data}
	}
	var filled strings.Builder
	err = parsed.Execute(&filled, values{"resources": resources})
	return filled.String(), err
}

func render(ctx context.Context, c installation.Chart, all values) (map[string]string, error) {
	chart, err := loader.LoadArchive(bytes.NewReader(c.Archive))
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(chart, all); err != nil {
		return nil, err
	}
	version, err := common.ParseKubeVersion(c.Target.KubernetesVersion)
	if err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = c.Target.APIVersions
	release := common.ReleaseOptions{Name: c.Release, Namespace: c.Namespace, Revision: 1, IsInstall: true}
	input, err := commonutil.ToRenderValues(chart, all, release, capabilities)
	if err != nil {
		return nil, err
	}
	files, err := engine.Engine{}.RenderWithContext(ctx, chart, input)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return path.Base(name) == "NOTES.txt" })
	for _, crd := range chart.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	return files, nil
}
