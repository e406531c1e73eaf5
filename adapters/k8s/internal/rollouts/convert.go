package rollouts

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
)

// apiRollout is the API's form of a rollout.Rollout. install/manifests/rollouts.yaml has its schema. The kind is in no
// scheme, because a program may bring a scheme that was complete for an earlier release.
type apiRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec   `json:"spec"`
	Status            status `json:"status,omitzero"`
}

type spec struct {
	Selector       string          `json:"selector"`
	AllNamespaces  bool            `json:"allNamespaces,omitempty"`
	Version        string          `json:"version"`
	MaxUnavailable int             `json:"maxUnavailable,omitempty"`
	Soak           metav1.Duration `json:"soak"`
	Paused         bool            `json:"paused,omitempty"`
	Aborted        bool            `json:"aborted,omitempty"`
	Resumes        int             `json:"resumes,omitempty"`
	Ignored        []string        `json:"ignored,omitempty"`
	Author         author          `json:"author"`
}

type author struct {
	User   string   `json:"user"`
	Groups []string `json:"groups,omitempty"`
}

type status struct {
	Phase              rollout.Phase    `json:"phase,omitempty"`
	Message            string           `json:"message,omitempty"`
	ObservedGeneration int64            `json:"observedGeneration,omitempty"`
	Version            string           `json:"version,omitempty"`
	Wave               int              `json:"wave,omitempty"`
	SoakBegan          metav1.MicroTime `json:"soakBegan,omitzero"`
	CanaryPassed       bool             `json:"canaryPassed,omitempty"`
	HaltedBy           string           `json:"haltedBy,omitempty"`
	Resumes            int              `json:"resumes,omitempty"`
	Forbidden          []string         `json:"forbidden,omitempty"`
	Upgraded           int              `json:"upgraded"`
	Selected           int              `json:"selected"`
}

func blank() *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(convert.GVK(object.Rollout))
	return o
}

func keyOf(text string) object.Key {
	namespace, name, _ := strings.Cut(text, "/")
	return object.Key{Namespace: namespace, Name: name}
}

func fromAPI(o *unstructured.Unstructured) (rollout.Rollout, error) {
	var stored apiRollout
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &stored)
	spec, status := stored.Spec, stored.Status
	return rollout.Rollout{
		Meta: convert.Meta(o),
		Spec: rollout.Spec{
			Selector:       spec.Selector,
			AllNamespaces:  spec.AllNamespaces,
			Version:        spec.Version,
			MaxUnavailable: spec.MaxUnavailable,
			Soak:           spec.Soak.Duration,
			Paused:         spec.Paused,
			Aborted:        spec.Aborted,
			Resumes:        spec.Resumes,
			Ignored:        convert.Each(spec.Ignored, keyOf),
			Author:         rollout.Author(spec.Author),
		},
		Status: rollout.Status{
			Phase:              status.Phase,
			Message:            status.Message,
			ObservedGeneration: status.ObservedGeneration,
			Version:            status.Version,
			Wave:               status.Wave,
			SoakBegan:          status.SoakBegan.UTC(),
			CanaryPassed:       status.CanaryPassed,
			HaltedBy:           keyOf(status.HaltedBy),
			Resumes:            status.Resumes,
			Forbidden:          convert.Each(status.Forbidden, keyOf),
			Upgraded:           status.Upgraded,
			Selected:           status.Selected,
		},
	}, err
}

func apiSpec(s rollout.Spec) spec {
	return spec{
		Selector:       s.Selector,
		AllNamespaces:  s.AllNamespaces,
		Version:        s.Version,
		MaxUnavailable: s.MaxUnavailable,
		Soak:           metav1.Duration{Duration: s.Soak},
		Paused:         s.Paused,
		Aborted:        s.Aborted,
		Resumes:        s.Resumes,
		Ignored:        convert.Each(s.Ignored, object.Key.String),
		Author:         author(s.Author),
	}
}

func apiStatus(s rollout.Status) status {
	return status{
		Phase:              s.Phase,
		Message:            s.Message,
		ObservedGeneration: s.ObservedGeneration,
		Version:            s.Version,
		Wave:               s.Wave,
		SoakBegan:          metav1.MicroTime{Time: s.SoakBegan},
		CanaryPassed:       s.CanaryPassed,
		HaltedBy:           s.HaltedBy.String(),
		Resumes:            s.Resumes,
		Forbidden:          convert.Each(s.Forbidden, object.Key.String),
		Upgraded:           s.Upgraded,
		Selected:           s.Selected,
	}
}

// replacing returns a patch that sets the spec or the status whole, unless the Rollout has changed.
func replacing[Part spec | status](of object.Meta, path string, part Part) client.Patch {
	value, _ := json.Marshal(part) // It cannot fail.
	const format = `[{"op":"add","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":%q,"value":%s}]`
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, format, of.Revision, path, value))
}
