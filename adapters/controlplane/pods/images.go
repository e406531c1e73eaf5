package pods

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	"oras.land/oras-go/v2/registry"
	strictjson "sigs.k8s.io/json"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/internal/documents"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

const upstream = "registry.k8s.io/"

// ImageVector gives the image of a component for a Kubernetes version. The zero value gives upstream's.
type ImageVector struct{ entries []entry }

// entry has the keys of Gardener's image vectors.
type entry struct {
	Name shoot.Component `json:"name"`
	// Ref is a whole reference. Otherwise Repository and Tag each default to upstream's.
	Ref        string `json:"ref"`
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
	// TargetVersion limits the entry to some Kubernetes versions.
	TargetVersion string `json:"targetVersion"`

	versions *semver.Constraints
}

// ReadImageVector reads a list under the key "images". The first entry that fits counts.
func ReadImageVector(r io.Reader) (ImageVector, error) {
	var vector ImageVector
	err := documents.Each(r, func(document []byte) error {
		var file struct {
			Images []entry `json:"images"`
		}
		unknown, err := strictjson.UnmarshalStrict(document, &file)
		for i := 0; err == nil && len(unknown) == 0 && i < len(file.Images); i++ {
			if err = file.Images[i].complete(); err != nil {
				err = fmt.Errorf("images[%d]: %w", i, err)
			}
		}
		vector.entries = append(vector.entries, file.Images...)
		return errors.Join(append(unknown, err)...)
	})
	if err == nil && len(vector.entries) == 0 {
		err = errors.New("it lists no images")
	}
	return vector, err
}

// complete checks the entry, and parses its TargetVersion.
func (e *entry) complete() error {
	component := object.First(components.All(), func(c components.Component) bool { return c.Name == e.Name })
	if component.Name == "" {
		return fmt.Errorf("name %q is not one of %v", e.Name, shoot.AllComponents())
	}
	if (e.Ref == "") == (e.Repository+e.Tag == "") {
		return errors.New("give either ref, or repository, tag or both")
	}
	var err error
	e.versions, err = semver.NewConstraint(cmp.Or(e.TargetVersion, "*"))
	if err != nil {
		return fmt.Errorf("targetVersion: %w", err)
	}
	if _, err := registry.ParseReference(e.image(component, "1.0.0")); err != nil {
		return fmt.Errorf("it must name an image along with its registry: %w", err)
	}
	return nil
}

// image fills in what the entry leaves open. The zero entry gives upstream's image.
func (e entry) image(c components.Component, version string) string {
	if e.Ref != "" {
		return e.Ref
	}
	repository := cmp.Or(e.Repository, upstream+cmp.Or(c.Pod.Repository, string(c.Name)))
	tag := cmp.Or(e.Tag, c.Pod.ImageTag, "v"+version)
	if strings.HasPrefix(tag, "sha256:") {
		return repository + "@" + tag
	}
	return repository + ":" + tag
}

func (v ImageVector) images(spec desired.Spec) (map[shoot.Component]string, error) {
	version := spec.KubernetesVersion
	parsed, err := semver.StrictNewVersion(version)
	if err != nil {
		return nil, shoot.Misconfigured("there are no images for Kubernetes %q: %v", version, err)
	}
	images := map[shoot.Component]string{}
	for _, c := range spec.Plane("").Components() {
		fits := func(e entry) bool { return e.Name == c.Name && e.versions.Check(parsed) }
		chosen := object.First(v.entries, fits)
		if chosen.Name == "" && c.Name == shoot.Scheduler {
			chosen = schedulerBeside(images[shoot.ControllerManager])
		}
		images[c.Name] = chosen.image(c, version)
	}
	return images, nil
}

// schedulerBeside is for a vector that names a mirror of upstream's images, but not kube-scheduler.
func schedulerBeside(controllerManager string) entry {
	image, _ := registry.ParseReference(controllerManager) // It was checked with its entry.
	folder, name := path.Split(image.Repository)
	if name != string(shoot.ControllerManager) {
		return entry{}
	}
	return entry{Repository: path.Join(image.Registry, folder, string(shoot.Scheduler))}
}
