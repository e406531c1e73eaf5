package process

import (
	"slices"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/domain/shoot"
)

// isCurrent needs the lock. What a replaced child still says is about settings that no longer count.
func (c *child) isCurrent() bool { return c.children[c.component.Name] == c }

func (c *child) report(r shoot.Readiness) {
	c.update(func() bool {
		if !c.isCurrent() {
			return false
		}
		before := c.ready[c.component.Name]
		c.ready[c.component.Name] = r
		if r.Ready {
			delete(c.failures, c.component.Name)
		}
		return r != before
	})
}

// reportFailure is for a component that has exited, or could not be started.
func (c *child) reportFailure(problem string) {
	c.update(func() bool {
		if !c.isCurrent() {
			return false
		}
		c.ready[c.component.Name] = shoot.Readiness{Problem: problem}
		c.failures[c.component.Name]++
		return true
	})
}

// markStarted notes that the component is ready. If it is the last to be so with its settings, the spec has served.
func (c *child) markStarted() (spec desired.Spec, hasServed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isCurrent() {
		return spec, false
	}
	if !slices.Contains(c.started, c.component.Name) {
		c.started = append(c.started, c.component.Name)
	}
	return c.spec, slices.Index(c.started, c.component.Name) == len(c.config.Components())-1
}
