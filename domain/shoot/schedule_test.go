package shoot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

func readySeed(name string, shoots int) Candidate {
	return Candidate{Shoots: shoots, Seed: seed.Seed{
		Meta:     object.Meta{Key: object.Key{Name: name}},
		Provider: "aws",
		Region:   "north",
		Status:   seed.Status{Ready: object.Condition{Status: object.True}},
	}}
}

func placement(candidates ...Candidate) Placement {
	return Placement{
		Shoot:      Shoot{Meta: object.Meta{UID: "a"}, Provider: "aws", Region: "north", PodRange: "10.0.0.0/16"},
		Candidates: candidates,
	}
}

func TestTheFittingSeedWithTheFewestShootsWins(t *testing.T) {
	idle := readySeed("idle", 0)
	idle.Seed.Hidden = true
	p := placement(readySeed("a", 2), readySeed("c", 1), readySeed("b", 1), idle)
	assert.Equal(t, `Scheduled to Seed "b".`, Schedule(p, time.Time{}).Verdict.Message)
}

func TestEachObjectionIsNamedAndCanBeOvercome(t *testing.T) {
	type edit = func(*Placement, *seed.Seed)
	tolerate := func(p *Placement, _ *seed.Seed) { p.Shoot.Tolerations = []seed.Taint{{Key: "a", Value: "b"}} }
	for want, c := range map[string]struct{ cause, cure edit }{
		`its provider is "gcp"`: {
			func(_ *Placement, s *seed.Seed) { s.Provider, s.Region = "gcp", "other" },
			func(p *Placement, _ *seed.Seed) { p.Selectors = []Selector{{Providers: []string{"*"}}} }},
		`its provider is "local"`: {
			func(_ *Placement, s *seed.Seed) { s.Provider, s.Region = "local", "local" },
			func(_ *Placement, s *seed.Seed) { s.Simulated = []string{"aws"} }},
		`its provider "aws" is not in the CloudProfile's seedSelector`: {
			func(p *Placement, _ *seed.Seed) {
				p.Selectors = []Selector{{Of: "CloudProfile", Providers: []string{"gcp"}}}
			},
			func(_ *Placement, s *seed.Seed) { s.Provider = "gcp" }},
		`its region is "south"`: {
			func(_ *Placement, s *seed.Seed) { s.Region, s.Simulated, s.Owner = "south", []string{"all"}, "a Shoot" },
			func(p *Placement, _ *seed.Seed) { p.Shoot.ForTesting = true }},
		"its labels do not match the Shoot's seedSelector": {
			func(p *Placement, _ *seed.Seed) {
				p.Selectors = []Selector{{Of: "Shoot", Rejects: []seed.Name{"only"}}}
			},
			func(p *Placement, _ *seed.Seed) { p.Selectors[0].Rejects[0] = "other" }},
		"the Shoot does not tolerate its taints [a=b]": {
			func(p *Placement, s *seed.Seed) {
				s.Taints = []seed.Taint{{Key: "a", Value: "b"}, {Key: seed.NoDNS}}
				p.Shoot.Tolerations = []seed.Taint{{Key: "a"}}
			}, tolerate},
		"its network 10.0.0.0/8 overlaps the Shoot's 10.0.0.0/16": {
			func(_ *Placement, s *seed.Seed) { s.Networks.Nodes = "10.0.0.0/8" },
			func(p *Placement, _ *seed.Seed) { p.Shoot.PodRange = "11.0.0.0/16" }},
		"it is invisible to the scheduler": {
			func(_ *Placement, s *seed.Seed) { s.Taints = []seed.Taint{{Key: seed.Invisible}} },
			func(_ *Placement, s *seed.Seed) { s.Taints = nil }},
		"it has its limit of 3 Shoots": {
			func(_ *Placement, s *seed.Seed) {
				s.Status.Room = seed.Room{Limited: true, Capacity: 5, Allocatable: 3}
			},
			func(p *Placement, _ *seed.Seed) { p.Candidates[0].Shoots-- }},
		"its condition GardenletReady is not True": {
			func(_ *Placement, s *seed.Seed) { s.Status.Ready.Status = object.Unknown },
			func(_ *Placement, s *seed.Seed) { s.Status.Ready.Status = object.True }},
	} {
		p := placement(readySeed("only", 3))
		c.cause(&p, &p.Candidates[0].Seed)
		const prefix = `No Seed fits this Shoot of provider "aws" in region "north". Seed "only": `
		assert.Equal(t, prefix+want+".", Schedule(p, time.Time{}).Verdict.Message)
		c.cure(&p, &p.Candidates[0].Seed)
		assert.Equal(t, SchedulingSuccessful, Schedule(p, time.Time{}).Verdict.Reason, want)
	}
}
