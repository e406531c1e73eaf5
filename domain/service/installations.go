package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Installations installs, watches over and removes the extensions on our Seeds.
type Installations struct {
	Installations ports.Installations
	Charts        ports.Charts
	Sites         ports.Sites
	Events        ports.Events
	Clock         ports.Clock
	// CarePeriod is the time between two checks of an installation's health.
	CarePeriod time.Duration
}

type installationRule func(installation.Facts, time.Time) installation.Decision

// Require tells an installation whether objects still need it.
func (s *Installations) Require(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := s.decide(ctx, key, installation.DecideRequired, withUsage)
	if err != nil {
		return 0, err
	}
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}

// Check reports an installation's health.
func (s *Installations) Check(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := s.decide(ctx, key, installation.CheckHealth, withRelease)
	if err != nil || d.Verdict.Reason == object.NotOurs {
		return 0, err
	}
	d.Again = s.CarePeriod
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}

// Install renders and deploys an installation's chart, or removes it.
func (s *Installations) Install(ctx context.Context, key object.Key) (time.Duration, error) {
	facts, d, err := s.decide(ctx, key, installation.DecideInstall, forRemoval)
	i := facts.Installation
	site, served := s.Sites.Site(i.Seed)
	if err != nil || !served {
		return 0, err
	}
	var failure error
	if d.Verdict.Reason == installation.Installing {
		if failure = s.deploy(ctx, site, i); failure != nil && !isFailure(failure) {
			return 0, failure
		}
		d = installation.ConcludeInstall(i, failure, s.Clock.Now())
	}
	again, err := carryOut(ctx, d, s.applyOn(site), s.Events)
	if isFailure(err) && i.Terminating && facts.Unused() {
		_, failure = carryOut(ctx, installation.FailRemoval(i, err, s.Clock.Now()), s.Installations.Apply, s.Events)
	}
	return again, errors.Join(failure, err)
}

func (s *Installations) deploy(ctx context.Context, site ports.Site, i extension.Installation) error {
	chart, err := s.Installations.Chart(ctx, i)
	if err != nil {
		return err
	}
	if chart.Target, err = site.Releases.Capabilities(ctx); err != nil {
		return err
	}
	rendering, err := s.Charts.Render(ctx, chart)
	if err != nil {
		return err
	}
	return site.Releases.Deploy(ctx, i, rendering)
}

func (s *Installations) applyOn(site ports.Site) func(context.Context, installation.Change) error {
	return func(ctx context.Context, change installation.Change) error {
		if c, onSeed := change.(installation.Uninstall); onSeed {
			return site.Releases.Uninstall(ctx, c.Installation)
		}
		return s.Installations.Apply(ctx, change)
	}
}

// seedFacts adds what only the Seed can say about an installation.
type seedFacts func(context.Context, ports.Site, *installation.Facts, ports.Freshness) error

func (s *Installations) decide(ctx context.Context, key object.Key, rule installationRule, more ...seedFacts) (installation.Facts, installation.Decision, error) {
	return decide(func(fresh ports.Freshness) (installation.Facts, error) {
		facts, err := s.Installations.Facts(ctx, key.Name, fresh)
		site, served := s.Sites.Site(facts.Installation.Seed)
		for i := 0; err == nil && served && i < len(more); i++ {
			err = more[i](ctx, site, &facts, fresh)
		}
		return facts, err
	}, func(f installation.Facts) installation.Decision {
		if _, served := s.Sites.Site(f.Installation.Seed); !served {
			return object.Because[installation.Change](object.NotOurs, "The installation is not on a Seed of ours.")
		}
		return rule(f, s.Clock.Now())
	})
}

func withUsage(ctx context.Context, site ports.Site, f *installation.Facts, fresh ports.Freshness) (err error) {
	f.Usage = map[extension.Resource]extension.Usage{}
	for _, resource := range f.Registration.Resources {
		if f.Usage[resource], err = site.ExtensionObjects.Usage(ctx, resource, fresh); err != nil {
			return err
		}
	}
	return nil
}

func withRelease(ctx context.Context, site ports.Site, f *installation.Facts, fresh ports.Freshness) error {
	f.Release, f.ReleaseErr = site.Releases.Release(ctx, f.Installation, fresh)
	return ctx.Err()
}

// forRemoval asks the Seed live: nothing would tell the installer when a cache has caught up.
func forRemoval(ctx context.Context, site ports.Site, f *installation.Facts, _ ports.Freshness) error {
	if !f.Installation.Terminating {
		return nil
	}
	return errors.Join(withRelease(ctx, site, f, ports.Live), withUsage(ctx, site, f, ports.Live))
}
