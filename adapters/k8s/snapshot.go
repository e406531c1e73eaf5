package k8s

import (
	"context"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/sites"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Snapshot is a garden as one caller may read it, for a report. It starts no watch, repeats no
// list, and cannot write. What the caller may not read counts as absent, and is listed by Hidden.
// It answers only for ports.Cached, and is not for concurrent use.
type Snapshot struct {
	// Cluster is for the constructors of the garden's ports.
	Cluster *Cluster
	hidden  []object.Ref
	sites   map[seed.Name]func() (ports.Site, error)
}

// SnapshotOptions say what a report is about.
type SnapshotOptions struct {
	// Namespace is read in place of all namespaces, if the caller may not list a kind in all.
	Namespace string
	// Whole lists each kind at once, which is quicker for a report on many objects.
	Whole bool
}

// NewSnapshot reads nothing yet.
func NewSnapshot(garden *rest.Config, options SnapshotOptions) (*Snapshot, error) {
	s := &Snapshot{sites: map[seed.Name]func() (ports.Site, error){}}
	inner, err := kube.NewSnapshot(garden, kube.SnapshotOptions(options), s.hide)
	if err != nil {
		return s, err
	}
	s.Cluster = wrap(inner)
	return s, nil
}

func (s *Snapshot) hide(ref object.Ref) { s.hidden = append(s.hidden, ref) }

// Hidden returns what has been refused so far, in order and with repeats. A reference without a name stands for a list.
func (s *Snapshot) Hidden() []object.Ref { return slices.Clip(s.hidden) }

// Site returns a Seed's ports, without ControlPlanes. It reaches the Seed through
// its Secret, if the caller may read that, or else takes it to be in the garden's cluster.
func (s *Snapshot) Site(ctx context.Context, of seed.Seed) (ports.Site, error) {
	if s.sites[of.Name()] == nil {
		s.sites[of.Name()] = sync.OnceValues(func() (ports.Site, error) {
			seedCluster, err := sites.SnapshotOfSeed(ctx, s.Cluster.kube, of, s.hide)
			return sites.Ports(s.Cluster.kube, seedCluster, nil, 0), err
		})
	}
	return s.sites[of.Name()]()
}
