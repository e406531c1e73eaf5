// Package insight answers questions about a garden: how it stands, why an object is as it is, and what
// the controllers would do. It gathers through the controllers' ports and gatherers, and asks their rules.
package insight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Garden is what the answers are drawn from.
type Garden struct {
	Inventory     ports.Inventory
	Projects      ports.Projects
	Bindings      ports.Bindings
	References    ports.References
	Shoots        ports.Shoots
	Seeds         ports.Seeds
	Catalogs      ports.Catalogs
	Installations ports.Installations
	Lifetimes     ports.Lifetimes
	Maintenance   ports.Maintenance
	Rollouts      ports.Rollouts
	Troubles      ports.Troubles
	// Site returns a Seed's ports, without ControlPlanes. It fails for a Seed that the caller cannot reach.
	Site func(context.Context, seed.Seed) (ports.Site, error)
	// Hidden lists the reads that have been refused so far. The ports return such objects as absent.
	Hidden func() []object.Ref

	Policy Policy
	Now    time.Time
}

// Policy is how the controllers are configured.
type Policy struct {
	// Given is false if these are merely the defaults.
	Given     bool
	Staleness project.StalePolicy
	Quotas    []project.QuotaRule
	Shoots    shoot.Policy
	Seeds     seed.MonitorPolicy
}

// Object names an object in a report.
type Object struct {
	Kind      object.Kind `json:"kind"`
	Namespace string      `json:"namespace,omitempty"`
	Name      string      `json:"name"`
}

func objectOf(kind object.Kind, key object.Key) Object { return Object{kind, key.Namespace, key.Name} }

func (o Object) key() object.Key { return object.Key{Namespace: o.Namespace, Name: o.Name} }
func (o Object) ref() object.Ref { return object.Ref{Kind: o.Kind, Key: o.key()} }

func (o Object) String() string { return o.ref().String() }

// IsNamespaced reports whether objects of a kind have a namespace. It knows the kinds that reports are about.
func IsNamespaced(kind object.Kind) bool {
	clusterScoped := []object.Kind{
		object.Project, object.Seed, object.CloudProfile, object.ExposureClass,
		object.ControllerInstallation, object.ControllerRegistration, object.ControllerDeployment,
	}
	return !slices.Contains(clusterScoped, kind)
}

// hiddenKinds sums up the reads that were refused, as in "Secrets in garden-dev".
func (g Garden) hiddenKinds() (kinds []string) {
	for _, ref := range g.Hidden() {
		where := " across the garden"
		if ref.Key.Namespace != "" {
			where = " in " + ref.Key.Namespace
		}
		kinds = append(kinds, plural(ref.Kind)+where)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func plural(kind object.Kind) string {
	if stem, found := strings.CutSuffix(string(kind), "y"); found {
		return stem + "ies"
	}
	if strings.HasSuffix(string(kind), "s") {
		return string(kind) + "es"
	}
	return string(kind) + "s"
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// timeOrNil gives a time the form that it has in a report's JSON, where a zero time is left out.
func timeOrNil(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}

func join[T any](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, ", ")
}
