package shoot

import (
	"maps"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// ForcedUpdate is an update that maintenance will make even if automatic updates are off, or will fail to make.
type ForcedUpdate struct {
	VersionUpdate
	// At is the Shoot's turn in the first window in which the update is due.
	At time.Time
	// Clears are the fields that the Shoot loses with it.
	Clears []FieldPath
}

// Forecast plays maintenance forward, and returns the forced updates in order, if nobody edits the Shoot or its
// profile. Automatic updates are played too, because they decide which versions the Shoot will have, but are not
// returned. An update that fails in window after window is returned once.
func Forecast(f MaintenanceFacts, now time.Time) []ForcedUpdate {
	if !f.Shoot.Exists() || f.Shoot.Terminating || f.ProfileMissing {
		return nil
	}
	f.Images = withCachedFitting(f.Images)
	var forecast []ForcedUpdate
	known := map[VersionUpdate]bool{}
	// Versions only rise, and classes change only so often, so the loop ends.
	for {
		now = f.Shoot.nextMaintenance(now)
		updates := f.updatesAt(now)
		for _, u := range updates {
			if u.forced && !known[u] {
				known[u] = true
				forecast = append(forecast, ForcedUpdate{VersionUpdate: u, At: now, Clears: f.retiredBy(u)})
			}
		}
		if len(updates) > 0 {
			f.Shoot.Maintenance.Last = now
		}
		f.Shoot.Maintenance.Requested = false
		if slices.ContainsFunc(updates, VersionUpdate.moves) {
			f.Shoot = f.Shoot.with(updates)
		} else if now = f.nextChangeOfClass(now); now.IsZero() {
			return forecast
		}
	}
}

// nextChangeOfClass returns when a version in the profile next gets another class, or zero if none will.
func (f MaintenanceFacts) nextChangeOfClass(now time.Time) (next time.Time) {
	offers := slices.Clone(f.Kubernetes)
	for _, image := range f.Images {
		offers = append(offers, image.Offers...)
	}
	for _, offer := range offers {
		for _, stage := range offer.Stages {
			if stage.From.After(now) {
				next = object.Earlier(next, stage.From)
			}
		}
	}
	return next
}

// withCachedFitting returns images whose Fitting caches its answers, since most windows ask what the one before did.
func withCachedFitting(images map[string]Image) map[string]Image {
	images = maps.Clone(images)
	for pool, image := range images {
		known := map[[2]string]Offers{}
		fitting := image.fitting
		image.Fitting = func(imageVersion, kubernetesVersion string) Offers {
			key := [2]string{imageVersion, kubernetesVersion}
			if _, isKnown := known[key]; !isKnown {
				known[key] = fitting(imageVersion, kubernetesVersion)
			}
			return known[key]
		}
		images[pool] = image
	}
	return images
}
