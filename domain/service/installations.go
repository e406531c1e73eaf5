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

// Installations is the service of the three controllers of the ControllerInstallations on our Seeds.
// Each has a method of its own: Install, Check and Require.
type Installations struct {
	Installations ports.Installations
	Charts        ports.Charts
	Sites         ports.Sites
	Events        ports.Events
	Clock         ports.Clock
	// CarePeriod is the time between two checks of an installation's health.
	CarePeriod time.Duration
}

// Check reports an installation's health.
func (s *Installations) Check(ctx context.Context, key object.Key) (time.Duration, error) {
	_, d, err := s.decide(ctx, key, gatherRelease, installation.CheckHealth)
	if err != nil || d.Verdict.Reason == object.NotOurs {
		return 0, err
	}
	d.Again = s.CarePeriod
	return carryOut(ctx, d, s.Installations.Apply, s.Events)
}

// Install renders and deploys an installation's chart, or removes it.
func (s *Installations) Install(ctx context.Context, key object.Key) (time.Duration, error) {
	facts, d, err := s.decide(ctx, key, gatherForRemoval, installation.DecideInstall)
	i := facts.Installation
	site, served := s.Sites.Site(i.Seed)
	if err != nil || !served {
		return 0, err
	}
	var failure error
	if d.Verdict.Reason == installation.Installing {
		failure = s.deploy(ctx, site, i)
		if failure != nil && !isFailure(failure) {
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
	chart.Target, err = site.Releases.Capabilities(ctx)
	if err != nil {
		return err
	}
	rendering, err := s.Charts.Render(ctx, chart)
	if err != nil {
		return err
	}
	return site.Releases.Deploy(ctx, i, rendering)
}

// applyOn sends each change to the cluster that stores it.
func (s *Installations) applyOn(site ports.Site) func(context.Context, installation.Change) error {
	return func(ctx context.Context, change installation.Change) error {
		if c, onSeed := change.(installation.Uninstall); onSeed {
			return site.Releases.Uninstall(ctx, c.Installation)
		}
		return s.Installations.Apply(ctx, change)
	}
}

// decide asks a rule about an installation on one of our Seeds, with the garden's facts and those that fromSeed adds.
func (s *Installations) decide(
	ctx context.Context,
	key object.Key,
	fromSeed seedGatherer,
	rule func(installation.Facts, time.Time) installation.Decision,
) (installation.Facts, installation.Decision, error) {
	gather := func(fresh ports.Freshness) (installation.Facts, error) {
		facts, err := s.Installations.Facts(ctx, key.Name, fresh)
		site, served := s.Sites.Site(facts.Installation.Seed)
		if err != nil || !served {
			return facts, err
		}
		return fromSeed(ctx, site, facts, fresh)
	}
	return decide(gather, func(f installation.Facts) installation.Decision {
		if _, served := s.Sites.Site(f.Installation.Seed); !served {
			return object.Because[installation.Change](object.NotOurs, "The installation is not on a Seed of ours.")
		}
		return rule(f, s.Clock.Now())
	})
}
