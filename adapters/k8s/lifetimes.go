package k8s

import (
	"github.com/espalier-project/espalier/adapters/k8s/internal/lifetimes"
	"github.com/espalier-project/espalier/ports"
)

// NewLifetimes returns the Lifetimes port of a garden.
func NewLifetimes(garden *Cluster) ports.Lifetimes { return lifetimes.New(garden.inner()) }

// AddLifetimes runs service.Lifetimes, which deletes the Shoots that have outlived their Quota's lifetime.
func (c *Controllers) AddLifetimes(s Settings, service Reconciler) error {
	return lifetimes.Add(c.prepared(), s.inner(), service.Reconcile)
}
