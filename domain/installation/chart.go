package installation

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
)

// Chart is a Helm chart with all that it takes to render it.
type Chart struct {
	// Archive is the packaged chart. If it is empty, the chart comes from the Registry.
	Archive  []byte
	Registry Registry

	Release, Namespace string
	// Values are the operator's and Overrides ours, both JSON objects or empty.
	Values, Overrides []byte
	// References are the data, by name and key, that Values may refer to.
	References map[string]map[string]string
	Target     Capabilities
	// NeedsGarden is true if the workloads are to get a kubeconfig for the garden.
	NeedsGarden bool
}

// Registry is where an OCI chart is.
type Registry struct {
	// Reference is host/repository:tag or host/repository@digest.
	Reference string
	// CABundle is PEM, and DockerConfig the JSON of a pull Secret. Both are optional.
	CABundle, DockerConfig []byte
}

// Capabilities are what a chart may ask about the Seed.
type Capabilities struct {
	KubernetesVersion string
	// APIVersions has each "group/version" and "group/version/Kind".
	APIVersions []string
}

// Rendering is a chart made ready for its Seed.
type Rendering struct {
	// Files have YAML documents, by the name of their template.
	Files       map[string]string
	NeedsGarden bool
}

// The reasons why a chart gives no Rendering.
const (
	ChartInvalid    object.Reason = "ChartInformationInvalid"
	ValuesFailed    object.Reason = "RenderingHelmValuesFailed"
	PullFailed      object.Reason = "OCIChartCannotBePulled"
	RenderingFailed object.Reason = "ChartCannotBeRendered"
)

// InvalidError is a fault of the chart or its values, as opposed to one of the Seed.
type InvalidError struct {
	Reason object.Reason
	Err    error
}

func (e *InvalidError) Error() string { return e.Err.Error() }

func (e *InvalidError) Unwrap() error { return e.Err }

// Invalid returns an InvalidError.
func Invalid(reason object.Reason, format string, args ...any) error {
	return &InvalidError{Reason: reason, Err: fmt.Errorf(format, args...)}
}
